#include "backend/egress/inspect/examples.h"

#include <string.h>
#include <strings.h>

#include "backend/egress/inspect/finder.h"

enum {
    KEY_LINE_MIN = 40
};

/* Long enough that a random key holds one less than once in a million. */
static const char *const marks[] = {"example",  "xxxxxx",     "placeholder", "redacted", "-your-",
                                    "_your_",   "goes-here",  "goes_here",   "key-here", "key_here",
                                    "changeme", "replace-me", "replace_me"};

/* A person's password may hold any word, so only these count there. */
static const char *const password_marks[] = {"xxxxxx",    "your-password", "your_password",
                                             "goes-here", "goes_here",     "redacted"};

/* From the OAuth specifications, which libraries quote. */
static const char *const published[] = {"2YotnFZFEjr1zCsicMWpAA", "tGzv3JOkF0XG5Qx2TlKWIA",
                                        "czZCaGRSa3F0MzpnWDFmQmF0M2JW", "ad180jjd733klru7"};

static bool holds_any(const char *text, size_t len, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t size = strlen(words[i]);
        for (size_t at = 0; at + size <= len; at++)
            if (strncasecmp(text + at, words[i], size) == 0)
                return true;
    }
    return false;
}

/* Dots where its lines would be. */
static bool is_elided_key(const char *text, size_t len)
{
    for (size_t at = 0, run; at < len; at += run + 1)
        if ((run = finder_base64_run(text + at, len - at)) >= KEY_LINE_MIN)
            return false;
    return memmem(text, len, "...", 3) != NULL;
}

bool examples_match(const struct shape *shape, const char *text, size_t len)
{
    if (strcmp(shape->kind, "private-key") == 0)
        return is_elided_key(text, len);
    for (size_t i = 0; i < COUNT(published); i++)
        if (strlen(published[i]) == len && memcmp(published[i], text, len) == 0)
            return true;
    if (shape->guessable)
        return holds_any(text, len, password_marks, COUNT(password_marks));
    return holds_any(text, len, marks, COUNT(marks)) ||
           (len > 5 && (strncasecmp(text, "your-", 5) == 0 || strncasecmp(text, "your_", 5) == 0));
}
