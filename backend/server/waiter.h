/* Requests whose answer waits for something to happen to a session. */
#pragma once

#include "backend/server/client.h"
#include "backend/server/session.h"

enum wait_for {
    WAIT_GONE,
    WAIT_MEASURED,
    WAIT_ADJUSTED,
    WAIT_RULES,
    WAIT_HELD,   /* an answer about a held change has been carried out */
    WAIT_EGRESS, /* the answer also has the rules and the hosts */
    WAIT_STATE,  /* `value` is an enum state */
    WAIT_OUTPUT, /* `value` is the generation that the client has seen */
};

/* An exit ends the last two kinds too. The answer describes the session. */
bool waiter_add(struct client *client, int64_t request, struct session *session, enum wait_for what,
                uint64_t value, struct err *err);
void waiters_settle(struct server *server);
/* Answers those who wait for `what`: with an error, unless that is NULL. */
void waiters_answer(struct session *session, enum wait_for what, const char *error);
/* Answers all. `trouble` makes the answer to WAIT_GONE an error, unless it is NULL. */
void waiters_gone(struct session *session, const char *trouble);
void waiters_forget(struct client *client);
bool waiters_exist(const struct session *session, enum wait_for what);
