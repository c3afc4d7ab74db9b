/* The frame that every dialog shares. One is open at a time, above panes that keep updating. */
#pragma once

#include "tui/cockpit/cockpit.h"
#include "tui/cockpit/keys.h"
#include "tui/views/draw.h"

struct dialog;

/* The inside of the frame, in the coordinates of the pen's window. */
struct dialog_body {
    struct pen pen;
    int rows;
};

struct dialog_type {
    int cols; /* the width that it would like, inside the frame */
    int (*rows)(const struct dialog *dialog, int cols);
    void (*draw)(struct dialog *dialog, struct dialog_body body);
    /* Never gets Esc, which closes. These three may close the dialog. */
    void (*key)(struct dialog *dialog, const struct vt_key *key);
    void (*paste)(struct dialog *dialog, const char *text, size_t len); /* optional */
    void (*click)(struct dialog *dialog, int x, int y);                 /* optional */
    void (*release)(struct dialog *dialog);                             /* optional */
    const char *(*footer)(const struct dialog *dialog); /* optional: for one that changes */
    bool (*back)(struct dialog *dialog);                /* optional: whether it has taken an Esc */
};

/* Each kind of dialog is allocated with this as its first member. */
struct dialog {
    const struct dialog_type *type;
    struct cockpit *cockpit;
    const char *title, *footer;
    struct rect area, inside; /* on the screen, as last drawn */
    struct vt_cursor cursor;
};

/* Closes the one that is open, and gives `size` zeroed bytes. */
void *dialog_open(struct cockpit *cockpit, const struct dialog_type *type, size_t size,
                  const char *title, const char *footer);
/* Frees it. There need be none. */
void dialog_close(struct cockpit *cockpit);
void dialog_draw(struct cockpit *cockpit, struct pen pen);
void dialog_key(struct cockpit *cockpit, const struct vt_key *key);
void dialog_paste(struct cockpit *cockpit, const char *text, size_t len);
void dialog_mouse(struct cockpit *cockpit, const struct vt_mouse *mouse);

/* For `draw`: shows the cursor at this place in the window. */
void dialog_put_cursor(struct dialog *dialog, int x, int y);

enum settings_page {
    SETTINGS_GENERAL,
    SETTINGS_MOUNTS,
    SETTINGS_LIMITS,
    SETTINGS_RULES,
    SETTINGS_NETWORK,
    SETTINGS_PAGES
};

void dialog_open_help(struct cockpit *cockpit);
void dialog_open_hosts(struct cockpit *cockpit);
void dialog_open_inbox(struct cockpit *cockpit);
void dialog_open_launch(struct cockpit *cockpit, enum opening where);
void dialog_open_message(struct cockpit *cockpit, const char *title, const char *text);
void dialog_open_palette(struct cockpit *cockpit);
void dialog_open_rename(struct cockpit *cockpit, const struct entry *entry);
void dialog_open_restart(struct cockpit *cockpit, const struct entry *entry);
/* The same, for a resume that the user has asked for, and that needs an answer first. */
void dialog_open_resume_question(struct cockpit *cockpit, const struct entry *entry);
void dialog_open_search(struct cockpit *cockpit);
void dialog_open_sessions(struct cockpit *cockpit, enum opening where);
void dialog_open_settings(struct cockpit *cockpit, const struct entry *entry,
                          enum settings_page page);
void dialog_open_stop(struct cockpit *cockpit, const struct entry *entry);
void dialog_open_themes(struct cockpit *cockpit);
