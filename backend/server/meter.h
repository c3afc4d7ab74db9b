/* Each session's CPU, memory and branch, sampled on one shared tick while a cockpit shows them. */
#pragma once

#include "backend/base/js.h"
#include "backend/server/server.h"
#include "backend/status/usage.h"

struct session;

/* All zeros is "never sampled". */
struct reading {
    struct usage usage;
    uint64_t at;
    int cpu_percent; /* of one core */
    char branch[64];
    const char *trouble; /* the limit that it has lately run into */
    uint64_t trouble_at;
};

/* Starts or stops the tick, by whether any cockpit wants it. */
void meter_settle(struct server *server);
/* `context` is the server. */
void meter_tick(void *context);
void meter_sample(struct session *session);
/* The limit to blame for this exit, or NULL. The caller frees it. */
char *meter_blame(struct session *session, int exit_code);
void meter_describe(const struct session *session, json_object *object);
