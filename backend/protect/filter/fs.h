/*
 * The filter's file system, apart from FUSE. Every request is hostile. Each function gives 0, an
 * errno, or FS_WAITING, and the kernel never says when a file is opened or closed.
 */
#pragma once

#include <sys/stat.h>

#include "backend/base/paths.h"
#include "backend/config/spec.h"
#include "backend/protect/access.h"
#include "backend/protect/filter/message.h"
#include "backend/protect/filter/node.h"

enum {
    FS_WAITING = -1 /* the request is to be made again once the monitor has answered */
};

/* A protected file or folder. It is an entry of the root, named for its id in hexadecimal. */
struct view {
    uint64_t id;
    enum view_kind kind;
    char *path, *repository;
};

struct fs {
    const struct paths *paths;
    const struct spec *spec;
    const char *layer, *session_layer;
    const char
        *outside_worktrees; /* stands on the host for the folders that only the sandbox has */
    struct nodes *nodes;
    struct view *views;
    size_t view_count;
    bool reports_head; /* the monitor wants MESSAGE_HEAD_MOVED */

    /* Gives the monitor's answer, or FS_WAITING. A request asks once at most. */
    int (*ask)(struct fs *fs, const struct message *message);
    /* For the request in hand. */
    bool repeated;      /* a filter that died may have carried out some or all of it */
    int64_t *append_at; /* where it is appended, once that is known; else -1. It outlasts us. */
    bool changed;       /* it changed something that is held */
    bool has_report;    /* the monitor is to hear `report` before the caller goes on */
    struct message report;

    struct node *listed; /* the folder of the last listing */
    struct strv listing;
};

struct fs_entry {
    uint64_t number;
    struct stat info;
    bool lasting; /* the kernel may keep it for a while without asking again */
};

uint64_t fs_view_id(enum view_kind kind, const char *path, const char *repository);
void fs_add_view(struct fs *fs, enum view_kind kind, const char *path, const char *repository);
/* Frees what the functions here have added to it. */
void fs_finish(struct fs *fs);

int fs_lookup(struct fs *fs, uint64_t parent, const char *name, struct fs_entry *entry);
int fs_stat(struct fs *fs, uint64_t number, struct fs_entry *entry);
/* The descriptor is borrowed. */
int fs_open_to_read(struct fs *fs, uint64_t number, int *fd);
int fs_read_link(struct fs *fs, uint64_t number, struct buf *target);
/* Passes each name after `offset` to `add`, with its own offset, until that returns false. */
int fs_list(struct fs *fs, uint64_t number, int64_t offset,
            bool (*add)(void *context, const char *name, int64_t offset), void *context);
int fs_may_write(struct fs *fs, uint64_t number);

/* `mode` has the type: a file, a folder, or a link to `link`. `flags` are those of open(2). */
int fs_make(struct fs *fs, uint64_t parent, const char *name, mode_t mode, const char *link,
            int flags, struct fs_entry *entry);
/* An offset of -1 appends. */
int fs_write(struct fs *fs, uint64_t number, const void *bytes, size_t len, int64_t offset);
int fs_truncate(struct fs *fs, uint64_t number, int64_t size);
int fs_set_mode(struct fs *fs, uint64_t number, mode_t mode);
int fs_set_times(struct fs *fs, uint64_t number, const struct timespec times[2]);
int fs_remove(struct fs *fs, uint64_t parent, const char *name, bool folder);
int fs_rename(struct fs *fs, uint64_t parent, const char *name, uint64_t new_parent,
              const char *new_name, bool replace);
/* Once the sandbox has gone: removes the locks and temporary files that it left. */
void fs_remove_leftovers(struct fs *fs);
