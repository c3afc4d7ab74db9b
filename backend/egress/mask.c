#include "backend/egress/mask.h"

#include <string.h>

void mask_all(const struct strv *secrets, char *text, size_t len)
{
    for (size_t i = 0; i < secrets->len && len > 0; i++) {
        const char *secret = secrets->items[i];
        size_t size = strlen(secret);
        if (size < MASK_SECRET_MIN)
            continue;
        for (char *at = text; (at = memmem(at, text + len - at, secret, size)); at += size)
            memset(at, '*', size);
    }
}

/* The length of the longest end of `text` that begins a secret. */
static size_t open_end(const struct strv *secrets, const struct buf *text)
{
    size_t longest = 0;
    for (size_t i = 0; i < secrets->len; i++) {
        const char *secret = secrets->items[i];
        size_t size = strlen(secret);
        if (size < MASK_SECRET_MIN)
            continue;
        for (size_t len = zmin(size - 1, text->len); len > longest; len--) {
            const char *start = text->data + text->len - len;
            if (*start == *secret && memcmp(start, secret, len) == 0)
                longest = len;
        }
    }
    return longest;
}

void mask_feed(struct mask *mask, struct buf *piece, bool last)
{
    if (mask->secrets->len == 0)
        return;
    if (mask->tail.len > 0) {
        buf_add(&mask->tail, piece->data, piece->len);
        buf_free(piece);
        *piece = mask->tail;
        mask->tail = (struct buf){0};
    }
    mask_all(mask->secrets, piece->data, piece->len);
    size_t open = last ? 0 : open_end(mask->secrets, piece), start = piece->len - open;
    size_t shown = mask->shown;
    if (open > 0)
        buf_add(&mask->tail, piece->data + start, open);
    if (open > MASK_LEAD)
        piece->len = start > shown ? start : shown;
    mask->shown = piece->len - start;
    if (shown > 0)
        buf_drop(piece, shown);
}

void mask_free(struct mask *mask)
{
    buf_free(&mask->tail);
}
