/*
 * A repository's config file. The sandbox edits a copy in the layer. Harmless settings go on to the
 * real file, and the others stay in the copy until the user agrees.
 */
#pragma once

#include "backend/base/js.h"

/* What git needs inside so as not to try what the filter refuses. */
extern const char settings_of_sandbox[];

struct settings {
    const char *layer, *path;
    /* Optional: whether core.worktree may have this value. */
    bool (*allows_work_tree)(void *context, const char *git, const char *value);
    void *context;
};

/* Brings each side what the other has changed. True if the real file was written. */
bool settings_sync(const struct settings *settings);
/* What is held, as {SECTION: its diff}. */
json_object *settings_held(const char *layer, const char *path);
/* `diff` is the one that the user saw. */
bool settings_resolve(const char *layer, const char *path, const char *section, const char *diff,
                      bool apply, struct err *err);
