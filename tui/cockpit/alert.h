/* Getting the user's attention: the status bar, the bell, the desktop and the window's title. */
#pragma once

#include "tui/cockpit/cockpit.h"

/* For the server's "state" event. */
void alert_state_changed(struct host *host, json_object *event);
/* Keeps the title, and the clock for the sessions' ages, in step with the roster. */
void alert_follow_roster(struct cockpit *cockpit);
void alert_tick(void *context);
