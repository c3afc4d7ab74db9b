/* What block rules have denied in a session, kept in its folder until it is stopped. */
#pragma once

#include "backend/base/js.h"

struct session;

enum {
    DENIAL_LOG_MAX = 200 /* that can be read back */
};

void denial_log_add(const struct session *session, const char *rule, const char *command_line);
/* An array of {time_ms, rule, command, tries}, oldest first. */
json_object *denial_log_read(const struct session *session);
