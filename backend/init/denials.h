/* Denials on their way to the server: kept while it is away, paced, and counted when lost. */
#pragma once

#include <stdint.h>

#include "backend/proto/init.h"

enum {
    DENIALS_MAX = 32,      /* that wait, and that go out in a burst */
    DENIALS_PACE_MS = 100, /* between reports after a burst */
};

/* All zeros is empty. */
struct denials {
    struct buf waiting[DENIALS_MAX];
    size_t first, count;
    uint32_t lost;
    int64_t paid_until_ms;
};

void denials_add(struct denials *denials, const char *rule, const char *command_line);
/* Counts some that could not be recorded. */
void denials_lose(struct denials *denials, uint64_t count);
/* Sends what the pace and the socket allow. Returns the milliseconds until the next try, or -1. */
int denials_send(struct denials *denials, int socket, int64_t now_ms);
/* Before an exit report, after which the server may not listen: what cannot go is counted. */
void denials_finish(struct denials *denials, int socket);

/* For other reports too: appends the two blobs, with the command line cut to fit. */
void denials_describe(const char *rule, const char *command_line, struct buf *payload);
/* Sends a report that can wait, if the socket has ample room. */
bool denials_offer(int socket, enum init_type type, const struct buf *payload);
