#include "backend/egress/inspect/pem.h"

#include <ctype.h>
#include <string.h>

#define DASHES "-----"

enum {
    DASHES_LEN = sizeof DASHES - 1,
    FULL_LINE_MIN = 40,
    LAST_LINE_MIN = 4,
};

static bool is_base64(char c)
{
    return isalnum((unsigned char)c) || c == '+' || c == '/' || c == '=';
}

static bool is_plain(const char *text, size_t at, size_t end)
{
    while (at < end && (is_base64(text[at]) || text[at] == '\n' || text[at] == '\r'))
        at++;
    return at == end;
}

/* A shorter run counts if it ends its line, and is not that line's number. */
static bool is_last_line(const char *text, const struct hit *run, size_t end)
{
    size_t digits = run->start, after = run->end;
    while (digits < run->end && isdigit((unsigned char)text[digits]))
        digits++;
    while (after < end && text[after] != '\n' && !is_base64(text[after]))
        after++;
    return run->end - run->start >= LAST_LINE_MIN && digits < run->end &&
           (after == end || text[after] == '\n');
}

void pem_split(const char *text, const struct hit *key, struct buf *lines)
{
    const char *block = text + key->start;
    size_t len = key->end - key->start;
    if (len < DASHES_LEN || memcmp(block, DASHES, DASHES_LEN) != 0)
        return;
    const char *header_end = memmem(block + DASHES_LEN, len - DASHES_LEN, DASHES, DASHES_LEN);
    if (!header_end)
        return;
    size_t at = header_end + DASHES_LEN - text;
    const char *footer = memmem(text + at, key->end - at, DASHES "END", DASHES_LEN + 3);
    size_t end = footer ? (size_t)(footer - text) : key->end, count = 0;
    bool is_added = key->start > 0 && block[-1] == '+';
    if (!is_added && is_plain(text, at, end))
        return;
    for (struct hit run = *key; at < end; at = run.end + 1) {
        run.start = at + (is_added && text[at] == '+' && text[at - 1] == '\n');
        for (run.end = run.start; run.end < end && is_base64(text[run.end]);)
            run.end++;
        if (run.end - run.start < FULL_LINE_MIN && !(count > 0 && is_last_line(text, &run, end)))
            continue;
        /* The second line stands for the key, since the first is the same in many keys. */
        run.uncounted = ++count > 2;
        if (count == 2)
            ((struct hit *)(void *)(lines->data + lines->len))[-1].uncounted = true;
        buf_add(lines, &run, sizeof run);
    }
}
