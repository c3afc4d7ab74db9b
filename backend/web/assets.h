/* The page's files, and xterm.js, from disk. */
#pragma once

#include "backend/web/peer.h"

/* Only a name that is in the table is ever opened. */
void assets_serve(struct peer *peer, const char *path, int status);
/* Fails, with the remedy, unless xterm.js is there. */
bool assets_check_terminal(const struct paths *paths, struct err *err);
