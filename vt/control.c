#include "vt/control.h"

#include <string.h>

#include "vt/cursor.h"
#include "vt/mode.h"
#include "vt/osc.h"
#include "vt/print.h"
#include "vt/query.h"
#include "vt/state.h"

void vt_control(struct vt *vt, uint8_t byte)
{
    switch (byte) {
    case '\a':
        if (vt->events.bell)
            vt->events.bell(vt->context);
        break;
    case '\b':
        vt_cursor_left(vt, 1);
        break;
    case '\t':
        vt_cursor_tab(vt, 1);
        break;
    case '\n':
    case '\v':
    case '\f':
        vt_cursor_index(vt);
        if (vt->modes.newline)
            vt_cursor_return(vt);
        break;
    case '\r':
        vt_cursor_return(vt);
        break;
    case 0x0e: /* SO */
    case 0x0f: /* SI */
        vt->charsets.active = byte == 0x0e;
        break;
    }
}

static void alignment_pattern(struct vt *vt)
{
    char letters[VT_MAX_COLS];
    memset(letters, 'E', vt->cols);
    vt_grid_clear(&vt->screen->grid, VT_DEFAULT);
    for (int y = 0; y < vt->rows; y++)
        vt_line_put_ascii(vt->screen->grid.lines[y], 0, letters, vt->cols, &(struct vt_cell){0});
    vt->origin = false;
    vt_mode_reset_margins(vt);
}

static void designate(struct vt *vt, int set, uint8_t final)
{
    if (final == '0')
        vt->charsets.sets[set] = VT_CHARSET_LINES;
    else
        vt->charsets.sets[set] = final == 'A' ? VT_CHARSET_BRITISH : VT_CHARSET_ASCII;
}

static void bare_escape(struct vt *vt, uint8_t final)
{
    switch (final) {
    case '6': /* DECBI */
    case '9': /* DECFI */
        vt_cursor_index_sideways(vt, final == '9' ? 1 : -1);
        break;
    case '7':
        vt_cursor_save(vt);
        break;
    case '8':
        vt_cursor_restore(vt);
        break;
    case '=':
    case '>':
        vt->modes.app_keypad = final == '=';
        break;
    case 'D':
        vt_cursor_index(vt);
        break;
    case 'E':
        vt_cursor_index(vt);
        vt_cursor_return(vt);
        break;
    case 'H':
        vt_engine_send(vt, "\033H");
        break;
    case 'M':
        vt_cursor_reverse_index(vt);
        break;
    case 'N': /* SS2 */
    case 'O': /* SS3 */
        vt->charsets.once = final - 'N' + 2;
        break;
    case 'n': /* LS2 */
    case 'o': /* LS3 */
        vt->charsets.active = final - 'n' + 2;
        break;
    case 'Z':
        vt_query_csi(vt, &(struct vt_csi){.count = 1}, 'c');
        break;
    case 'c':
        vt_mode_hard_reset(vt);
        break;
    }
}

void vt_control_escape(struct vt *vt, uint8_t intermediate, uint8_t final)
{
    if (!intermediate)
        bare_escape(vt, final);
    else if (intermediate >= '(' && intermediate <= '+')
        designate(vt, intermediate - '(', final);
    else if (intermediate == '#' && final == '8')
        alignment_pattern(vt);
}

/* Each of the next functions returns false for a sequence that is not its own. */

static bool move(struct vt *vt, const struct vt_csi *csi, int name)
{
    int count = vt_param(csi, 0, 1);
    int left = vt->origin ? vt->margins.left : 0, top = vt->origin ? vt->margins.top : 0;

    switch (name) {
    case 'A':
    case 'F':
    case 'k':
        vt_cursor_up(vt, count);
        break;
    case 'B':
    case 'E':
        vt_cursor_down(vt, count);
        break;
    case 'C':
        vt_cursor_right(vt, count);
        break;
    case 'D':
    case 'j':
        vt_cursor_left(vt, count);
        break;
    case 'G':
    case '`':
        vt_cursor_go(vt, left + count - 1, vt->cursor.y);
        break;
    case 'H':
    case 'f':
        vt_cursor_go(vt, left + vt_param(csi, 1, 1) - 1, top + count - 1);
        break;
    case 'Z':
    case 'a':
    case 'd':
    case 'e':
        vt_engine_csi(vt, count, (char[]){(char)name, '\0'});
        break;
    default:
        return false;
    }
    if (name == 'E' || name == 'F')
        vt_cursor_return(vt);
    vt->cursor.wrap_next = false;
    return true;
}

