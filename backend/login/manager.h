/* The user's systemd, as far as files tell. Nothing here waits. */
#pragma once

#include "backend/base/strv.h"

/* Whether systemd runs this machine. */
bool manager_exists(void);
/* Whether it can be asked for a unit: root's is the system's, and a user's needs their bus. */
bool manager_is_reachable(void);
/* Appends one of its programs, such as systemctl, and the option that picks it. Never by $PATH. */
void manager_command(const char *program, struct strv *argv);
/* Points `env`, or with NULL our own environment, at it and at nothing of one login. */
void manager_environment(struct strv *env);
/* Changes each time that the user's has been started anew; 0 when there is none. */
long long manager_generation(void);
/* The command that keeps it running after the last logout, or NULL where none is needed. */
const char *manager_linger_remedy(void);
/* False for a user who knows, and has asked for silence. */
bool manager_may_warn(void);

#define MANAGER_LINGER_WARNING "lingering is off, so sessions can end when you log out"
