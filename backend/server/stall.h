/*
 * abx-init shares each pty's open file with us, so it could clear O_NONBLOCK and leave the loop
 * waiting in a read. A signal interrupts any call that is made between these two and lasts.
 */
#pragma once

#include <stdbool.h>

void stall_enter(void);
/* False when `fd` has been made to block. */
bool stall_leave(int fd);
