#include "tui/views/draw.h"

#include <stdarg.h>
#include <string.h>
#include <utf8proc.h>
#include <wchar.h>

const struct symbols *draw_symbols(bool unicode)
{
    static const struct symbols sets[] = {
        {"-", "|", {"+", "+", "+", "+"}, "~", "-", ">", "<", ">", {".", "*", "!", "+", "o", "x"}},
        {"─", "│", {"╭", "╮", "╰", "╯"}, "…", "·", "▌", "‹", "›", {"◌", "●", "▲", "✓", "○", "×"}},
    };
    return &sets[unicode];
}

enum role draw_state_role(enum state state, int exit_code)
{
    static const enum role roles[STATE_COUNT] = {ROLE_MUTED, ROLE_ACCENT, ROLE_WARN,
                                                 ROLE_GOOD,  ROLE_MUTED,  ROLE_MUTED};
    return state == STATE_EXITED && exit_code != 0 ? ROLE_BAD : roles[state];
}

/* Steps over one code point. What the locale cannot show becomes "?". */
static int next_point(const char **text, wchar_t *point)
{
    utf8proc_int32_t code = 0;
    ssize_t len = utf8proc_iterate((const uint8_t *)*text, (ssize_t)strnlen(*text, 4), &code);
    bool turns_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    int width = len > 0 && !turns_text ? wcwidth(code) : -1;
    *text += len > 0 ? len : 1;
    *point = width < 0 ? '?' : code;
    return width < 0 ? 1 : width;
}

int draw_width(const char *text)
{
    int width = 0;
    for (wchar_t point; *text;)
        width += next_point(&text, &point);
    return width;
}

struct pen pen_at(struct pen pen, int x, int y)
{
    pen.x = x;
    pen.y = y;
    return pen;
}

static void put(struct pen *pen, enum role role, const char *text, int end)
{
    short pair = (short)role_raised(role, pen->raised);
    while (*text) {
        wchar_t points[CCHARW_MAX + 1] = {0}, mark;
        int width = next_point(&text, &points[0]);
        size_t count = 1;
        for (const char *ahead = text; *ahead && next_point(&ahead, &mark) == 0; text = ahead)
            if (count < CCHARW_MAX)
                points[count++] = mark;
        if (pen->x + width > end)
            return;
        /* Unlike add_wch, this neither moves nor wraps the window's cursor. */
        cchar_t cell;
        if (width > 0 && setcchar(&cell, points, A_NORMAL, pair, NULL) == OK)
            mvwadd_wchnstr(pen->window, pen->y, pen->x, &cell, 1);
        pen->x += width;
    }
}

void pen_text(struct pen *pen, enum role role, const char *text)
{
    bool cut = pen->x + draw_width(text) > pen->end;
    put(pen, role, text, pen->end - cut);
    if (cut)
        put(pen, role, pen->symbols->ellipsis, pen->end);
}

void pen_printf(struct pen *pen, enum role role, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    pen_text(pen, role, text);
}

void pen_tail(struct pen *pen, enum role role, const char *text)
{
    int width = draw_width(text);
    if (pen->x + width > pen->end)
        put(pen, role, pen->symbols->ellipsis, pen->end);
    for (wchar_t point; *text && pen->x + width > pen->end;)
        width -= next_point(&text, &point);
    put(pen, role, text, pen->end);
}

bool pen_right(struct pen *pen, enum role role, const char *text, int keep)
{
    struct pen right = pen_at(*pen, pen->end - draw_width(text), pen->y);
    if (right.x < pen->x + keep)
        return false;
    pen->end = right.x;
    put(&right, role, text, right.end);
    return true;
}

void pen_fill(const struct pen *pen, enum role role, const char *symbol)
{
    wchar_t points[2] = {0};
    cchar_t cell;
    next_point(&symbol, &points[0]);
    setcchar(&cell, points, A_NORMAL, (short)role_raised(role, pen->raised), NULL);
    if (pen->end > pen->x)
        mvwhline_set(pen->window, pen->y, pen->x, &cell, pen->end - pen->x);
}

static size_t line_length(const char *text, int cols)
{
    const char *at = text, *space = NULL;
    for (int width = 0; *at && *at != '\n';) {
        const char *next = at;
        wchar_t point;
        width += next_point(&next, &point);
        if (point == ' ')
            space = at;
        if (width > cols && at > text)
            return (space ? space : at) - text;
        at = next;
    }
    return at - text;
}

int pen_paragraph(struct pen pen, enum role role, const char *text, int max_rows)
{
    int rows = 0;
    for (; *text && rows < max_rows; rows++) {
        size_t len = line_length(text, pen.end - pen.x);
        AUTO_FREE char *line = xstrndup(text, rows == max_rows - 1 ? strcspn(text, "\n") : len);
        struct pen row = pen_at(pen, pen.x, pen.y + rows);
        if (pen.window)
            pen_text(&row, role, line);
        text += len + (text[len] == ' ' || text[len] == '\n');
    }
    return rows;
}

char *draw_fit(const char *text, int cols)
{
    struct buf out = {0};
    for (wchar_t point; *text;) {
        int width = next_point(&text, &point);
        uint8_t bytes[4];
        if (width > cols)
            break;
        cols -= width;
        buf_add(&out, bytes, utf8proc_encode_char(point, bytes));
    }
    buf_printf(&out, "%*s", cols, "");
    return buf_take(&out);
}
