/* What "server restart" needs of "resume". */
#pragma once

#include "tui/cli/command.h"

/* Waits for every handover (backend/server/handover.h), and resumes the sessions that it ended. */
bool restart_after_upgrade(struct cli *cli, struct err *err);
