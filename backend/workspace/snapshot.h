/* A workspace's work as it is at one moment, committed or not, as objects in the mirror. */
#pragma once

#include "backend/workspace/workspace.h"

enum {
    SUMMARY_PATHS_MAX = 2000
};

/* It lasts until the next one is taken. */
struct snapshot {
    struct oid tip;  /* the newest commit */
    struct oid tree; /* the files, as "git add -A" would see them */
    struct oid from; /* the base, or what the agent has since taken from the user's branches */
    bool uncommitted;
};

bool snapshot_take(struct workspace *ws, struct snapshot *snapshot, struct err *err);
/* Whether the last merge took all of it. */
bool snapshot_is_merged(const struct workspace *ws, const struct snapshot *snapshot);
/* The figures that "list" shows, and the paths that have changed. NULL on failure. */
json_object *snapshot_summary(const struct workspace *ws, const struct snapshot *snapshot,
                              struct err *err);
/* `format` is an option of "git diff", such as --patch. */
bool snapshot_diff(const struct workspace *ws, const struct snapshot *snapshot, const char *format,
                   struct buf *out, struct err *err);

/* Appends the paths that differ from `git`'s index, and the new ones, each with a NUL. */
bool snapshot_list_changes(struct git git, struct buf *paths, struct err *err);
