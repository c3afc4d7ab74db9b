/*
 * A layer keeps a sandbox's own versions of files, each at its path on the host below the layer's
 * folder. A FIFO there stands for a deleted file.
 */
#pragma once

#include "backend/base/nofollow.h"

#define LAYER_DELETED S_IFIFO
/* Beside a git directory's files: what the sandbox is shown otherwise, each item with a NUL. */
#define LAYER_STAGED_LIST NOFOLLOW_OWN "staged"   /* in the index: host_view.h */
#define LAYER_DELETED_LIST NOFOLLOW_OWN "deleted" /* in info/exclude */

enum {
    LAYER_FILE_MAX = 64 << 20
};

enum layer_change {
    LAYER_COPY_CHANGED = 1,
    LAYER_REAL_CHANGED = 2
};

/* The caller frees these. The second is where all sandboxes keep what is held or private. */
char *layer_path(const char *layer, const char *path);
char *layer_of_projects(const char *state);
mode_t layer_type(const char *layer, const char *path);
bool layer_is_own_name(const char *name);
/* A file's content or a link's target, and its mode. False if it is neither. */
bool layer_read(const char *path, struct buf *bytes, mode_t *mode);
bool layer_write(const char *layer, const char *path, struct buf *bytes, mode_t mode);
bool layer_make_folder(const char *layer, const char *path);
/* Forgets the sandbox's version, and all below it. */
void layer_drop(const char *layer, const char *path);
/* Makes the file look deleted, whether or not the host has it. */
bool layer_delete(const char *layer, const char *path);
/* Makes a folder that still has files on the host look deleted, or not. */
bool layer_hide_folder(const char *layer, const char *path, bool hidden);
bool layer_hides_folder(const char *layer, const char *path);

uint64_t layer_stamp(const char *layer, const char *path);
/* Notes that the copy and the real file agreed when they had these stamps. */
void layer_mark(const char *layer, const char *path, uint64_t copy_stamp, uint64_t real_stamp);
/* Unless there is such a note, notes which real file the copy was made from. */
void layer_note_origin(const char *layer, const char *path);
/* What has happened since: both, if there is no such note. */
unsigned layer_changes(const char *layer, const char *path, uint64_t real_stamp);

/* Where the file is that the sandbox sees, or NULL if it is deleted. The caller frees it. */
char *layer_resolve(const char *layer, const char *path);
/* Appends the names that the sandbox sees in a folder, sorted. */
void layer_list(const char *layer, const char *path, struct strv *names);
/* Appends the items of a list that is named above. */
void layer_read_list(const char *layer, const char *git, const char *name, struct strv *items);
void layer_write_list(const char *layer, const char *git, const char *name,
                      const struct strv *items);
