/* What the cockpit says about logouts and reboots. */
#pragma once

#include "tui/cockpit/hosts.h"

/* Once the view is open. */
void login_greet(struct cockpit *cockpit);
/* After each list of a host's sessions. */
void login_follow(struct host *host);
/* What to print when the user detaches, who may well log out next. */
const char *login_farewell(const struct cockpit *cockpit);
