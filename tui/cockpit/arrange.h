/* Changing which sessions are on show and where, and telling the server. */
#pragma once

#include "tui/cockpit/cockpit.h"

/* Works out the tiles from the view. A pane that is already on show keeps its picture. */
void arrange_tiles(struct cockpit *cockpit);
/* The same, and tells the server a little later, so that a drag is one resize. */
void arrange_soon(struct cockpit *cockpit);
/* The same, and tells the server now, which resizes the panes. Call it after changing the view. */
void arrange(struct cockpit *cockpit);
/* Tells the server which pane has the keyboard, if that has changed. */
void arrange_focus(struct cockpit *cockpit);

/* Gives it the focus. OPEN_HERE goes to the tab that has it; the others take it from there. */
void arrange_open(struct cockpit *cockpit, uint64_t session, enum opening where);
/* The same with OPEN_HERE, for a click. */
void arrange_visit(struct cockpit *cockpit, const struct entry *entry);
void arrange_close(struct cockpit *cockpit, uint64_t session);
void arrange_show_tab(struct cockpit *cockpit, int index);
void arrange_toggle_grid(struct cockpit *cockpit);
/* Drops the sessions of `host`, or of any, that are gone, and fills an empty view if it can. */
void arrange_follow_roster(struct cockpit *cockpit, const struct host *host);
/* Shows just these, in a tab of their own. */
void arrange_side_by_side(struct cockpit *cockpit, const uint64_t *sessions, size_t count);

/* The size that a session would get there, as COLSxROWS. The caller frees it. */
char *arrange_size_of(const struct cockpit *cockpit, enum opening where);
/* Whether the focused pane is large enough to split that way. */
bool arrange_has_room(const struct cockpit *cockpit, enum opening where);
