/* Finds what the host later runs in the writable folders of a sandbox. It only reads. */
#pragma once

#include "backend/base/js.h"
#include "backend/protect/access.h"

enum {
    SCAN_DEPTH = 2,      /* how far below a mount other repositories are looked for */
    SCAN_FOLDERS = 2048, /* and in how many folders */
    SCAN_TREES_MAX = 512,
    SCAN_GUARDS_MAX = 32768,
    SCAN_LINKED_FILES = 2000 /* in a folder that is protected only because a link leads to it */
};

/* A path to protect, whether or not anything is there yet. No part but the last is a link. */
struct guard {
    char *path;
    enum view_kind kind;
    char *repository; /* the common directory into which a ".git" file in it may lead, or NULL */
    /* The rest is for whoever keeps it protected. */
    uint64_t covered; /* the identity of what was last found there, or 0 */
    uint64_t checked; /* a digest of what the host had when that was last accounted for */
    bool exposed;     /* the sandbox has had a moment to open it, and may still hold it open */
    bool existed;     /* when all was last at rest, so something new has replaced it */
    bool asking;      /* the user has yet to say whether to keep it */
};

/* A folder that is looked at as a project. */
struct tree {
    char *path;
    char *git, *common; /* NULL if it is no work tree */
    bool submodule;     /* the host's own index had it as one */
    /* These are not stored. */
    struct strv configs; /* the files that decide its settings, whether or not they exist */
    struct strv named;   /* the paths that those name, with their links unresolved */
};

/* All zeros is empty. The items stay where they are until they are removed. */
struct scan {
    struct guard **guards; /* sorted by path */
    struct tree **trees;
    size_t guard_count, tree_count, folders;
    struct strv searched;  /* the folders in which links were looked for */
    struct strv unguarded; /* where links lead that are checkouts, or too large to hold back */
    bool cut;              /* a limit was reached */
    bool running; /* the sandbox is, so it may have written an index that nobody has checked */
};

/* Adds what is in `folder`, which may be a project, hold projects, or be a git directory. */
void scan_add_mount(struct scan *scan, const char *folder);
/* Adds one project, or looks at it again. NULL past the limit. */
struct tree *scan_add_tree(struct scan *scan, const char *folder);
/* Adds one more file that the host obeys. */
void scan_add_file(struct scan *scan, const char *path);
/* Adds what the links on the way to a protected path, and in one, lead to now. */
void scan_follow_links(struct scan *scan);
/* The submodules of the tree's index. */
void scan_add_submodules(struct scan *scan, const struct tree *tree);
/* The worktrees of its repository that lie in a project. */
void scan_add_worktrees(struct scan *scan, const struct tree *tree);
/* Gives the one that is there already, if there is one. NULL past the limit. */
struct guard *scan_add_guard(struct scan *scan, const char *path, enum view_kind kind,
                             const char *repository);
/* Forgets a tree, and all that is below it. */
void scan_remove_below(struct scan *scan, const char *path);
void scan_free(struct scan *scan);

struct guard *scan_guard(const struct scan *scan, const char *path);
/* The outermost guard above `path` whose view holds it, or NULL. */
struct guard *scan_view_above(const struct scan *scan, const char *path);
struct tree *scan_tree(const struct scan *scan, const char *path);
/* The innermost work tree that holds `path`; failing that the innermost project, or NULL. */
struct tree *scan_tree_of(const struct scan *scan, const char *path);

json_object *scan_to_json(const struct scan *scan);
void scan_from_json(json_object *object, struct scan *scan);
