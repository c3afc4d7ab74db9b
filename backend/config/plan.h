/* Turns what the user asked for into a launch. It runs in the client, whose environment counts. */
#pragma once

#include "backend/base/paths.h"
#include "backend/config/spec.h"

/* What a command line or a dialog collects. The strings are borrowed. */
struct wish {
    const char *agent; /* NULL: `args` is the whole command */
    const char *dir;   /* NULL: the current folder */
    struct strv args;
    struct strv dirs;     /* [NAME=]PATH[:ro] */
    struct strv settings; /* NAME=VALUE, for spec_set */
};

struct plan {
    struct spec spec;
    struct strv env; /* may hold secrets, and is never stored */
};

void wish_free(struct wish *wish);
/* Free `plan` whatever the result. */
bool plan_make(const struct paths *paths, const struct wish *wish, struct plan *plan,
               struct err *err);
void plan_free(struct plan *plan);
/* The "launch" request for the server. */
json_object *plan_request(const struct plan *plan);
