/* The server's list of sessions, in the words that the user sees. */
#pragma once

#include "backend/base/js.h"
#include "backend/proto/state.h"

struct entry {
    uint32_t id;
    char *name, *agent;
    char *dir;    /* absolute */
    char *folder; /* the same, with "~" */
    enum state state;
    char *state_text;      /* "idle", "exited 3" */
    char *protection_text; /* "UNSANDBOXED", "net off, limits not enforced" */
    char *detail;          /* why it ended, or else its first warning, or else "" */
    int exit_code;
    bool sandboxed, weakened, is_exec;
};

/* All zeros is empty. All its text is clean. */
struct roster {
    struct entry *entries;
    size_t count;
};

/* Replaces the content, and so invalidates pointers to entries. */
void roster_load(struct roster *roster, json_object *sessions, const char *home);
void roster_free(struct roster *roster);
const struct entry *roster_find(const struct roster *roster, uint32_t id);
const struct entry *roster_find_name(const struct roster *roster, const char *name);
/* The caller frees it. */
char *roster_abbreviate(const char *path, const char *home);
