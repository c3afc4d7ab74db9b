/* One command and its pane, and the server's list of them. life.h starts and ends them. */
#pragma once

#include "backend/config/spec.h"
#include "backend/login/outage.h"
#include "backend/proto/state.h"
#include "backend/server/attention.h"
#include "backend/server/meter.h"
#include "backend/server/pane.h"
#include "backend/server/server.h"

enum phase {
    PHASE_STARTING,
    PHASE_RUNNING,
    PHASE_EXITED
};

struct session {
    struct session *next;
    struct server *server;
    uint32_t id;
    uint32_t parent; /* for "exec": the session whose sandbox it runs in; otherwise 0 */
    struct spec spec;
    int64_t created;          /* milliseconds since 1970 */
    bool piped;               /* on three pipes, so its pane stays empty */
    bool transient;           /* is removed if it exits with 0 */
    char *container;          /* NULL unless it has a sandbox of its own */
    json_object *protections; /* what was really applied; NULL without a sandbox */
    json_object *wish;        /* what it was planned from, kept for the client that restarts it */
    json_object *signing_settings; /* backend/signing/settings.h; NULL if the user does not sign */

    enum phase phase;
    int exit_code; /* -1 when it is not known */
    char *reason;  /* why it ended, where the exit code does not say */
    struct outage outage;
    struct attention attention;
    bool has_worked;                /* so its agent has a conversation to resume */
    uint64_t title_hash, title_due; /* of the last look for its conversation, and the next */
    enum state timed;               /* the state that it has been in `since` */
    int64_t since;
    enum state announced; /* STATE_COUNT before the first */
    bool is_news;         /* the state has changed since, if only there and back */
    struct reading reading;

    struct pane *pane;
    uint64_t generation;     /* counts changes to the pane */
    struct client *owner;    /* the cockpit whose size the pane has */
    struct client *launcher; /* told how the start goes, and of the end */
    uint64_t bell_at, notice_at, clipboard_at, announce_at;

    struct life *life;
    struct protection *protection;
    struct adjustment *adjustment;
    struct egress *egress;
    struct signing *signing;
    struct inquiry *inquiries; /* oldest first */
};

/* Takes over `spec`. With an `id` of 0 it picks one, and a name if the spec has none. */
struct session *session_new(struct server *server, uint32_t id, struct spec *spec, struct err *err);
/* Only forgets it: its processes and files stay. */
void session_free(struct session *session);

/* A name of these two parts that no session has. The caller frees it. */
char *session_pick_name(const struct server *server, const char *first, const char *second);
struct session *session_by_id(const struct server *server, uint32_t id);
/* The error lists the names that there are. */
struct session *session_by_name(const struct server *server, const char *name, struct err *err);
/* The path of one of its files, or of its folder for "". The caller frees it. */
char *session_path(const struct session *session, const char *file);
bool session_rename(struct session *session, const char *name, struct err *err);
/* NULL keeps the one that it has. */
void session_set_wish(struct session *session, json_object *wish);

enum state session_state(const struct session *session);
/* Starts the clock of a new state. Settling does it too. */
void session_note_state(struct session *session);
/* What it waits for or works on, or why it ended; else "". */
const char *session_detail(const struct session *session);
/* All but an "exec" on pipes. */
bool session_is_listed(const struct session *session);
bool session_input(struct session *session, const struct buf *bytes, struct err *err);

/* As "list --json" shows them. */
json_object *session_describe(const struct session *session);
json_object *session_describe_all(const struct server *server);
