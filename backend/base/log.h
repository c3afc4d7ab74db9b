#pragma once

#include "vt/mem.h"

/* One dated, cleaned line on standard error, which for the server is its log file. */
void log_line(const char *format, ...) PRINTF(1, 2);
