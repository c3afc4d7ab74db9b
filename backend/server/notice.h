/* What a pane asks of the user's own terminal, passed to cockpits at a bounded rate. */
#pragma once

#include <stddef.h>

/* `session` is a struct session. */
void notice_bell(void *session);
void notice_notify(void *session, const char *title, const char *body);
void notice_clipboard(void *session, const char *bytes, size_t len);
