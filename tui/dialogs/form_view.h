/* How the session form looks. form.c is what it does. */
#pragma once

#include "backend/config/question.h"
#include "tui/dialogs/traffic.h"

enum form_step {
    STEP_LOADING,
    STEP_PAGES,
    /* These show `text` in place of the pages, and the last two a field under it. */
    STEP_WAITING, /* for a far host */
    STEP_QUESTION,
    STEP_RESTART,
    STEP_SAVE,
    STEP_KEY,
};

struct form {
    struct dialog dialog;
    struct draft draft;
    struct traffic traffic;
    enum opening where;
    char *name;
    uint64_t session;
    enum settings_page first_shown;
    bool restart_wanted, restart_agreed;
    bool submits;          /* once the host has checked what was typed */
    struct buf early_keys; /* typed while it was loading */

    enum form_step step;
    char *text;
    bool text_fits;
    struct field entry;
    json_object *question;
    json_object *settled, *keys; /* the answers so far, for the launch that is under way */
    struct strv missing_keys;
    size_t keys_asked;
    struct offer *offers; /* hosts that are asked to take a session that needs a sandbox */
    size_t offer_count, offers_open;
    char *placed_from; /* the folder whose policy required it, and holds on that host too */
};

enum settings_page form_first_page(const struct form *form);
/* Of the question that is being asked; none, unless the host has named a kind that we know. */
enum question_kind form_question_kind(json_object *question);
/* For a session that exists, the Network page is live, and no sheet. */
bool form_shows_traffic(const struct form *form);
const char *form_footer(const struct dialog *dialog);
int form_rows(const struct dialog *dialog, int cols);
void form_draw(struct dialog *dialog, struct dialog_body body);
void form_click(struct dialog *dialog, int x, int y);
