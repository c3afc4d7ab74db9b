/* From a run's log to HAR 1.2, one flow in memory at a time. */
#pragma once

#include "backend/base/err.h"

/* Reads the log in the run's folder, passing over damaged lines, and puts the HAR beside it. */
bool har_write(int folder, struct err *err);
