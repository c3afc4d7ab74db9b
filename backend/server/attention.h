/* Follows a session's state over time: when to look, what has been seen, and since when. */
#pragma once

#include "backend/status/judge.h"

struct session;

struct attention {
    json_object *section; /* of the agent's file */
    struct status_rules rules;
    struct timer *timer;
    struct judgement verdict;
    char *report; /* as last judged */
    char *notification;
    uint64_t screen_hash; /* when that came; it counts until the screen changes */
    bool resized; /* while blocked, and nobody has typed since: its question may be cut off */
    bool calming; /* the rules have once found it no longer at work */
    bool unseen;  /* it has finished, or called, since it was last looked at */
    char call[VERDICT_TEXT_MAX + 1]; /* what it called, if that is why */
    const char *pinned;              /* it counts as blocked for this reason, whatever it shows */
    int64_t since;                   /* when its state last changed, and to what */
    enum state noted;
};

void attention_init(struct session *session);
void attention_free(struct attention *attention);
/* Replaces the rules, and forgets all that went before. `section` may be NULL. */
bool attention_set_rules(struct session *session, json_object *section, struct err *err);

/* Takes up the state of a restored pane, which is no news. */
void attention_restore(struct session *session, bool unseen);
/* Keeps the state in its record until its pane is up to date, so that none is announced twice. */
void attention_assume(struct session *session, enum state state);
/* Takes up the state that the last server noted, before the pane replays what came after. */
void attention_recall(struct session *session);
/* Judges the pane as it is, with no wait for it to settle. */
void attention_look_now(struct session *session);
/* Has the user look at it, for a reason of ours: until they have, or until its next start. */
void attention_report(struct session *session, const char *text);
void attention_pin(struct session *session, const char *constant);

void attention_pane_changed(struct session *session);
/* A notification, or the bell. */
void attention_called(struct session *session, const char *text);
void attention_resized(struct session *session);
void attention_typed(struct session *session);
void attention_seen(struct session *session);

/* Of a running session. */
enum state attention_state(const struct attention *attention);
const char *attention_detail(const struct attention *attention);
json_object *attention_explain(const struct session *session);
