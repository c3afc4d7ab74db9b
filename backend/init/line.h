/* Our end of the line from abx-guard, which rules/guard.h describes. */
#pragma once

#include <stdbool.h>

#include "backend/base/sock.h"

/* All zeros is none. */
struct line {
    bool open;
    int socket;
    int links[SOCK_FDS_MAX]; /* held only so that the rules outlive the guard */
    size_t link_count;
};

/* Replaces the line, and sends its other end to the server as INIT_LINE_MADE. */
void line_make(struct line *line, int server);
/* What to wait on, or -1. */
int line_fd(const struct line *line);
void line_serve(struct line *line);
