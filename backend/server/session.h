/* One command and its pane, and the server's list of them. life.h starts and ends them. */
#pragma once

#include "backend/config/spec.h"
#include "backend/proto/state.h"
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
    json_object *protections; /* what was really applied; NULL without a sandbox */

    enum phase phase;
    int exit_code;       /* -1 when it is not known */
    char *reason;        /* why it ended, where the exit code does not say */
    enum state reported; /* by the program itself */
    bool seen;           /* that report has been looked at */

    struct pane *pane;
    uint64_t generation;     /* counts changes to the pane */
    struct client *owner;    /* the cockpit whose size the pane has */
    struct client *launcher; /* told how the start goes, and of the end */
    uint64_t bell_at, notice_at, clipboard_at;

    struct life *life;
};

/* Takes over `spec`. With an `id` of 0 it picks one, and a name if the spec has none. */
struct session *session_new(struct server *server, uint32_t id, struct spec *spec, struct err *err);
/* Only forgets it: its processes and files stay. */
void session_free(struct session *session);

struct session *session_by_id(const struct server *server, uint32_t id);
/* The error lists the names that there are. */
struct session *session_by_name(const struct server *server, const char *name, struct err *err);
/* The path of one of its files, or of its folder for "". The caller frees it. */
char *session_path(const struct session *session, const char *file);
/* NULL without a sandbox. The caller frees it. */
char *session_container(const struct session *session);

enum state session_state(const struct session *session);
void session_mark_seen(struct session *session);
bool session_input(struct session *session, const struct buf *bytes, struct err *err);

/* As "list --json" shows them. */
json_object *session_describe(const struct session *session);
json_object *session_describe_all(const struct server *server);
