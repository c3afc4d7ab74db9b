/* The Network page of a running session: its hosts as they are reached, and edits of the rules. */
#pragma once

#include "tui/dialogs/draft.h"

/* All zeros is closed. */
struct traffic {
    struct dialog *dialog;
    struct draft *draft; /* its copy of the wish is kept up to date */
    struct timer *timer;
    json_object *reply; /* the latest */
    char *error;
    bool lost;    /* the error is that of the link, and goes when that is back */
    char *chosen; /* a row's name */
    int top;
    const struct traffic_prompt *prompt; /* while a host or a port is being typed */
    struct field entry;
};

/* Starts following the draft's session, unless it already does. */
void traffic_open(struct traffic *self, struct dialog *dialog, struct draft *draft);
void traffic_close(struct traffic *self);
/* Whether the key was the page's own. */
bool traffic_key(struct traffic *self, const struct vt_key *key);
void traffic_paste(struct traffic *self, const char *text, size_t len);
void traffic_click(struct traffic *self, int y);
void traffic_draw(struct traffic *self, struct pen pen, int rows);
const char *traffic_footer(const struct traffic *self);
