#include "tests/unit/vt_exercise.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "vt/row.h"
#include "vt/save.h"
#include "vt/state.h"

#define CHECK(condition) check((condition), #condition, __LINE__)

enum {
    STAMPS_KEPT = 256,
    REPEAT_BYTES_MAX = 2 << 10,
};

struct side {
    struct vt *vt;
    struct buf told; /* every event */
};

struct run {
    struct side whole, pieces;
    bool damaged; /* so history may hold rows that no terminal wrote */
    size_t piece;
    struct {
        uint64_t stamp;
        uint32_t checksum;
    } seen[STAMPS_KEPT];
};

static void check(bool holds, const char *condition, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: broken: %s\n", __FILE__, line, condition);
    abort();
}

static void check_same(const struct buf *a, const struct buf *b, const char *what)
{
    if (a->len == b->len && (!a->len || memcmp(a->data, b->data, a->len) == 0))
        return;
    for (const struct buf *buf = a; buf; buf = buf == a ? b : NULL) {
        for (size_t i = 0; i < buf->len; i++)
            fprintf(stderr, "%02x", (uint8_t)buf->data[i]);
        fputc('\n', stderr);
    }
    check(false, what, __LINE__);
}

static void check_text(const char *text, size_t len)
{
    while (len) {
        utf8proc_int32_t code;
        utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text, (ptrdiff_t)len, &code);
        CHECK(size > 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC);
        text += size;
        len -= size;
    }
}

static void on_reply(void *told, const char *bytes, size_t len)
{
    CHECK(len > 2 && bytes[0] == '\033' && !memchr(bytes, '\r', len) && !memchr(bytes, '\n', len));
    buf_blob(told, bytes, len);
}

static void on_signal(void *told)
{
    buf_u8(told, 0);
}

static void on_notify(void *told, const char *title, const char *body)
{
    check_text(title, strlen(title));
    check_text(body, strlen(body));
    buf_printf(told, "%s\n%s\n", title, body);
}

static void on_clipboard(void *told, const char *bytes, size_t len)
{
    buf_blob(told, bytes, len);
}

static void adopt(struct side *side, struct vt *vt)
{
    static const struct vt_events events = {on_reply, on_signal, on_notify, on_clipboard,
                                            on_signal};
    CHECK(vt != NULL);
    vt_free(side->vt);
    side->vt = vt;
    vt_set_events(vt, &events, &side->told);
}

/* Its width, or -1 when it is malformed. */
static int check_row(const void *bytes, size_t len)
{
    struct vt_row_reader row;
    const struct vt_glyph *glyph = &row.glyph;
    const char *checked_link = NULL;
    int width = 0;

    for (vt_row_open(&row, bytes, len); vt_row_next(&row); width += glyph->width) {
        CHECK(glyph->len > 0 && glyph->len <= VT_CLUSTER_MAX);
        CHECK(glyph->width == 1 || glyph->width == 2);
        CHECK(glyph->style.underline <= VT_UNDERLINE_DASHED && glyph->link_len <= VT_LINK_MAX);
        check_text(glyph->text, glyph->len);
        for (size_t i = 0; glyph->link != checked_link && i < glyph->link_len; i++)
            CHECK(glyph->link[i] >= ' ' && glyph->link[i] <= '~');
        checked_link = glyph->link;
    }
    return row.in.bad ? -1 : width;
}

static void check_stamps(struct run *run)
{
    struct vt *vt = run->whole.vt;
    AUTO_BUF struct buf row = {0};

    for (int y = 0; y < vt_rows(vt); y++, row.len = 0) {
        uint64_t stamp = vt_row_stamp(vt, y);
        size_t slot = stamp % STAMPS_KEPT;
        vt_row(vt, y, &row);
        uint32_t checksum = vt_save_checksum(row.data, row.len);
        CHECK(stamp && (run->seen[slot].stamp != stamp || run->seen[slot].checksum == checksum));
        run->seen[slot].stamp = stamp;
        run->seen[slot].checksum = checksum;
    }
}

/* What is left after trimming and without the stamps is the state itself. */
static void fingerprint(struct vt *vt, struct buf *out)
{
    uint64_t last_stamp = vt->last_stamp;
    vt->last_stamp = 0;
    vt_trim(vt);
    vt_save(vt, out);
    vt->last_stamp = last_stamp;
}

