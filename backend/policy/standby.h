/*
 * Sandboxes outlive the server, and a commit made with a stale HEAD, index or packed-refs undoes
 * other work. So a process sleeps beside the server, and goes the rounds while there is none.
 */
#pragma once

#include <uv.h>

#include "backend/base/paths.h"

/* For the server: it stands by for as long as there are more holds than releases. */
void standby_hold(uv_loop_t *loop, const struct paths *paths);
void standby_release(void);
/* That process. It ends with the last protected sandbox, or when a server answers. */
void standby_run(const struct paths *paths);
