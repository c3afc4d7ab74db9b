/* The setting history_on_disk, which is followed while there is a history to keep. */
#pragma once

#include "backend/server/server.h"

enum retention {
    RETENTION_UNKNOWN, /* the settings have an error, so nothing is written and nothing removed */
    RETENTION_ON,
    RETENTION_OFF
};

/* In pairs. Joining reads the setting anew, and may itself call `changed`. */
void retention_join(struct server *server, void (*changed)(struct server *server));
void retention_leave(void);
enum retention retention_now(void);
