/* abx-web's state, shared by its modules. docs/web.md states each limit. */
#pragma once

#include <uv.h>

#include "backend/base/paths.h"
#include "backend/web/gate.h"
#include "backend/web/rate.h"

enum {
    WEB_CONNECTIONS_MAX = 128,
    WEB_SOCKETS_MAX = 32,
    WEB_HELPERS_MAX = 4, /* at work on requests of one kind */
    WEB_JSON_MAX = 256 << 10,
    WEB_IMAGE_MAX = 10 << 20,
    WEB_MESSAGE_MAX = 4 << 20,
};

struct web {
    uv_loop_t *loop;
    const struct paths *paths; /* `self` is abx-tui */
    const char *program;       /* abx-web */
    struct gate gate;
    struct peer *peers; /* newest first */
    /* Apart, so that those without the token cannot use up the share of those with it. */
    struct rate members, strangers, guesses;
};
