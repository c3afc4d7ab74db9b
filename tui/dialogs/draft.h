/*
 * What the session form holds: its pages, and the wish that they come to. It draws nothing, and
 * learns of files and folders only from the session's host: backend/config/counsel.h.
 */
#pragma once

#include "tui/cockpit/hosts.h"
#include "tui/dialogs/dialog.h"
#include "tui/dialogs/sheet.h"

#define DRAFT_NO_PROFILE "(none)"

/* The cells of a row of the Mounts page. */
enum {
    MOUNT_FOLDER,
    MOUNT_NAME,
    MOUNT_MODE
};

struct draft {
    struct cockpit *cockpit;
    struct host *host;
    struct sheet sheets[SETTINGS_PAGES];
    enum settings_page page; /* the one on show */
    json_object *earlier; /* the "inspect" reply of the session that it edits; NULL for a new one */
    uint64_t session;     /* that session */
    json_object *opening, *preview; /* the host's answers; NULL until they have come */
    char *problem;                  /* with the preview, or NULL */
    char *remark;                   /* why the last launch failed; it stays until the next edit */

    /* A far host is asked one thing at a time, and then about whatever has changed meanwhile. */
    bool asking, outdated;
    char *completing; /* the folder's text in the question that is out */
    struct timer *retry;
    /* Called when the host has answered or cannot, perhaps from inside draft_check. It may free the
     * draft. */
    void (*checked)(void *context, bool answered);
    void *context;
};

/* The pages for that session, with its "inspect" reply; or with 0 and NULL, for a new one. */
void draft_init(struct draft *draft, struct cockpit *cockpit, uint64_t session,
                json_object *earlier);
void draft_free(struct draft *draft);

/* Renews the preview and the problem: at once on this machine, and else when the host answers. */
void draft_check(struct draft *draft);
/* The same, after the user has changed something. */
void draft_edited(struct draft *draft);
/* Whether the preview is of what the pages hold. */
bool draft_is_checked(const struct draft *draft);
bool draft_name_is_taken(const struct draft *draft);
void draft_remark(struct draft *draft, const char *text);
void draft_next_recent(struct draft *draft);
/* Moves a new session to that folder of that host, in a sandbox. Check it afterwards. */
void draft_place(struct draft *draft, struct host *host, const char *folder);

/* A request of that kind about what the pages hold. */
json_object *draft_request(struct draft *draft, const char *ask);
/* Takes over `request`, which must not be one to forward. This machine answers at once. */
void draft_ask(struct draft *draft, json_object *request, link_answer *answer, void *context);
/* Appends the forwards, as typed, that have to be brought from a far host to this machine. */
void draft_tunnels(struct draft *draft, struct strv *forwards);

/* For a session that exists: what has changed that only a new container can have; or NULL. */
const char *draft_needs_restart(struct draft *draft);
/* Appends to an array the requests that apply the rest while it runs. */
void draft_live_requests(struct draft *draft, json_object *requests);
