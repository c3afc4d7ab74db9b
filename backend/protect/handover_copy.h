/* One private git directory, as the handover's files share it. All that is in it is hostile. */
#pragma once

#include "backend/base/js.h"
#include "backend/base/nofollow.h"
#include "backend/protect/filter/fs.h"

struct copy {
    const char *own;  /* the sandbox's directory */
    const char *real; /* the host's */
    const char *scratch;
    struct fs *fs;
    struct view view;
    json_object *memory; /* the record's hashes of each side, as of the last copying */
    json_object *record;
    const char *record_path;
    struct strv *kept;
};

struct copy_file {
    const char *name; /* from the top of the git directory */
    char *own_path, *path;
    char *base_path; /* what both sides last agreed on; NULL if that was not stored */
    struct access access;
    struct buf own, host;
    uint64_t host_stamp;        /* 0 if the host has none */
    uint64_t own_was, host_was; /* hashes from the record; 0 for no file */
    bool has_own, own_changed, host_changed;
};

/* Replaces a file under git's lock, if it still has this stamp. `time` may be NULL. */
bool handover_replace(const char *path, uint64_t stamp, struct buf *bytes,
                      const struct timespec *time);

/* Each of these is false if the host did not get all of the sandbox's changes. */
bool handover_index(const struct copy *copy, struct copy_file *file);
bool handover_packed_refs(const struct copy *copy, struct copy_file *file);
bool handover_log(const struct copy *copy, struct copy_file *file);
bool handover_settings(const struct copy *copy, struct copy_file *file);

/* Appends the names whose values differ between two objects. */
void handover_list_changes(json_object *before, json_object *after, struct strv *names);
