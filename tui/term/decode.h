/* A terminal's bytes, however they are cut and delayed, as events. It reads no clock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tui/term/charset.h"
#include "tui/term/input.h"
#include "vt/buf.h"

/* In milliseconds, as are all times here. */
enum {
    DECODER_SHORT_WAIT = 8,
    DECODER_LONG_WAIT = 500,
    DECODER_PASTE_WAIT = 2000,
};

/* A longer sequence is skipped, in bounded memory. */
enum {
    DECODER_SEQUENCE_MAX = 8192
};

/* Set the first two members, and leave the rest zero. */
struct decoder {
    const struct charset *charset;
    size_t paste_max;
    uint64_t replies_until; /* until then, a reply is expected */
    bool kitty;             /* the Escape key has a sequence, so a lone ESC is the start of one */

    struct buf bytes;
    size_t at;      /* the start of what is not yet an event */
    size_t spent;   /* bytes after `at` that were given up on, and are kept to know their rest */
    bool withheld;  /* those were dropped, not given as keys */
    bool overlong;  /* the middle of the sequence or paste at `at` was dropped */
    bool pasting;   /* `at` is inside a paste, and its first `spent` bytes hold no end */
    bool paste_cut; /* the last paste timed out, and the rest may still come */
    size_t trickle; /* bytes of the paste since `last` */
    uint64_t last, deadline;
    struct input more; /* a key whose text goes on */
};

void decoder_free(struct decoder *decoder);
/* Call it only once decoder_next has given false. */
void decoder_add(struct decoder *decoder, const char *bytes, size_t len, uint64_t now);
/*
 * Gives the next event, whose text lasts until the next call. After false, `deadline` is the time
 * to call again, or 0 when only more bytes can bring an event.
 */
bool decoder_next(struct decoder *decoder, uint64_t now, struct input *input);
