/*
 * A session's screen and history on disk, for after a reboot. Once abx-init has gone, a copy in
 * /dev/shm stands in for as long as the disk does not have it. An archive goes with its pane.
 */
#pragma once

#include "backend/server/session.h"

/* From here on the file follows the pane. It does nothing the second time. */
void archive_open(const struct session *session);
/* Opens it, and puts what an earlier server saved into the pane. */
void archive_load(struct session *session);
/* Makes the pane safe from a crash now, and sends it to the disk. Fails while the disk does. */
bool archive_save(const struct session *session, struct err *err);
/* Before its folder is removed. */
void archive_discard(const struct session *session);
