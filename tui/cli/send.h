#pragma once

#include "tui/cli/args.h"

/* Reads and checks all that "send" is to send, as frames. */
bool send_collect(const struct args *args, struct buf *inputs, struct err *err);
