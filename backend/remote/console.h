/*
 * A process that the bridge has started. Its user is at another machine, so whatever needs their
 * terminal is asked of the bridge, on descriptor 3. In any other process these ask nothing.
 */
#pragma once

#include "backend/base/js.h"

/* Takes on the streams, folder and policy that the bridge gives, and returns its whole message. */
json_object *console_open(struct err *err);
bool console_is_far(void);
/* As isatty, for the user's own streams. */
bool console_is_terminal(int fd);
/* Call it before reading standard input: none is taken from the user until then. */
void console_want_input(void);

/* These block, and take over `message`. NULL means that the bridge has gone. */
void console_send(json_object *message);
json_object *console_receive(void);
json_object *console_ask(json_object *message);
