/* The user's preferences and theme, loaded again whenever their files change. */
#pragma once

#include "tui/cockpit/cockpit.h"

/* Only tells whether they are sound. */
bool settings_check(const struct paths *paths, struct err *err);
/* With a broken file, the last good settings stay and the error shows until it is mended. */
void settings_load(struct cockpit *cockpit);
struct settings_watch *settings_watch_start(struct cockpit *cockpit);
void settings_watch_stop(struct settings_watch *watch);
