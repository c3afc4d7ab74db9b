/*
 * abx-init shares each pty's open file with us, so it could clear O_NONBLOCK and leave the loop
 * waiting in a read. It could also send a socket whose last close lingers, or one that holds such.
 * A signal interrupts any call that is made between these two and lasts.
 */
#pragma once

#include <stdbool.h>

void stall_enter(void);
/* False when `fd` has been made to block. */
bool stall_leave(int fd);
/* As fd_close, for a descriptor from abx-init. */
void stall_close(int *fd);
