/* What the emulator's tests share. Screens are written as rows with '|' between them. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "vt/term.h"

#define CSI "\033["
#define OSC "\033]"
#define DCS "\033P"
#define ST "\033\\"

#define TEST(name) static void name(void **state __attribute__((unused)))
#define AUTO_VT CLEANUP(free_vt_at)

void free_vt_at(struct vt **vt);
void feed(struct vt *vt, const char *text);
void feed_times(struct vt *vt, const char *text, int times);
/* A new terminal with 100 rows of history that has been given `text`. */
struct vt *vt_with(int cols, int rows, const char *text);
/* Replaces the terminal with one restored from its checkpoint. */
void pass_through_checkpoint(struct vt **vt);

/* Rows from..to-1, less any empty ones at the end. It lasts until the next call. */
const char *rows_of(struct vt *vt, int from, int to, unsigned flags);
#define assert_screen(vt, rows) assert_string_equal(rows_of(vt, 0, VT_MAX_ROWS, 0), rows)
#define assert_history(vt, rows) assert_string_equal(rows_of(vt, -VT_MAX_HISTORY, 0, 0), rows)
#define assert_cursor(vt, column, row)             \
    do {                                           \
        assert_int_equal(vt_cursor(vt).x, column); \
        assert_int_equal(vt_cursor(vt).y, row);    \
    } while (0)
