/* Finds the first key or sequence in a terminal's bytes. It keeps no state. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "tui/term/charset.h"
#include "tui/term/input.h"

enum scan_result {
    SCAN_WHOLE,
    SCAN_DOUBTFUL, /* keys, or the start of something longer: only time can tell */
    SCAN_PARTIAL,  /* the start of a sequence, and no keys */
};

struct scan {
    const char *bytes;
    size_t len; /* at least 1 */
    const struct charset *charset;
    bool no_more; /* take what is doubtful as keys */
};

/* With SCAN_WHOLE, `input` is the first event and `*used` is its size, which is at least 1. */
enum scan_result scan_input(const struct scan *scan, struct input *input, size_t *used);
