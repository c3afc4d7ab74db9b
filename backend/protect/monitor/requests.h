/* What the monitor does for the filter, which can run no program and make no mount. */
#pragma once

#include "backend/protect/monitor/monitor.h"

/* Gives the errno for the sandbox's call. */
int requests_answer(struct monitor *monitor, const struct message *message);
/* Brings a config file and its copy in step. */
void requests_sync_settings(struct monitor *monitor, const char *path);
