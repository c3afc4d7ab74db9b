/* The changes that sandboxes have made to protected files, and that the host does not have. */
#pragma once

#include "backend/protect/history.h"
#include "backend/protect/scan.h"

enum {
    HELD_MAX = 2000 /* files that are looked at in one go; more wait for their turn */
};

struct held {
    const char *state;
    char *layer;
    struct strv folders; /* the projects to look at */
    struct scan scan;
};

void held_init(struct held *held, const char *state);
void held_free(struct held *held);
/*
 * Appends the files that differ, and the config files that have a copy. On the way it forgets the
 * copies that no longer say anything.
 */
void held_list(const struct held *held, struct strv *files, struct strv *configs);
/* Whether a file or its copy has changed since they were last found to agree. */
bool held_has_changed(const struct held *held, const char *path);
/* Whether the sandbox's version of a listed file is that there is none. */
bool held_is_deletion(const struct held *held, const char *path);

/* A file as it was read at one moment. With a mode of 0 there is none. */
struct content {
    struct buf bytes;
    mode_t mode;
    uint64_t stamp;
};
#define AUTO_CONTENT CLEANUP(content_free)

/* False if there is one that cannot be read. */
bool content_read(const char *path, struct content *content);
bool content_read_held(const struct held *held, const char *path, struct content *content);
void content_free(struct content *content);
/* 0100644, 0100755 or 0120000; or 0. */
unsigned content_git_mode(const struct content *content);

/* Gives the host this version, which was read from the layer. On failure errno is set. */
bool held_release(const struct held *held, const char *path, struct content *content);
/* The file whose change tells every sandbox's monitor to look again. The caller frees it. */
char *held_signal_path(const char *state);
void held_signal(const struct held *held);
