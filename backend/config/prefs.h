/* The part of the user's config.yaml that is about the cockpit, not about launches. */
#pragma once

#include "backend/base/js.h"
#include "backend/base/paths.h"

#define PREFS_FILE "config.yaml"
/* Its keys at the top of the file. */
#define PREFS_KEYS \
    "theme", "prefix", "keys", "copy_keys", "notify", "on_state", "history_on_disk", "hosts"

enum notify_way {
    NOTIFY_BELL = 1 << 0,
    NOTIFY_TITLE = 1 << 1,
    NOTIFY_DESKTOP = 1 << 2, /* one of the three below, by the terminal */
    NOTIFY_OSC9 = 1 << 3,
    NOTIFY_OSC99 = 1 << 4,
    NOTIFY_OSC777 = 1 << 5,
};

enum copy_keys {
    COPY_KEYS_AUTO,
    COPY_KEYS_VI,
    COPY_KEYS_EMACS
};

/* All zeros is valid, and does nothing. */
struct prefs {
    char *path;
    json_object *file; /* for the lines of "theme" and "keys", which the cockpit checks */
    char *theme;       /* NULL: by the terminal's background */
    struct strv prefix;
    enum copy_keys copy_keys;
    unsigned notify;
    struct strv on_state; /* argv */
    bool history_on_disk;
};

/* A file that is missing gives the defaults. On failure `prefs` is unchanged. */
bool prefs_load(const struct paths *paths, struct prefs *prefs, struct err *err);
void prefs_defaults(struct prefs *prefs);
void prefs_free(struct prefs *prefs);
/* Appends the names at `key` of `mapping`, each checked to be a key of the keyboard. */
bool prefs_read_keys(const char *path, json_object *mapping, const char *key, struct strv *names,
                     struct err *err);
