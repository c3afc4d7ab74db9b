/* The review of a session's own checkout: what it holds, shared with what draws it. */
#pragma once

#include "tui/cockpit/patch.h"
#include "tui/dialogs/dialog.h"
#include "tui/dialogs/field.h"

enum review_step {
    REVIEW_READING,
    REVIEW_COMMENT,
    REVIEW_TARGET,
    REVIEW_CONFLICT,
    REVIEW_DISCARD,
    REVIEW_FORCE,
    REVIEW_BUSY
};

struct review {
    struct dialog dialog;
    struct host *host;
    char *name, *label, *title; /* as its host knows it, and as the user does */
    struct patch patch;
    int line, top, left;           /* the chosen line, and what is scrolled out */
    int rows, list_cols, list_top; /* as last drawn */
    enum review_step step;
    struct field entry, target;
    bool squash, loaded, cut;
    char *message; /* clean; or NULL */
    enum role message_role;
    struct child *child;
    struct buf incoming;
};

void dialog_open_review(struct cockpit *cockpit, const struct entry *entry);
/* The same, at the question whether to discard it. */
void dialog_open_discard(struct cockpit *cockpit, const struct entry *entry);

void review_draw(struct dialog *dialog, struct dialog_body body);
