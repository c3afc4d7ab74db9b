/* How the session form looks. form.c is what it does. */
#pragma once

#include "tui/dialogs/traffic.h"

enum form_step {
    STEP_LOADING,
    STEP_PAGES,
    /* These show `text` in place of the pages, and the last two a field under it. */
    STEP_QUESTION,
    STEP_RESTART,
    STEP_SAVE,
    STEP_KEY,
};

struct form {
    struct dialog dialog;
    struct draft draft;
    struct traffic traffic;
    enum settings_page page;
    enum opening where;
    char name[SPEC_NAME_MAX + 1];
    bool restart_wanted;
    struct buf early_keys; /* typed while it was loading */

    enum form_step step;
    char *text;
    bool text_fits;
    struct field entry;
    struct question question;
    struct strv missing_keys;
    size_t keys_asked;
};

enum settings_page form_first_page(const struct form *form);
/* For a session that exists, the Network page is live, and no sheet. */
bool form_shows_traffic(const struct form *form);
const char *form_footer(const struct dialog *dialog);
int form_rows(const struct dialog *dialog, int cols);
void form_draw(struct dialog *dialog, struct dialog_body body);
void form_click(struct dialog *dialog, int x, int y);
