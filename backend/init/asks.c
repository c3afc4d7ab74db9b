#include "backend/init/asks.h"

#include <stdlib.h>
#include <string.h>

#include "backend/init/denials.h"

enum {
    SHOWN_OF_LONG = INIT_COMMAND_LINE_MAX - 50,
    SWEEP_MS = 250 /* the kernel does not say when a caller dies; this also paces the reports */
};

struct ask *asks_find(struct asks *asks, uint32_t id)
{
    for (struct ask *ask = asks->list; ask < asks->list + INIT_ASKS_MAX; ask++)
        if (ask->id == id)
            return ask;
    return NULL;
}

bool asks_add(struct asks *asks, const struct held *held, const char *rule,
              const char *command_line)
{
    struct ask *ask = asks_find(asks, 0);
    if (ask)
        *ask = (struct ask){++asks->last_id, *held, xstrdup(rule), xstrdup(command_line), false};
    return ask != NULL;
}

void ask_clear(struct ask *ask)
{
    free(ask->rule);
    free(ask->command_line);
    *ask = (struct ask){0};
}

void asks_refuse(struct asks *asks, struct ask *ask)
{
    struct ask *oldest = &asks->refused[asks->refusals++ % INIT_ASKS_MAX];
    ask_clear(oldest);
    *oldest = *ask;
    *ask = (struct ask){0};
}

bool asks_were_refused(const struct asks *asks, pid_t thread, const char *command_line)
{
    for (const struct ask *ask = asks->refused; ask < asks->refused + INIT_ASKS_MAX; ask++)
        if (ask->id && ask->held.thread == thread && strcmp(ask->command_line, command_line) == 0)
            return true;
    return false;
}

void asks_repeat(struct asks *asks)
{
    for (size_t i = 0; i < INIT_ASKS_MAX; i++)
        asks->list[i].told = false;
}

/* The user must know that the answer is about more than they can read. */
static char *shown(const char *command_line)
{
    size_t len = strlen(command_line);
    return len <= INIT_COMMAND_LINE_MAX
               ? xstrdup(command_line)
               : xasprintf("%.*s... (and %zu bytes that are not shown)", SHOWN_OF_LONG,
                           command_line, len - SHOWN_OF_LONG);
}

static bool tell(const struct ask *ask, enum init_type type, int socket)
{
    AUTO_BUF struct buf payload = {0};
    AUTO_FREE char *command_line = shown(ask->command_line);
    buf_u32(&payload, ask->id);
    if (type == INIT_ASKED)
        denials_describe(ask->rule, command_line, &payload);
    return denials_offer(socket, type, &payload);
}

int asks_send(struct asks *asks, int listener, int socket, int64_t now_ms)
{
    bool sweeps = now_ms - asks->swept_ms >= SWEEP_MS, any = false;
    if (sweeps)
        asks->swept_ms = now_ms;
    for (struct ask *ask = asks->list; ask < asks->list + INIT_ASKS_MAX; ask++) {
        if (ask->id && sweeps && !filter_holds(listener, &ask->held) &&
            (!ask->told || socket < 0 || tell(ask, INIT_ASK_GONE, socket)))
            ask_clear(ask);
        if (ask->id && !ask->told)
            ask->told = tell(ask, INIT_ASKED, socket);
        any |= ask->id != 0;
    }
    return any && socket >= 0 ? SWEEP_MS : -1;
}
