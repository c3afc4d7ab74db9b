#include "vt/mode.h"

#include <stddef.h>
#include <string.h>

#include "vt/control.h"
#include "vt/cursor.h"
#include "vt/state.h"

enum {
    KITTY_ALL_FLAGS = 31
};

/* A mode is set when the byte at `offset` in the terminal equals `value`, and reset by a zero. */
struct mode {
    int number;
    uint16_t offset;
    uint8_t value;
    /* Takes the place of storing the byte. */
    void (*change)(struct vt *vt, int number, bool on);
};

void vt_mode_reset_margins(struct vt *vt)
{
    vt->margins = vt_whole_screen(vt);
    vt->cursor = (struct vt_spot){0};
    vt_engine_load(vt);
}

/* The pane's width is not the program's to choose, but the rest of DECCOLM applies. */
static void change_columns(struct vt *vt)
{
    if (!vt->column_mode_allowed)
        return;
    vt_mode_reset_margins(vt);
    vt_engine_csi(vt, 2, "J");
}

static void change_origin(struct vt *vt, int number, bool on)
{
    vt->origin = on;
    vt_engine_set_mode(vt, number, on);
    vt->cursor = (struct vt_spot){.x = vt->engine.x, .y = vt->engine.y};
}

static void change_side_margins(struct vt *vt, int number, bool on)
{
    (void)number;
    vt->side_margins = on;
    if (!on) {
        vt->cursor.wrap_next &= vt->cursor.x == vt->cols - 1;
        vt->margins.left = 0;
        vt->margins.right = vt->cols;
    }
    vt_engine_load(vt);
}

static void show_screen(struct vt *vt, bool alternate)
{
    if (alternate && !vt->modes.alt_screen)
        vt->parked = vt->cursor;
    vt->screen = &vt->screens[alternate];
    vt->modes.alt_screen = alternate;
    vt->modes.kitty_flags = vt->screen->kitty_flags;
    if (!vt->screen->grid.rows)
        vt_grid_init(&vt->screen->grid, vt->cols, vt->rows);
}

static void change_screen(struct vt *vt, int number, bool on)
{
    if (number == 1049 && on)
        vt_cursor_save(vt);
    if (number != 47 && !on && vt->modes.alt_screen)
        vt_grid_clear(&vt->screen->grid, VT_DEFAULT);
    show_screen(vt, on);
    if (number == 1049 && on)
        vt_grid_clear(&vt->screen->grid, vt->style.bg);
    else if (number == 1049)
        vt_cursor_restore(vt);
}

static void change_hold(struct vt *vt, int number, bool on)
{
    (void)number;
    if (on && !vt->modes.synchronized && vt->events.will_hold)
        vt->events.will_hold(vt->context);
    vt->modes.synchronized = on;
}

/* Unlike a tracking mode, a format that is not in use cannot reset the one that is.
 */
static void change_mouse_format(struct vt *vt, int number, bool on);

#define AT(field) offsetof(struct vt, field)

/* The two that every frame sets come first. Checkpoints hold XTSAVE's bits in this order. */
static const struct mode private_modes[] = {
    {25, AT(cursor_visible), true, vt_engine_set_mode},
    {2026, AT(modes.synchronized), true, change_hold},
    {1, AT(modes.app_cursor), true, NULL},
    {5, AT(modes.reverse_video), true, vt_engine_set_mode},
    {6, AT(origin), true, change_origin},
    {7, AT(autowrap), true, NULL},
    {9, AT(modes.mouse), VT_MOUSE_X10, NULL},
    {12, AT(cursor_blinks), true, vt_engine_set_mode},
    {40, AT(column_mode_allowed), true, NULL},
    {45, AT(reverse_wrap), true, NULL},
    {47, AT(modes.alt_screen), true, change_screen},
    {66, AT(modes.app_keypad), true, NULL},
    {69, AT(side_margins), true, change_side_margins},
    {1000, AT(modes.mouse), VT_MOUSE_CLICK, NULL},
    {1002, AT(modes.mouse), VT_MOUSE_DRAG, NULL},
    {1003, AT(modes.mouse), VT_MOUSE_MOVE, NULL},
    {1004, AT(modes.focus_events), true, NULL},
    {1005, AT(modes.mouse_format), VT_MOUSE_UTF8, change_mouse_format},
    {1006, AT(modes.mouse_format), VT_MOUSE_SGR, change_mouse_format},
    {1007, AT(modes.alt_scroll), true, NULL},
    {1015, AT(modes.mouse_format), VT_MOUSE_URXVT, change_mouse_format},
    {1047, AT(modes.alt_screen), true, change_screen},
    {1049, AT(modes.alt_screen), true, change_screen},
    {2004, AT(modes.bracketed_paste), true, NULL},
    {2031, AT(modes.scheme_events), true, NULL},
};
_Static_assert(COUNT(private_modes) <= 64, "XTSAVE has a bit for each");

static const struct mode ansi_modes[] = {
    {4, AT(insert), true, NULL},
    {20, AT(modes.newline), true, NULL},
};

static const struct mode *find(bool private, int number)
{
    const struct mode *modes = private ? private_modes : ansi_modes;
    size_t count = private ? COUNT(private_modes) : COUNT(ansi_modes);
    for (size_t i = 0; i < count; i++) {
        if (modes[i].number == number)
            return &modes[i];
    }
    return NULL;
}

static uint8_t *byte_of(struct vt *vt, const struct mode *mode)
{
    return (uint8_t *)vt + mode->offset;
}