static void erase(struct vt *vt, const struct vt_csi *csi, char final)
{
    int part = vt_param(csi, 0, 0);
    if (part == 3 && final == 'J') {
        vt_history_clear(&vt->history);
        vt->history_stale = false;
    }
    if (part > 2)
        return;

    char sequence[8] = "\033[", *at = sequence + 2;
    if (csi->leader)
        *at++ = '?';
    *at++ = (char)('0' + part);
    *at = final;
    vt->cursor.wrap_next &= part == 0 && vt->autowrap;
    vt_engine_send(vt, sequence);
}

static bool edit(struct vt *vt, const struct vt_csi *csi, int name)
{
    int count = vt_param(csi, 0, 1);
    switch (name) {
    case 'J':
    case 'K':
    case VT_CSI('?', 0, 'J'):
    case VT_CSI('?', 0, 'K'):
        erase(vt, csi, (char)name);
        break;
    case 'X':
        vt->cursor.wrap_next = false;
        vt_engine_csi(vt, count, "X");
        break;
    case '@':
    case 'P':
        vt_cursor_shift_cells(vt, name == 'P' ? count : -count);
        break;
    case 'L':
    case 'M':
        vt_cursor_shift_lines(vt, name == 'M' ? count : -count);
        break;
    case VT_CSI(0, '\'', '}'): /* DECIC */
    case VT_CSI(0, '\'', '~'): /* DECDC */
        vt_engine_csi(vt, count, (char[]){'\'', (char)name, '\0'});
        break;
    case 'S':
        vt_engine_scroll_up(vt, count);
        break;
    case 'T': /* with more parameters it is a mouse request */
    case '^':
        if (csi->count == 1)
            vt_engine_csi(vt, count, "T");
        break;
    case VT_CSI(0, ' ', '@'): /* SL */
    case VT_CSI(0, ' ', 'A'): /* SR */
        vt_grid_shift(&vt->screen->grid, vt->margins, (char)name == '@' ? count : -count,
                      vt->style.bg);
        break;
    case 'b':
        vt_print_again(vt, count);
        break;
    default:
        return false;
    }
    return true;
}

static void set_margins(struct vt *vt, const struct vt_csi *csi, char final)
{
    int size = final == 'r' ? vt->rows : vt->cols;
    int first = vt_param(csi, 0, 1), last = imin(vt_param(csi, 1, size), size);
    if (first >= last)
        return;
    if (final == 'r') {
        vt->margins.top = first - 1;
        vt->margins.bottom = last;
    } else {
        vt->margins.left = first - 1;
        vt->margins.right = last;
    }
    vt->cursor.wrap_next = false;
    vt_engine_csi2(vt, first, last, final);
}

static bool arrange(struct vt *vt, const struct vt_csi *csi, int name)
{
    int value = vt_param(csi, 0, 0);
    switch (name) {
    case 'r':
    case 's':
        if (name == 'r' || vt->side_margins)
            set_margins(vt, csi, (char)name);
        else
            vt_cursor_save(vt);
        break;
    case 'u':
        vt_cursor_restore(vt);
        break;
    case 'I':
        vt_cursor_tab(vt, imax(value, 1));
        break;
    case 'g':
        if (value == 0 || value == 3)
            vt_engine_csi(vt, value, "g");
        break;
    case VT_CSI('?', 0, 'W'): /* DECST8C */
        if (value == 5)
            vt_engine_reset_tabs(vt);
        break;
    case VT_CSI(0, '"', 'q'): /* DECSCA */
        vt->guarded = value == 1;
        vt->pen.look = vt_look_of(&vt->style, vt->guarded);
        break;
    case VT_CSI(0, ' ', 'q'): /* DECSCUSR */
        if (value <= 6)
            vt->cursor_shape = value;
        break;
    case 't':
        if (value != 22 && value != 23)
            return false;
        if (vt_param(csi, 1, 0) != 1) /* the icon's name is not kept */
            vt_osc_stack_title(vt, value == 22);
        break;
    default:
        return false;
    }
    return true;
}

void vt_control_csi(struct vt *vt, const struct vt_csi *csi, uint8_t final)
{
    int name = VT_CSI(csi->leader, csi->intermediate, final);
    if (!move(vt, csi, name) && !edit(vt, csi, name) && !vt_mode_csi(vt, csi, name) &&
        !arrange(vt, csi, name))
        vt_query_csi(vt, csi, name);
}
