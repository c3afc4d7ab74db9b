/*
 * One server that the cockpit shows: this machine's, or one behind ssh. It keeps a link up, and
 * never waits for one. What a far server says is believed about its own sessions only.
 */
#pragma once

#include "backend/base/watch.h"
#include "backend/remote/dial.h"
#include "tui/cockpit/roster.h"

struct cockpit;

enum host_state {
    HOST_CONNECTING, /* until its list of sessions has come */
    HOST_UP,
    HOST_WAITING, /* to try again */
    HOST_STOPPED, /* its server was stopped on purpose, so only the user brings it back */
    HOST_REMOVED  /* from the configuration; dialogs may still name it */
};

/* Each has a budget of its own, so that a pane's bells cannot crowd out who needs the user. */
enum interruption {
    INTERRUPT_NOTICE,
    INTERRUPT_ALERT,
    INTERRUPT_BELL,
    INTERRUPT_CLIPBOARD,
    INTERRUPT_KINDS
};

struct host {
    struct host *next;
    struct cockpit *cockpit;
    struct machine machine; /* all zeros for this machine */
    uint32_t tag;           /* the upper half of its sessions' ids; 0 for this machine */
    bool named;             /* on the command line, and so it stays whatever is configured */
    struct roster roster;   /* as last heard */
    char *home;

    enum host_state state;
    bool stale;        /* its sessions are shown as out of date, and take no input */
    const char *brief; /* a word or two for `why`, static */
    char *why;         /* clean: why it is not up; or NULL */
    char *failure;     /* clean: the last request that failed there; or NULL */
    unsigned failures; /* in a row, for the back-off */
    unsigned failed_starts;
    bool unshared; /* the user's shared ssh connection may be what hangs */
    uint64_t linked_at;
    struct link *link;
    struct dial *dial;
    struct child *starter;
    struct timer *retry, *grace, *refusals;
    struct host_request *requests;
    struct host_tunnel *tunnels; /* that are being opened */
    struct buf held;             /* input for this machine's server while it is being replaced */

    bool told_outage, told_lingering; /* for login.h */
    bool ready_owed;
    int64_t last_asked; /* when the newest question that was announced came up */
    uint64_t quiet_until[INTERRUPT_KINDS];
    struct far_hook *hook;
    json_object *password; /* the event, until the user turns to it */
};

/* With a NULL `machine`, this one. It has no link yet. */
struct host *host_new(struct cockpit *cockpit, const struct machine *machine, uint32_t tag);
/* Also closes its link. */
void host_free(struct host *host);

bool host_is_far(const struct host *host);
const char *host_name(const struct host *host);
/* "connected", "connecting", "unreachable". */
const char *host_state_text(const struct host *host);
/* The cockpit's id for the session that this server calls `id`; 0 if that is no id. */
uint64_t host_session(const struct host *host, int64_t id);
/* A session's name as it is shown: HOST:NAME, unless it is here. The caller frees it. */
char *host_label(const struct host *host, const char *name);

/* Takes over a link that is open. */
void host_adopt(struct host *host, struct link *link);
/* The reverse, at the end. NULL if it has none. */
struct link *host_give_link(struct host *host);
/* Tries now, unless it has a link. */
void host_connect(struct host *host);
/* Closes the link, if any, and tries again later if `state` is HOST_WAITING. */
void host_drop(struct host *host, enum host_state state, const char *brief, const char *why);
/* Takes a list of its sessions, and with that it is up. */
void host_take_list(struct host *host, json_object *sessions);

/*
 * Takes over `request`. `answer` is called once, and never from inside this call. If the link is
 * down or drops, the reply has an "error", and "lost".
 */
void host_send(struct host *host, json_object *request, link_answer *answer, void *context);
void host_forget(struct host *host, const void *context);
/* As link_text. */
struct buf *host_text(struct host *host);
/* False when it is dropped. Nothing is ever kept for a far host's next link. */
bool host_input(struct host *host, enum proto_type type, uint64_t session, const void *bytes,
                size_t len);
/* Offers a far session's port here. `forward` is as the user typed it. The status bar tells. */
void host_forward(struct host *host, uint64_t session, const char *forward);
/* Whether it may ring, notify or write the clipboard now. A far one may a few times in a row. */
bool host_may_interrupt(struct host *host, enum interruption kind);
