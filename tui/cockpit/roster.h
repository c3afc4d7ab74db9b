/* The server's list of sessions, in the words that the user sees. */
#pragma once

#include "backend/base/js.h"
#include "backend/proto/state.h"
#include "tui/cockpit/work.h"

struct entry {
    uint64_t id;          /* roster_id */
    char *name;           /* HOST:NAME, unless it is on this machine */
    const char *own_name; /* the end of that */
    char *agent;
    char *dir;    /* absolute */
    char *folder; /* the same, with "~" */
    enum state state;
    char *state_text;      /* "idle", "exited 3" */
    char *protection_text; /* "UNSANDBOXED", "net off, limits not enforced" */
    char *branch;          /* or "" */
    char *warning;         /* its first, or "" */
    char *trouble;         /* a limit that it has run into, or "" */
    char *detail;          /* what it waits for, or why it ended, or "" */
    int exit_code;
    int64_t since;                     /* milliseconds since 1970 */
    int64_t memory, cpu_percent, pids; /* pids is 0 when they are not known */
    json_object *questions;            /* the open ones, as "list --json" has them */
    int64_t tokens;
    const char *network; /* "off", "proxy" or "open" */
    struct work work;
    int rules;
    bool maybe_sandboxed; /* it is set aside, and the server cannot tell */
    bool sandboxed, weakened, is_exec, has_network;
    bool stale;   /* its host is out of reach */
    bool unheard; /* only its name and folder are known, from the last view */
    bool needs_lingering;
    const char *outage; /* "reboot" or "logout", if one has ended it and it can be resumed */
    bool shared;        /* with the browser */
};

/* All zeros is empty. All its text is clean. */
struct roster {
    struct entry *entries;
    size_t count;
};

/*
 * A session's id in the cockpit: its host's tag, which the cockpit chose, above its server's own
 * id. So no server can name another's session. 0 when `id` is not an id.
 */
uint64_t roster_id(uint32_t tag, int64_t id);
uint32_t roster_tag(uint64_t session);

/* Replaces the content, and so invalidates pointers to entries. */
void roster_load(struct roster *roster, json_object *sessions, const char *home);
/* The same for a far host, or with a NULL `host` for this one. It drops what has no id of its own.
 */
void roster_load_from(struct roster *roster, json_object *sessions, const char *home,
                      const char *host, uint32_t tag);
/* Brings the sessions of each folder together, and otherwise keeps the order. */
void roster_group(struct roster *roster);
void roster_free(struct roster *roster);
const struct entry *roster_find(const struct roster *roster, uint64_t id);
const struct entry *roster_find_name(const struct roster *roster, const char *name);
/* Blocked, or done and not yet seen; never while it is stale, since nothing can be done for it. */
bool entry_waits(const struct entry *entry);
size_t roster_count_waiting(const struct roster *roster);
/* The sessions that wait: the blocked first, each kind by how long. Free the array. */
const struct entry **roster_waiting(const struct roster *roster, size_t *count);
size_t roster_count_questions(const struct roster *roster);
/* A question of a session, or with none, the session itself. */
struct inbox_item {
    const struct entry *entry;
    json_object *question;
};
/* Those who wait, each by its questions if they are why; then the other questions. Free the array.
 */
struct inbox_item *roster_inbox(const struct roster *roster, size_t *count);
/* "5s", "3m", "2h", "4d". The caller frees it. */
char *entry_age(const struct entry *entry, int64_t now);
/* "900K", "340M", "1.2G". The caller frees it. */
char *roster_size_text(int64_t bytes);
/* "950", "12k", "3.4M". The caller frees it. */
char *roster_count_text(int64_t count);
/* One of the proxy's hosts, with its port unless that is the usual one. The caller frees it. */
char *roster_host_text(json_object *host);
/* The caller frees it. */
char *roster_abbreviate(const char *path, const char *home);
