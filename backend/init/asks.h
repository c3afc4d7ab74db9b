/* Execs that wait for the user's answer. They are ours to keep, so they outlast a server. */
#pragma once

#include "backend/init/filter.h"
#include "backend/proto/init.h"

struct ask {
    uint32_t id; /* 0: the place is free */
    struct held held;
    char *rule, *command_line;
    bool told; /* the server that is connected has heard of it */
};

/* All zeros is empty. */
struct asks {
    struct ask list[INIT_ASKS_MAX];
    struct ask refused[INIT_ASKS_MAX]; /* the last ones, in a ring */
    size_t refusals;
    uint32_t last_id;
    int64_t swept_ms;
};

/* False when too many wait. */
bool asks_add(struct asks *asks, const struct held *held, const char *rule,
              const char *command_line);
struct ask *asks_find(struct asks *asks, uint32_t id);
void ask_clear(struct ask *ask);
/* A shell tries a refused command again in each folder of its PATH, and one answer covers all. */
void asks_refuse(struct asks *asks, struct ask *ask);
bool asks_were_refused(const struct asks *asks, pid_t thread, const char *command_line);
/* For a new server, which has heard of none. */
void asks_repeat(struct asks *asks);
/* Tells of new ones, and of callers that have gone. Returns when to call again in ms, or -1. */
int asks_send(struct asks *asks, int listener, int socket, int64_t now_ms);
