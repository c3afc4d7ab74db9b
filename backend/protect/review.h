/* Held changes as the user is asked about them: each with its diff, to apply or to discard. */
#pragma once

#include "backend/protect/held.h"

enum {
    REVIEW_FILES_APART = 8 /* in one protected folder; more than that are one question */
};

struct review_item {
    char *subject; /* the path from the first project, and for a setting also its name */
    char *path;    /* of the file, or of the folder that has them all */
    char *digest;  /* of exactly what is asked about */
    struct strv files, digests;
    char *section, *settings_diff; /* for a config file */
    bool on_host;                  /* it could not be held back, so the host has it already */
};

struct review {
    struct review_item *items;
    size_t count;
};
#define AUTO_REVIEW CLEANUP(review_free)

void review_list(const struct held *held, struct review *review);
void review_free(struct review *review);
/* Appends clean lines of text, and stops soon after `max` bytes. */
void review_diff(const struct held *held, const struct review_item *item, size_t max,
                 struct buf *out);
/* It fails, with nothing changed, if the files are no longer as they were listed. */
bool review_resolve(struct held *held, const struct review_item *item, bool apply, struct err *err);
