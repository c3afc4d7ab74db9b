/*
 * Runs any bytes as a script against two terminals, and aborts when an invariant breaks. One gets
 * whole writes; the other gets them in pieces, with trims and checkpoints between. They must agree.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A script is columns, rows and a history limit, then output with these commands among it. */
enum {
    SCRIPT_COMMAND = 0xff
};

/* After SCRIPT_COMMAND. Each takes two more bytes. */
enum script_command {
    SCRIPT_RESIZE,
    SCRIPT_CHECKPOINT,
    SCRIPT_TRIM,
    SCRIPT_COMPARE,
    SCRIPT_REPEAT, /* the last output again, many times */
    SCRIPT_OUTER,
    SCRIPT_DAMAGE, /* changes a byte of a checkpoint, and goes on from it if it is accepted */
    SCRIPT_COMMANDS,
};

/* Also gives the same bytes to the row reader and to vt_restore. */
void vt_exercise(const uint8_t *script, size_t len);
