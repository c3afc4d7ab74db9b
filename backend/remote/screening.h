/* What another machine sends is no more trusted than a pane's output. These are pure functions. */
#pragma once

#include "backend/base/js.h"

/* Whether parsing it takes little time and memory: 4 MiB of "{}," would take 1 GiB. */
bool screening_fits(const void *json, size_t len);
/* Cleans every string and key. A "wish" or an "order" is only sent back, and is left alone. */
void screening_message(json_object *message);

/*
 * Appends output as it may go to a terminal: text, line ends, tabs and colours, but no links.
 * Returns how much it took; the rest begins a character or a colour, and is given again with what
 * follows.
 */
size_t screening_output(const char *bytes, size_t len, struct buf *out);

/* So many in a second. All zeros is a new one. */
struct ration {
    uint64_t since_ms, used;
};

/* 0, or when the ration is used up, the milliseconds until there is more. */
uint64_t ration_take(struct ration *ration, uint64_t now_ms, uint64_t per_second);

/*
 * A third of the processor. `*even_at_us` starts at 0. Counts work that has just been done, and
 * gives the milliseconds to rest: none for a short burst, and never over a second.
 */
uint64_t share_take(uint64_t *even_at_us, uint64_t now_us, uint64_t spent_us);
