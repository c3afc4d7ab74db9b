/* A session's open questions to the user, which the inbox and "abx-tui answer" settle. */
#pragma once

#include "backend/base/js.h"

struct session;

/* With the answers that each takes. */
enum inquiry_kind {
    INQUIRY_HOST,    /* once, session, always, deny */
    INQUIRY_DATA,    /* redact, send, block */
    INQUIRY_COMMAND, /* once, deny */
    INQUIRY_PRESETS, /* suggested, all, none */
    INQUIRY_TAG,     /* sign, deny */
    INQUIRY_CHANGE,  /* apply, discard */
    INQUIRY_SECRET,  /* send, always, block */
    INQUIRY_KINDS
};

struct inquiry {
    struct inquiry *next;
    enum inquiry_kind kind;
    uint32_t key;           /* the asker's own number for it */
    char *subject, *detail; /* the host or the command line, and optionally more */
    bool waiting;           /* something is held until the answer, so the session is blocked */
    int64_t asked;          /* milliseconds since 1970; 0 for now */
    /* `answer` is one of its kind's. On success the question is dropped. */
    bool (*settle)(struct session *session, const struct inquiry *inquiry, const char *answer,
                   struct err *err);
    char *line; /* all of it in a few words; if NULL, it is made from the kind and the subject */
};

/* Adds a copy with cleaned texts, or updates the one of that kind and key. The asker bounds them.
 */
void inquiry_put(struct session *session, const struct inquiry *inquiry);
void inquiry_drop(struct session *session, enum inquiry_kind kind, uint32_t key);
void inquiries_drop_all(struct session *session);
/* All but those about held changes, which outlast its processes. */
void inquiries_drop_waiting(struct session *session);
/* The oldest that holds something up, or NULL. */
const struct inquiry *inquiry_blocking(const struct session *session);

/* Without an id (0) or a subject (NULL), there must be only one that takes this answer. */
bool inquiry_answer(struct session *session, int64_t id, const char *subject, const char *answer,
                    struct err *err);
/* As "list --json" shows them. */
json_object *inquiries_describe(const struct session *session);
