/* What a terminal is made of. Only the files of vt/ see this. */
#pragma once

#include "vt/engine.h"
#include "vt/gate.h"
#include "vt/grid.h"
#include "vt/history.h"
#include "vt/term.h"

enum {
    VT_KITTY_DEPTH = 8,
    VT_TITLE_DEPTH = 10,
};

enum vt_charset {
    VT_CHARSET_ASCII,
    VT_CHARSET_LINES,
    VT_CHARSET_BRITISH,
};

struct vt_charsets {
    uint8_t sets[4]; /* enum vt_charset, for G0 to G3 */
    uint8_t active;
    uint8_t once; /* 2 or 3 after a single shift */
};

struct vt_spot {
    int x, y;
    bool wrap_next; /* the last glyph ended at the margin, and the cursor is still on it */
};

/* DECSC. */
struct vt_saved {
    struct vt_spot spot;
    struct vt_style style;
    struct vt_charsets charsets;
    bool guarded, origin;
};

enum {
    VT_MAIN,
    VT_ALTERNATE
};

struct vt_screen {
    struct vt_grid grid;
    struct vt_saved saved;
    uint8_t kitty_stack[VT_KITTY_DEPTH]; /* what lies under the flags in force, the latest first */
    uint8_t kitty_flags;
};

struct vt {
    int cols, rows;
    struct vt_screen screens[2], *screen;
    struct vt_spot cursor;
    struct vt_spot parked; /* the main screen's cursor while the other is shown */
    struct vt_area margins;

    struct vt_cell pen; /* the next three, as they go into cells */
    struct vt_style style;
    struct buf link;
    bool guarded;
    struct vt_charsets charsets;
    uint32_t last_printed; /* for REP */

    struct vt_modes modes;
    bool autowrap, reverse_wrap, insert, origin, side_margins, column_mode_allowed;
    bool cursor_visible, cursor_blinks;
    uint8_t cursor_shape;
    uint64_t saved_modes; /* XTSAVE */

    struct vt_gate gate;
    struct vt_engine engine;
    struct vt_pool pool;
    size_t pool_limit; /* the size at which it is next collected */
    struct vt_history history;
    bool history_stale; /* it has rows of another width */
    uint64_t scrolled, last_stamp;

    struct buf title, status, notice_title, notice_body;
    struct buf titles[VT_TITLE_DEPTH];
    int title_count;

    struct vt_outer outer;
    struct vt_events events;
    void *context;
    size_t replied; /* bytes, in this write */
};

static inline struct vt_line *vt_cursor_line(const struct vt *vt)
{
    return vt->screen->grid.lines[vt->cursor.y];
}

static inline struct vt_area vt_whole_screen(const struct vt *vt)
{
    return (struct vt_area){.bottom = vt->rows, .right = vt->cols};
}

void vt_collect_now(struct vt *vt);

/* Frees the pool's garbage when there is enough. Call it before adding, with no cell in hand. */
static inline void vt_collect(struct vt *vt)
{
    if (vt->pool.bytes.len > vt->pool_limit)
        vt_collect_now(vt);
}

/* Call it after changing the underline colour or the link. */
void vt_renew_pen(struct vt *vt);
