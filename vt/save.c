#include "vt/save.h"

#include <string.h>

#include "vt/osc.h"
#include "vt/pack.h"
#include "vt/state.h"
#include "vt/unicode.h"

/* The same code saves and restores, so that the two cannot drift apart. */
struct codec {
    struct buf *out; /* NULL when restoring */
    struct reader in;
};

uint32_t vt_save_checksum(const void *bytes, size_t len)
{
    uint64_t sum = len;
    for (size_t at = 0; at < len; at += 8) {
        uint64_t word = 0;
        if (len - at >= 8)
            memcpy(&word, (const char *)bytes + at, 8);
        else
            memcpy(&word, (const char *)bytes + at, len - at);
        sum = (sum ^ le64toh(word)) * 0x9e3779b97f4a7c15;
        sum ^= sum >> 32;
    }
    return (uint32_t)sum;
}

static uint64_t code_number(struct codec *codec, uint64_t value, uint64_t max)
{
    if (!codec->out)
        return reader_varint(&codec->in, max);
    buf_varint(codec->out, value);
    return value;
}

#define FIELD(field, max) ((field) = code_number(codec, (field), (max)))

static void require(struct codec *codec, bool condition)
{
    codec->in.bad |= !condition;
}

static void code_bytes(struct codec *codec, struct buf *buf, size_t max)
{
    size_t len;
    if (codec->out) {
        buf_blob(codec->out, buf->data, buf->len);
        return;
    }
    const char *bytes = reader_blob(&codec->in, max, &len);
    buf_add(buf, bytes, len);
}

static void code_text(struct codec *codec, struct buf *text, size_t max)
{
    AUTO_BUF struct buf raw = {0};
    code_bytes(codec, codec->out ? text : &raw, max);
    if (raw.len) {
        vt_clean_text(text, raw.data, raw.len, max);
        buf_str(text);
    }
}

static void code_color(struct codec *codec, uint32_t *color)
{
    FIELD(*color, VT_RGB(0xffffff));
    require(codec, !*color || VT_IS_RGB(*color) || *color - VT_INDEXED(0) < 256);
}

static void code_style(struct codec *codec, struct vt_style *style)
{
    code_color(codec, &style->fg);
    code_color(codec, &style->bg);
    code_color(codec, &style->underline_color);
    FIELD(style->attrs, UINT8_MAX);
    FIELD(style->underline, VT_UNDERLINE_DASHED);
}

static void code_spot(struct codec *codec, const struct vt *vt, struct vt_spot *spot)
{
    FIELD(spot->x, vt->cols - 1);
    FIELD(spot->y, vt->rows - 1);
    FIELD(spot->wrap_next, 1);
}

static void code_charsets(struct codec *codec, struct vt_charsets *charsets)
{
    for (size_t i = 0; i < COUNT(charsets->sets); i++)
        FIELD(charsets->sets[i], VT_CHARSET_BRITISH);
    FIELD(charsets->active, 3);
    FIELD(charsets->once, 3);
}

static void code_grid(struct codec *codec, struct vt *vt, struct vt_grid *grid)
{
    AUTO_BUF struct buf row = {0};
    if (!code_number(codec, grid->rows > 0, 1))
        return;
    if (!grid->rows)
        vt_grid_init(grid, vt->cols, vt->rows);
    for (int y = 0; y < vt->rows; y++, row.len = 0) {
        if (codec->out)
            vt_pack(grid->lines[y], &vt->pool, &row);
        code_bytes(codec, &row, VT_ROW_MAX);
        if (!codec->out) {
            vt_collect(vt);
            require(codec, vt_unpack(grid->lines[y], &vt->pool, row.data, row.len));
        }
    }
}

static void code_screen(struct codec *codec, struct vt *vt, struct vt_screen *screen)
{
    code_grid(codec, vt, &screen->grid);
    code_spot(codec, vt, &screen->saved.spot);
    code_style(codec, &screen->saved.style);
    code_charsets(codec, &screen->saved.charsets);
    FIELD(screen->saved.guarded, 1);
    FIELD(screen->saved.origin, 1);
    FIELD(screen->kitty_flags, 31);
    for (int i = 0; i < VT_KITTY_DEPTH; i++)
        FIELD(screen->kitty_stack[i], 31);
}

