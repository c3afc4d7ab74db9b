/* What secrets and personal data look like: one table, which docs/audit.md lists. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    SHAPE_ANCHOR_MIN = 3
};

struct shape {
    const char *kind;
    /* Words, apart by spaces, in any case: the pattern is only tried where one of them starts. */
    const char *anchors;
    const char *pattern; /* PCRE2; the secret is what it matches, from \K on */
    bool (*check)(const char *text, size_t len); /* optional */
    bool faint;     /* its start is common, so it must begin a word that is not inside base64 */
    bool guessable; /* chosen by a person, so it need not look random */
};

/* Each ends with a row that has no kind. Personal data has no anchors. */
extern const struct shape shapes_secret[], shapes_personal[];
