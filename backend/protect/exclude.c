#include "backend/protect/exclude.h"

#include <string.h>

void exclude_add(const struct strv *names, const char *note, struct buf *out)
{
    buf_puts(out, note);
    for (size_t i = 0; i < names->len; i++) {
        buf_u8(out, '/');
        for (const char *c = names->items[i]; *c; c++) {
            if (strchr("*?[\\ ", *c))
                buf_u8(out, '\\');
            buf_u8(out, *c == '\n' ? '?' : *c);
        }
        buf_u8(out, '\n');
    }
    buf_u8(out, '\n');
}

void exclude_drop(const char *text, const char *note, struct buf *out)
{
    const char *start = strstr(text, note), *end = start ? strstr(start + 1, "\n\n") : NULL;
    buf_add(out, text, end ? (size_t)(start - text) : 0);
    buf_puts(out, end ? end + 2 : text);
}