static void code_modes(struct codec *codec, struct vt *vt)
{
    struct vt_modes *modes = &vt->modes;
    bool *flags[] = {
        &modes->app_cursor,   &modes->app_keypad,    &modes->newline,    &modes->reverse_video,
        &modes->focus_events, &modes->alt_scroll,    &modes->alt_screen, &modes->bracketed_paste,
        &modes->synchronized, &modes->scheme_events, &vt->autowrap,      &vt->reverse_wrap,
        &vt->insert,          &vt->origin,           &vt->side_margins,  &vt->column_mode_allowed,
        &vt->cursor_visible,  &vt->cursor_blinks,
    };
    for (size_t i = 0; i < COUNT(flags); i++)
        FIELD(*flags[i], 1);
    FIELD(modes->mouse, VT_MOUSE_MOVE);
    FIELD(modes->mouse_format, VT_MOUSE_URXVT);
    FIELD(modes->other_keys, 2);
    FIELD(vt->cursor_shape, 6);
    FIELD(vt->saved_modes, UINT64_MAX);
}

static void code_cursor(struct codec *codec, struct vt *vt)
{
    struct vt_area *margins = &vt->margins;
    code_spot(codec, vt, &vt->cursor);
    code_spot(codec, vt, &vt->parked);
    FIELD(margins->top, vt->rows);
    FIELD(margins->bottom, vt->rows);
    FIELD(margins->left, vt->cols);
    FIELD(margins->right, vt->cols);
    require(codec, margins->bottom - margins->top >= imin(2, vt->rows));
    require(codec,
            margins->right - margins->left >= (vt->side_margins ? imin(2, vt->cols) : vt->cols));

    code_style(codec, &vt->style);
    code_charsets(codec, &vt->charsets);
    FIELD(vt->guarded, 1);
    code_bytes(codec, &vt->link, VT_LINK_MAX);
    require(codec,
            vt_ascii_span((const uint8_t *)buf_str(&vt->link), vt->link.len) == vt->link.len);
    uint32_t code = FIELD(vt->last_printed, VT_CODE_POINTS - 1);
    require(codec, !code || vt_class_of(code) & VT_CLASS_WIDTH);
}

/* Only what the state needs, so that equal terminals give equal bytes. */
static void code_gate(struct codec *codec, struct vt_gate *gate)
{
    struct vt_csi *csi = &gate->csi;
    int state = FIELD(gate->state, VT_GATE_STRING_ESCAPE);
    uint32_t code;

    if (state == VT_GATE_UTF8) {
        FIELD(gate->utf8_len, 3);
        for (int i = 0; i < gate->utf8_len; i++)
            FIELD(gate->utf8[i], UINT8_MAX);
        require(codec, gate->utf8_len && vt_utf8_decode(gate->utf8, gate->utf8_len, &code) == 0);
    } else if (state == VT_GATE_STRING || state == VT_GATE_STRING_ESCAPE) {
        FIELD(gate->spoiled, 1);
        FIELD(gate->opener, '_');
        code_bytes(codec, &gate->string, VT_CLIPBOARD_STRING_MAX);
    } else if (state != VT_GATE_TEXT) {
        FIELD(gate->spoiled, 1);
        FIELD(csi->intermediate, '/');
    }
    if (state == VT_GATE_CSI_START || state == VT_GATE_CSI) {
        FIELD(csi->leader, '?');
        FIELD(csi->count, VT_PARAMS_MAX);
        require(codec, csi->count > 0);
        FIELD(csi->colons, UINT64_MAX >> (VT_PARAMS_MAX - imax(csi->count, 1)));
        for (int i = 0; i < csi->count; i++)
            FIELD(csi->params[i], VT_PARAM_MAX);
    }
}

static void code_texts(struct codec *codec, struct vt *vt)
{
    code_text(codec, &vt->title, VT_TITLE_MAX);
    code_text(codec, &vt->status, VT_STATUS_MAX);
    code_text(codec, &vt->notice_title, VT_TITLE_MAX);
    code_text(codec, &vt->notice_body, VT_NOTICE_MAX);
    FIELD(vt->title_count, VT_TITLE_DEPTH);
    for (int i = 0; i < vt->title_count; i++)
        code_text(codec, &vt->titles[i], VT_TITLE_MAX);
}

