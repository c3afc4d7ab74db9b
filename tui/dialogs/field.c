#include "tui/dialogs/field.h"

#include <string.h>
#include <utf8proc.h>

#include "backend/base/text.h"
#include "tui/cockpit/keys.h"

void field_free(struct field *field)
{
    buf_free(&field->text);
    field->cursor = 0;
}

const char *field_text(struct field *field)
{
    return buf_str(&field->text);
}

void field_set(struct field *field, const char *text)
{
    field->text.len = field->cursor = 0;
    field_insert(field, text, strlen(text));
}

bool field_insert(struct field *field, const char *text, size_t len)
{
    while (len > 0 && (text[len - 1] == '\n' || text[len - 1] == '\r'))
        len--;
    if (field->text.len + len > FIELD_MAX)
        return false;
    struct buf joined = {0};
    buf_add(&joined, field_text(field), field->cursor);
    text_clean(text, len, "\n\r\t", &joined);
    size_t cursor = joined.len;
    buf_puts(&joined, field_text(field) + field->cursor);
    for (char *blank = buf_str(&joined); (blank = strpbrk(blank, "\n\r\t"));)
        *blank = ' ';
    buf_free(&field->text);
    *field = (struct field){joined, cursor};
    return true;
}

static size_t grapheme_after(const struct field *field, size_t at)
{
    utf8proc_int32_t previous = 0, point, state = 0;
    for (size_t start = at; at < field->text.len; previous = point) {
        ssize_t len =
            utf8proc_iterate((uint8_t *)field->text.data + at, field->text.len - at, &point);
        if (at > start && utf8proc_grapheme_break_stateful(previous, point, &state))
            break;
        at += len > 0 ? len : 1;
    }
    return at;
}

static size_t grapheme_before(const struct field *field, size_t at)
{
    size_t start = 0;
    for (size_t next; (next = grapheme_after(field, start)) < at;)
        start = next;
    return start;
}

static size_t word_before(const struct field *field, const char *separators)
{
    size_t at = field->cursor;
    while (at > 0 && strchr(separators, field->text.data[at - 1]))
        at--;
    while (at > 0 && !strchr(separators, field->text.data[at - 1]))
        at--;
    return at;
}

static size_t word_after(struct field *field, const char *separators)
{
    size_t at = field->cursor + strspn(field_text(field) + field->cursor, separators);
    return at + strcspn(field_text(field) + at, separators);
}

static void cut(struct field *field, size_t to)
{
    size_t from = zmin(field->cursor, to), len = field->cursor + to - 2 * from;
    char *text = buf_str(&field->text);
    memmove(text + from, text + from + len, field->text.len - from - len);
    field->text.len -= len;
    field->cursor = from;
}

bool field_key(struct field *field, const struct vt_key *key)
{
    static const char punctuation[] = " /-_.:=,";
    const struct {
        const char *move, *cut;
        size_t to;
    } targets[] = {
        {"Left C-b", "BSpace C-h", grapheme_before(field, field->cursor)},
        {"Right C-f", "Delete C-d", grapheme_after(field, field->cursor)},
        {"Home C-a", "C-u", 0},
        {"End C-e", "C-k", field->text.len},
        {"M-b C-Left", "M-BSpace", word_before(field, punctuation)},
        {"M-f C-Right", "M-d", word_after(field, punctuation)},
        {"", "C-w", word_before(field, " /")},
    };
    uint8_t typed[4];
    if (vt_key_char(key)) {
        if (*key->text)
            field_insert(field, key->text, strlen(key->text));
        else
            field_insert(field, (char *)typed, utf8proc_encode_char((int)vt_key_char(key), typed));
        return true;
    }
    for (size_t i = 0; i < COUNT(targets); i++) {
        if (key_is(key, targets[i].cut))
            cut(field, targets[i].to);
        else if (key_is(key, targets[i].move))
            field->cursor = targets[i].to;
        else
            continue;
        return true;
    }
    return false;
}

int field_draw(struct field *field, struct pen pen, const char *placeholder)
{
    pen_fill(&pen, ROLE_TEXT, " ");
    if (field->text.len == 0) {
        int x = pen.x;
        pen_text(&pen, ROLE_MUTED, placeholder);
        return x;
    }
    AUTO_FREE char *before = xstrndup(field_text(field), field->cursor);
    pen.end--;
    pen_tail(&pen, ROLE_TEXT, before);
    int x = pen.x;
    pen.end++;
    pen_text(&pen, ROLE_TEXT, field_text(field) + field->cursor);
    return x;
}