static void change_mouse_format(struct vt *vt, int number, bool on)
{
    uint8_t format = find(true, number)->value;
    if (on || vt->modes.mouse_format == format)
        vt->modes.mouse_format = on ? format : VT_MOUSE_BYTES;
}

static void set(struct vt *vt, bool private, int number, bool on)
{
    const struct mode *mode = find(private, number);
    if (mode && mode->change)
        mode->change(vt, number, on);
    else if (mode)
        *byte_of(vt, mode) = on ? mode->value : 0;
    else if (private && number == 3)
        change_columns(vt);
    else if (private && number == 1048)
        (on ? vt_cursor_save : vt_cursor_restore)(vt);
}

enum vt_mode_state vt_mode_state(struct vt *vt, bool private, int number)
{
    const struct mode *mode = find(private, number);
    if (mode)
        return *byte_of(vt, mode) == mode->value ? VT_MODE_SET : VT_MODE_RESET;
    if (private && number == 2027) /* graphemes */
        return VT_MODE_ALWAYS_SET;
    if (private && number == 1048)
        return VT_MODE_RESET;
    return private && number == 3 ? VT_MODE_ALWAYS_RESET : VT_MODE_UNKNOWN;
}

/* XTSAVE and XTRESTORE. */
static void keep(struct vt *vt, int number, bool save)
{
    const struct mode *mode = find(true, number);
    if (!mode)
        return;
    uint64_t bit = UINT64_C(1) << (mode - private_modes);
    if (!save)
        set(vt, true, number, vt->saved_modes & bit);
    else if (*byte_of(vt, mode) == mode->value)
        vt->saved_modes |= bit;
    else
        vt->saved_modes &= ~bit;
}

static void change_kitty_flags(struct vt *vt, const struct vt_csi *csi)
{
    struct vt_screen *screen = vt->screen;
    uint8_t *stack = screen->kitty_stack;
    unsigned flags = vt_param(csi, 0, 0) & KITTY_ALL_FLAGS;
    int how = vt_param(csi, 1, 1);

    if (csi->leader == '>') {
        memmove(stack + 1, stack, VT_KITTY_DEPTH - 1);
        stack[0] = screen->kitty_flags;
        screen->kitty_flags = flags;
    } else if (csi->leader == '<') {
        for (int count = imin(vt_param(csi, 0, 1), VT_KITTY_DEPTH + 1); count > 0; count--) {
            screen->kitty_flags = stack[0];
            memmove(stack, stack + 1, VT_KITTY_DEPTH - 1);
            stack[VT_KITTY_DEPTH - 1] = 0;
        }
    } else if (how == 1) {
        screen->kitty_flags = flags;
    } else if (how == 2) {
        screen->kitty_flags |= flags;
    } else if (how == 3) {
        screen->kitty_flags &= ~flags;
    }
    vt->modes.kitty_flags = screen->kitty_flags;
}

/* Leaves it to the caller to tell libvterm. */
static void soft_reset(struct vt *vt)
{
    vt->autowrap = true;
    vt->reverse_wrap = vt->insert = vt->origin = vt->side_margins = false;
    vt->modes.app_cursor = vt->modes.app_keypad = false;
    vt->modes.other_keys = 0;
    vt->cursor_shape = 0;
    vt->cursor.wrap_next &= vt->cursor.x == vt->cols - 1;
    vt->margins = vt_whole_screen(vt);
    vt->charsets = (struct vt_charsets){0};
    vt->screen->saved = (struct vt_saved){0};
    vt->style = (struct vt_style){0};
    vt->guarded = false;
    vt->link.len = 0;
    vt->pen = (struct vt_cell){0};
    vt->cursor_visible = true;
}

void vt_mode_hard_reset(struct vt *vt)
{
    for (size_t i = 0; i < COUNT(vt->screens); i++) {
        vt->screens[i] = (struct vt_screen){.grid = vt->screens[i].grid};
        vt_grid_clear(&vt->screens[i].grid, VT_DEFAULT);
    }
    vt_history_end_line(&vt->history);
    vt->modes = (struct vt_modes){0};
    show_screen(vt, false);
    soft_reset(vt);
    vt->cursor = (struct vt_spot){0};
    vt->cursor_blinks = false;
    vt->column_mode_allowed = true;
    vt->saved_modes = 0;
    vt->last_printed = 0;
    vt_engine_reset_tabs(vt);
}

bool vt_mode_csi(struct vt *vt, const struct vt_csi *csi, int name)
{
    switch (name) {
    case 'h':
    case 'l':
    case VT_CSI('?', 0, 'h'):
    case VT_CSI('?', 0, 'l'):
        for (int i = 0; i < csi->count; i++)
            set(vt, csi->leader, csi->params[i], (char)name == 'h');
        break;
    case VT_CSI('?', 0, 's'):
    case VT_CSI('?', 0, 'r'):
        for (int i = 0; i < csi->count; i++)
            keep(vt, csi->params[i], (char)name == 's');
        break;
    case VT_CSI('>', 0, 'u'):
    case VT_CSI('<', 0, 'u'):
    case VT_CSI('=', 0, 'u'):
        change_kitty_flags(vt, csi);
        break;
    case VT_CSI('>', 0, 'm'): /* XTMODKEYS; with no parameters it resets everything */
    case VT_CSI('>', 0, 'n'):
        if (csi->params[0] == 4 || (csi->count == 1 && !csi->params[0]))
            vt->modes.other_keys = (char)name == 'm' ? imin(vt_param(csi, 1, 0), 2) : 0;
        break;
    case VT_CSI(0, '!', 'p'):
        soft_reset(vt);
        vt_engine_load(vt);
        break;
    default:
        return false;
    }
    return true;
}