static void code_outer(struct codec *codec, struct vt_outer *outer)
{
    FIELD(outer->fg, UINT32_MAX);
    FIELD(outer->bg, UINT32_MAX);
    FIELD(outer->cursor, UINT32_MAX);
    for (size_t i = 0; i < COUNT(outer->palette); i++)
        FIELD(outer->palette[i], UINT32_MAX);
    FIELD(outer->cell_width, UINT32_MAX);
    FIELD(outer->cell_height, UINT32_MAX);
}

static void code_terminal(struct codec *codec, struct vt *vt, struct vt_tabs *tabs)
{
    code_modes(codec, vt);
    code_cursor(codec, vt);
    for (int x = 0; x < vt->cols; x++)
        FIELD(tabs->at[x], 1);
    for (size_t i = 0; i < COUNT(vt->screens); i++)
        code_screen(codec, vt, &vt->screens[i]);
    require(codec, vt->screens[vt->modes.alt_screen].grid.rows);
    code_gate(codec, &vt->gate);
    code_texts(codec, vt);
    code_outer(codec, &vt->outer);
    FIELD(vt->scrolled, UINT64_MAX);
    FIELD(vt->last_stamp, INT64_MAX);
    FIELD(vt->history_stale, 1);
}

void vt_save_update(struct vt *vt, struct buf *mark, struct buf *out)
{
    struct vt_tabs tabs;
    size_t start = out->len;

    buf_varint(out, VT_SAVE_VERSION);
    buf_varint(out, vt->cols - 1);
    buf_varint(out, vt->rows - 1);
    buf_varint(out, vt->history.limit);
    vt_engine_tabs(vt, &tabs);
    code_terminal(&(struct codec){.out = out}, vt, &tabs);
    vt_history_save(&vt->history, mark, out);
    buf_u32(out, vt_save_checksum(out->data + start, out->len - start));
}

void vt_save(struct vt *vt, struct buf *out)
{
    vt_save_update(vt, NULL, out);
}

size_t vt_save_size(const struct vt *vt)
{
    return vt_history_size(&vt->history) + (size_t)vt->cols * vt->rows;
}

static struct vt *restore(struct vt_history *earlier, const void *bytes, size_t len)
{
    struct reader whole = reader_of(bytes, len);
    const void *fields = reader_bytes(&whole, len - 4);
    if (!fields || reader_u32(&whole) != vt_save_checksum(fields, len - 4))
        return NULL;

    struct codec codec = {.in = reader_of(fields, len - 4)};
    if (reader_varint(&codec.in, VT_SAVE_VERSION) != VT_SAVE_VERSION)
        return NULL;
    int cols = (int)reader_varint(&codec.in, VT_MAX_COLS - 1) + 1;
    int rows = (int)reader_varint(&codec.in, VT_MAX_ROWS - 1) + 1;
    struct vt *vt = vt_new(cols, rows, (int)reader_varint(&codec.in, VT_MAX_HISTORY));
    struct vt_tabs tabs = {0};

    code_terminal(&codec, vt, &tabs);
    vt_history_restore(&vt->history, earlier, &codec.in);
    if (codec.in.bad) {
        vt_free(vt);
        return NULL;
    }
    vt->screen = &vt->screens[vt->modes.alt_screen];
    vt->modes.kitty_flags = vt->screen->kitty_flags;
    vt_renew_pen(vt);
    vt_engine_start(vt, &tabs);
    return vt;
}

struct vt *vt_restore(const void *bytes, size_t len)
{
    return restore(NULL, bytes, len);
}

bool vt_restore_update(struct vt **vt, const void *bytes, size_t len)
{
    struct vt *later = restore(&(*vt)->history, bytes, len);
    if (!later)
        return false;
    vt_replace(vt, later);
    return true;
}

void vt_replace(struct vt **vt, struct vt *other)
{
    if (other->last_stamp < (*vt)->last_stamp)
        other->last_stamp = (*vt)->last_stamp;
    vt_free(*vt);
    *vt = other;
}
