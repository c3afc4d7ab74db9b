#include "backend/server/waiter.h"

#include <stdlib.h>

#include "backend/server/consent.h"

enum {
    WAITERS_PER_CLIENT = 2 * SERVER_SESSIONS_MAX
};

struct waiter {
    struct waiter *next;
    struct client *client;
    struct session *session;
    int64_t request;
    enum wait_for what;
    uint64_t value;
};

bool waiter_add(struct client *client, int64_t request, struct session *session, enum wait_for what,
                uint64_t value, struct err *err)
{
    if (client->waiting == WAITERS_PER_CLIENT)
        return fail(err, "too many requests are waiting");
    struct waiter *waiter = xmalloc(sizeof *waiter);
    *waiter = (struct waiter){client->server->waiters, client, session, request, what, value};
    client->server->waiters = waiter;
    client->waiting++;
    server_touch(client->server);
    return true;
}

static void drop(struct waiter **link)
{
    struct waiter *waiter = *link;
    *link = waiter->next;
    waiter->client->waiting--;
    free(waiter);
}

static void answer(struct waiter **link, const char *error)
{
    const struct waiter *waiter = *link;
    AUTO_JS json_object *reply = json_object_new_object();
    js_set(reply, "session", session_describe(waiter->session));
    if (waiter->what == WAIT_EGRESS)
        consent_describe(waiter->session, reply);
    if (error)
        js_set_str(reply, "error", error);
    client_reply(waiter->client, waiter->request, reply);
    drop(link);
}

static bool is_over(const struct waiter *waiter)
{
    if (waiter->what < WAIT_STATE)
        return false;
    if (waiter->session->phase == PHASE_EXITED)
        return true;
    return waiter->what == WAIT_STATE ? session_state(waiter->session) == waiter->value
                                      : waiter->session->generation != waiter->value;
}

void waiters_settle(struct server *server)
{
    for (struct waiter **link = &server->waiters; *link;) {
        if (is_over(*link))
            answer(link, NULL);
        else
            link = &(*link)->next;
    }
}

void waiters_answer(struct session *session, enum wait_for what, const char *error)
{
    for (struct waiter **link = &session->server->waiters; *link;) {
        if ((*link)->session == session && (*link)->what == what)
            answer(link, is_over(*link) ? NULL : error);
        else
            link = &(*link)->next;
    }
}

void waiters_gone(struct session *session, const char *trouble)
{
    for (enum wait_for what = 0; what <= WAIT_OUTPUT; what++)
        waiters_answer(session, what, what == WAIT_GONE ? trouble : "the session was stopped");
}

void waiters_forget(struct client *client)
{
    for (struct waiter **link = &client->server->waiters; *link;) {
        if ((*link)->client == client)
            drop(link);
        else
            link = &(*link)->next;
    }
}

bool waiters_exist(const struct session *session, enum wait_for what)
{
    for (const struct waiter *waiter = session->server->waiters; waiter; waiter = waiter->next)
        if (waiter->session == session && waiter->what == what)
            return true;
    return false;
}
