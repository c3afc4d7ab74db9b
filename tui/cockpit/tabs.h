/* The view as data: tabs of split panes, and the form in which the server keeps it. */
#pragma once

#include "tui/cockpit/cockpit.h"

/* The index of the tab that has the session, or -1. */
int tabs_find(const struct cockpit *cockpit, uint64_t session);
/* Takes the session out of its tab, and drops a tab that is left empty. */
void tabs_remove(struct cockpit *cockpit, uint64_t session);
/* Adds a tab for `tree` and selects it. With no room for one, it replaces the selected tab. */
void tabs_add(struct cockpit *cockpit, struct tree *tree, uint64_t focus);
void tabs_select(struct cockpit *cockpit, int index);
/* Removes the sessions of `host`, or of any, that the roster lacks. Says whether there were any. */
bool tabs_prune(struct cockpit *cockpit, const struct host *host);
/* Leaves one empty tab. */
void tabs_clear(struct cockpit *cockpit);

json_object *tabs_to_json(const struct cockpit *cockpit);
/* Any value may be given. */
void tabs_from_json(struct cockpit *cockpit, json_object *layout);
