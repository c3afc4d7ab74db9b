/* Telling the caller of a held exec why it fails. */
#pragma once

#include "backend/init/filter.h"

/* Writes to its standard error if that is a pty, pipe, Unix socket or file with room. */
void tell_caller(int listener, const struct held *held, const char *line);
