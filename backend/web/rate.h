/* A leaky bucket. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeros is rested. */
struct rate {
    uint64_t clear_at; /* in microseconds */
};

/* Counts one event, unless that would be more than `burst` ahead of `per_second`. */
static inline bool rate_allows(struct rate *rate, uint64_t now_ms, unsigned per_second,
                               unsigned burst)
{
    uint64_t now = now_ms * 1000, cost = 1000000 / per_second;
    uint64_t next = (rate->clear_at > now ? rate->clear_at : now) + cost;
    if (next > now + cost * burst)
        return false;
    rate->clear_at = next;
    return true;
}
