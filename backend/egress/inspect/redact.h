/* Replaces what a finder finds with placeholders, and keeps every other byte. */
#pragma once

#include "backend/egress/inspect/finder.h"

enum redact_form {
    REDACT_TEXT, /* JSON is recognised, and stays valid */
    REDACT_URL,
    REDACT_FORM,
};

struct redaction {
    struct finder *finder;
    enum redact_form form;
    /*
     * Appends the placeholder for `value`, which is the secret as the model would have read it.
     * Without this function a placeholder names only the kind.
     */
    void (*replace)(void *context, const struct hit *hit, const struct buf *value, struct buf *out);
    void *context;
};

/* Appends the redacted text, or nothing when there is no secret. False if the finder gave up. */
bool redact(const struct redaction *how, const char *text, size_t len, struct buf *out);
/* The form of a body with this Content-Type, which may be NULL. */
enum redact_form redact_form_of(const char *type);
/* Whether there is no control byte that text would not have. */
bool redact_is_text(const char *bytes, size_t len);
