/* Turns what the user asked for into a launch. It runs in the client, whose environment counts. */
#pragma once

#include "backend/config/agent.h"
#include "backend/config/conf.h"
#include "backend/config/devcontainer.h"
#include "backend/config/git_config.h"
#include "backend/config/outside.h"
#include "backend/config/question.h"
#include "backend/config/recipe.h"
#include "backend/config/spec.h"
#include "backend/config/wish.h"
#include "backend/policy/policy.h"

struct plan {
    struct spec spec;
    struct strv env;    /* may hold secrets, and is never stored */
    json_object *proxy; /* likewise: what only the proxy is told */
    struct recipe recipe;
    struct strv folders;      /* to be made before the launch */
    char *git_folder;         /* likewise: the user's git settings; or NULL */
    struct strv git_files;    /* NAME=CONTENT, for that folder */
    struct strv origins;      /* NAME=WHERE, for each option and mount target that has one */
    struct strv notes;        /* for the user: what was passed over, or would stop a launch */
    struct question question; /* what must be answered first, if that is why planning failed */
    bool needs_host; /* it failed because the policy requires a sandbox, and there is none here */

    /* What it was made from. */
    struct agent agent;
    struct outside outside;
    struct conf user, project;
    struct devcontainer devcontainer; /* if it is used */
    struct policy policy;
    struct git_config git;          /* read only for a sandbox */
    const struct conf_item **items; /* those of both files that apply, weakest first */
    size_t item_count;
    const char *base; /* the configured image, or NULL */
};

/* Asks nothing and writes nothing. Free `plan` whatever the result. */
bool plan_make(const struct paths *paths, const struct wish *wish, struct plan *plan,
               struct err *err);
/* The steps that a mere look must not take: folders, the image's record, git's settings. */
bool plan_commit(const struct paths *paths, const struct wish *wish, struct plan *plan,
                 struct err *err);
void plan_free(struct plan *plan);
/* The "launch" request for the server. */
json_object *plan_request(const struct plan *plan);

/* "FILE:LINE" for one of the plan's items. The caller frees it. */
char *plan_origin(const struct plan *plan, const struct conf_item *item);
/* Something that stops a launch: an error, but only a note in a report. */
bool plan_obstacle(const struct wish *wish, struct plan *plan, struct err *err);
