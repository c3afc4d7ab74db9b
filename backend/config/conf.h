/* A configuration file, the user's or a project's, read into a flat list of what it says. */
#pragma once

#include "backend/base/paths.h"
#include "backend/base/strv.h"

/* Where mounts from files go. */
#define CONF_MOUNT_ROOT "/agbx"

enum {
    CONF_VERSION = 1,
    CONF_ITEMS_MAX = 4096
};

enum conf_kind {
    CONF_SETTING,       /* name: a spec option's */
    CONF_BASE,          /* value: the image to build on */
    CONF_BUILD_NETWORK, /* value: podman's word */
    CONF_FRAGMENT,      /* name: its path; value: its instructions */
    CONF_MOUNT,         /* name: the target; value: the source */
    CONF_DIR,           /* name: under /workspace, or NULL; value: the source */
    CONF_VARIABLE,      /* name: passed in from outside */
    CONF_ENVIRONMENT,   /* name and value */
    CONF_RULE,          /* value: a block rule */
    CONF_GRANT,         /* value: in words, what a network rule opens */
    CONF_ENTRY,         /* name: the key of a list in lists.h; value: one item */
};

/* Paths are resolved, and every value has been checked. */
struct conf_item {
    enum conf_kind kind;
    char *agent;   /* NULL: for all */
    char *profile; /* NULL outside a profile */
    char *name, *value;
    char *content; /* a fragment's file as it is */
    bool read_only;
    size_t line;
};

/* All zeros is a file that does not exist. */
struct conf {
    char *path;
    struct buf text;
    struct conf_item *items;
    size_t count;
    struct strv profiles; /* the names of all, read or not */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name that is being declared. */
#define conf_each(item, conf)                          \
    for (const struct conf_item *item = (conf)->items; \
         item && item < (conf)->items + (conf)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

struct conf_context {
    const struct paths *paths;
    const struct strv *variables; /* for ${NAME} */
    const char *profile;          /* only this one is read, so that another cannot be in the way */
    bool all_profiles;
};

/* Free `conf` whatever the result. */
bool conf_load_user(const struct conf_context *context, struct conf *conf, struct err *err);
/* The file `given` by the user if that is not NULL, or else the one in `dir` if there is one. */
bool conf_load_project(const struct conf_context *context, const char *dir, const char *given,
                       struct conf *conf, struct err *err);
/* Only tells whether the user's file is sound. */
bool conf_check_user(const struct paths *paths, struct err *err);
void conf_free(struct conf *conf);

/* The name for a new project file, and then the others that are read. Ends with NULL. */
extern const char *const conf_project_names[];
/* The path of the one that counts in `dir`, or NULL. The caller frees it. */
char *conf_find_project(const char *dir);
/* Whether the item is in this very section. NULL names the shared one. */
bool conf_item_in(const struct conf_item *item, const char *profile, const char *agent);
