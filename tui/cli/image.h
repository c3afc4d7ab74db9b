/* An image for an agent: it is put in the session's /tmp, and its path is what gets typed. */
#pragma once

#include "tui/cli/command.h"

enum {
    IMAGE_MAX = 10 << 20
};

/* "png", "jpg", "gif" or "webp", by its first bytes; or NULL. */
const char *image_kind(const struct buf *bytes);
/* From a file, "-" for standard input, or NULL for the desktop's clipboard. It is checked. */
bool image_read(const char *source, struct buf *bytes, struct err *err);
/* Gives its path in the session, which the caller frees; or NULL. */
char *image_deliver(struct cli *cli, uint32_t session, const struct buf *bytes, struct err *err);
