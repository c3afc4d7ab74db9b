/* A workspace's work as it is at one moment, committed or not, as objects in the mirror. */
#pragma once

#include "backend/workspace/workspace.h"

enum {
    SUMMARY_PATHS_MAX = 2000,
    SNAPSHOT_NAMES_SIZE = 1600
};

/* It lasts until the next one is taken. */
struct snapshot {
    struct oid tip;  /* the newest commit */
    struct oid tree; /* the files, as "git add -A" would see them */
    struct oid from; /* the base, or what the agent has since taken from the user's branches */
    bool uncommitted;
    /* The first few paths that `tree` lacks because git forbids their names, cleaned; or "". */
    char forbidden[SNAPSHOT_NAMES_SIZE];
};

bool snapshot_take(struct workspace *ws, struct snapshot *snapshot, struct err *err);
/*
 * Notes the forbidden paths that git does not even list: each ".git" that is no repository. It
 * reads every folder, the ignored ones too, so the figures of "list" do without it.
 */
bool snapshot_find_stray_git(struct workspace *ws, struct strv *paths, struct err *err);
/* Whether the last merge took all of `tree`. */
bool snapshot_is_merged(const struct workspace *ws, const struct snapshot *snapshot);
/* The figures that "list" shows, and the paths that have changed. NULL on failure. */
json_object *snapshot_summary(const struct workspace *ws, const struct snapshot *snapshot,
                              struct err *err);
/* `format` is an option of "git diff", such as --patch. */
bool snapshot_diff(const struct workspace *ws, const struct snapshot *snapshot, const char *format,
                   struct buf *out, struct err *err);

/* Appends the paths that differ from `git`'s index, and the new ones, each with a NUL. */
bool snapshot_list_changes(struct git git, struct buf *paths, struct err *err);
