#pragma once

#include "tui/cockpit/cockpit.h"

/* Offers the sessions that a reboot or a logout has ended, on every host. */
void dialog_open_resume(struct cockpit *cockpit);