static void compare(struct run *run)
{
    struct vt *vt = run->whole.vt;
    struct vt_cursor cursor = vt_cursor(vt);
    AUTO_BUF struct buf a = {0};
    AUTO_BUF struct buf b = {0};

    CHECK(cursor.x >= 0 && cursor.x < vt_cols(vt) && cursor.y >= 0 && cursor.y < vt_rows(vt));
    CHECK(vt_history_rows(vt) == vt_history_rows(run->pieces.vt));
    CHECK(vt_history_rows(vt) <= vt->history.limit);
    CHECK(strlen(vt_title(vt)) <= VT_TITLE_MAX);
    check_text(vt_title(vt), strlen(vt_title(vt)));
    check_text(vt_status(vt), strlen(vt_status(vt)));
    for (int y = -vt_history_rows(vt); y < vt_rows(vt); y++, a.len = b.len = 0) {
        vt_row(vt, y, &a);
        vt_row(run->pieces.vt, y, &b);
        int width = check_row(a.data, a.len);
        CHECK((y < 0 && run->damaged) || (width >= 0 && width <= vt_cols(vt)));
        CHECK(a.len <= VT_ROW_MAX);
        check_same(&a, &b, "equal rows");
    }
    vt_capture(vt, -2, 2, VT_CAPTURE_JOIN | VT_CAPTURE_ANSI, &a);
    a.len = 0;
    fingerprint(vt, &a);
    fingerprint(run->pieces.vt, &b);
    check_same(&a, &b, "equal states");
    check_same(&run->whole.told, &run->pieces.told, "equal events");
}

static void output(struct run *run, const uint8_t *bytes, size_t len)
{
    /* Short enough that the limit on replies is never what differs. */
    for (size_t at = 0; at < len; at += 4096)
        vt_write(run->whole.vt, bytes + at, zmin(len - at, 4096));
    for (size_t at = 0; at < len; at += run->piece)
        vt_write(run->pieces.vt, bytes + at, zmin(len - at, run->piece));
}

static void checkpoint(struct side *side)
{
    AUTO_BUF struct buf saved = {0};
    vt_save(side->vt, &saved);
    adopt(side, vt_restore(saved.data, saved.len));
}

/* Goes on from these fields, with a right checksum, if they are accepted. */
static void try_restore(struct run *run, struct buf *fields)
{
    buf_u32(fields, vt_save_checksum(fields->data, fields->len));
    struct vt *vt = vt_restore(fields->data, fields->len);
    if (!vt)
        return;
    adopt(&run->whole, vt);
    adopt(&run->pieces, vt_restore(fields->data, fields->len));
    memset(run->seen, 0, sizeof run->seen);
    run->damaged = true;
}

static void damage(struct run *run, unsigned where, unsigned value)
{
    AUTO_BUF struct buf saved = {0};
    vt_save(run->whole.vt, &saved);
    saved.len -= 4;
    saved.data[(where * saved.len / 256 + value / 32) % saved.len] ^= (char)(value * 8 + value / 4);
    try_restore(run, &saved);
}

/* Mostly tiny, where edges are met most often. */
static int size_from(unsigned byte, int usual, int large)
{
    return byte == 0xfe ? large : 1 + (int)byte % (byte < 0x80 ? 8 : usual);
}

static void obey(struct run *run, const uint8_t command[3], const uint8_t *last, size_t last_len)
{
    struct vt_outer outer = {.bg = VT_RGB(command[1] * 0x010101), .fg = VT_INDEXED(command[2])};
    struct vt *both[] = {run->whole.vt, run->pieces.vt};

    switch (command[0] % SCRIPT_COMMANDS) {
    case SCRIPT_RESIZE:
        for (size_t i = 0; i < COUNT(both); i++)
            vt_resize(both[i], size_from(command[1], 40, 132), size_from(command[2], 16, 60));
        break;
    case SCRIPT_CHECKPOINT:
        checkpoint(&run->pieces);
        break;
    case SCRIPT_TRIM:
        vt_trim(run->pieces.vt);
        run->piece = 1 + command[1] % 13;
        break;
    case SCRIPT_COMPARE:
        compare(run);
        break;
    case SCRIPT_REPEAT:
        for (size_t i = 0; i < command[1] && i * last_len < REPEAT_BYTES_MAX; i++)
            output(run, last, last_len);
        break;
    case SCRIPT_OUTER:
        outer.cell_width = outer.cell_height = command[2];
        for (size_t i = 0; i < COUNT(both); i++)
            vt_set_outer(both[i], &outer);
        break;
    default:
        damage(run, command[1], command[2]);
    }
    check_stamps(run);
}

void vt_exercise(const uint8_t *script, size_t len)
{
    struct run run = {.piece = 1};
    struct side *sides[] = {&run.whole, &run.pieces};
    AUTO_BUF struct buf fields = {0};

    check_row(script, len);
    if (len < 3)
        return;
    for (size_t i = 0; i < COUNT(sides); i++)
        adopt(sides[i], vt_new(size_from(script[0], 40, 132), size_from(script[1], 16, 60),
                               script[2] * script[2] / 32));
    buf_add(&fields, script, len);
    try_restore(&run, &fields);

    for (const uint8_t *at = script + 3, *end = script + len; at < end;) {
        const uint8_t *command = memchr(at, SCRIPT_COMMAND, end - at);
        if (!command || end - command < 4)
            command = end;
        output(&run, at, command - at);
        if (command == end)
            break;
        obey(&run, command + 1, at, command - at);
        at = command + 4;
    }
    check_stamps(&run);
    compare(&run);
    for (size_t i = 0; i < COUNT(sides); i++) {
        vt_free(sides[i]->vt);
        buf_free(&sides[i]->told);
    }
}
