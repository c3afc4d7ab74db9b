/* Puts secrets back for their placeholders in a model's reply, one JSON event at a time. */
#pragma once

#include "backend/egress/inspect/secret_map.h"

enum {
    RESTORE_EVENT_MAX = 64 << 20, /* as received, and again for the secrets put into it */
    RESTORE_CARRIES_MAX = 64,
};

/* The end of a streamed text, held back because it may begin a placeholder. */
struct carry {
    char *path;         /* which text: member names and indexes from the event's root */
    int64_t block;      /* the index of its content block, output item or choice; or -1 */
    char *text;         /* what is held back */
    json_object *event; /* one that would deliver just that */
};

/* All zeros but for `map` is a new one. */
struct restore_state {
    const struct secret_map *map;
    struct carry carries[RESTORE_CARRIES_MAX];
    size_t carry_count;
};

enum restore_result {
    RESTORE_SAME,
    RESTORE_CHANGED,
    RESTORE_TOO_LARGE,
};

/*
 * Changes `event` in place. `streamed` tells whether more events may follow. Those that must be
 * delivered before this one are added to the array `before`.
 */
enum restore_result restore_event(struct restore_state *state, json_object *event, bool streamed,
                                  json_object *before);
/* Adds events with all that is held back to the array `out`, or drops them if that is NULL. */
void restore_flush(struct restore_state *state, json_object *out);
