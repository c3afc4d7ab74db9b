/* Telling a process why its call fails. */
#pragma once

#include "backend/init/filter.h"

/* "blocked by ...", for a rule or for "". The caller frees it. */
char *tell_reason(const char *rule, bool too_long);
/* Writes to its standard error if that is a pty, pipe, Unix socket or file with room. */
void tell_caller(int listener, const struct held *held, const char *reason);
/* Writes a whole sentence likewise. */
void tell_process(pid_t thread, const char *text);
/* For a caller that did not wait: writes likewise, if any process still has this as its own. */
void tell_holder(uint64_t inode, mode_t mode, const char *reason);
