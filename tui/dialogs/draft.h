/* What the session form holds: its pages, and the wish that they come to. It draws nothing. */
#pragma once

#include "backend/config/order.h"
#include "tui/dialogs/dialog.h"
#include "tui/dialogs/sheet.h"

struct draft {
    const struct cockpit *cockpit;
    struct sheet sheets[SETTINGS_PAGES];
    json_object *earlier; /* the "inspect" reply of the session that it edits; NULL for a new one */
    struct wish answers;  /* what was confirmed for the launch that is under way */
    struct strv recents;
    struct plan preview; /* as last checked */
    struct err problem;  /* its text is empty when there is none */
};

void draft_init(struct draft *draft, const struct cockpit *cockpit, json_object *earlier);
void draft_free(struct draft *draft);

/* Plans it as the command line would. The wish borrows from the draft. */
bool draft_plan(struct draft *draft, struct wish *wish, struct plan *plan);
/* Renews the preview and the problem. */
void draft_check(struct draft *draft);
void draft_next_recent(struct draft *draft);

/* For a session that exists: what has changed that only a new container can have; or NULL. */
const char *draft_needs_restart(struct draft *draft);
/* Appends to an array the requests that apply the rest while it runs. */
void draft_live_requests(struct draft *draft, json_object *requests);
/* Writes the mounts, limits and rules to that profile, or with "" to the project file. Gives the
 * file's path, which the caller frees, or NULL. */
char *draft_save(struct draft *draft, const char *profile, struct err *err);
