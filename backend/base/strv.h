/* A growable list of owned strings, usable as argv or as an environment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "vt/buf.h"

/* All zeros is empty. Once it has an item, a NULL follows the last. */
struct strv {
    char **items;
    size_t len;
};
#define AUTO_STRV CLEANUP(strv_free)

void strv_free(struct strv *list);
void strv_take(struct strv *list, char *item);
void strv_add(struct strv *list, const char *item);
void strv_addf(struct strv *list, const char *format, ...) PRINTF(2, 3);
/* `items` ends with NULL, or is NULL. */
void strv_extend(struct strv *list, const char *const *items);
#define strv_add_all(list, ...) strv_extend(list, (const char *const[]){__VA_ARGS__, NULL})
void strv_append(struct strv *list, const struct strv *more);
/* The first that equals `item`, if there is one. */
void strv_remove(struct strv *list, const char *item);
void strv_sort(struct strv *list);
bool strv_has(const struct strv *list, const char *item);

/* For lists of NAME=VALUE. */
const char *strv_getenv(const struct strv *env, const char *name);
void strv_putenv(struct strv *env, const char *assignment);
void strv_setenv(struct strv *env, const char *name, const char *value);
/* Whether the NAME of `assignment` matches one of the shell patterns, which end with NULL. */
bool strv_env_matches(const char *assignment, const char *const *patterns);

/* Appends the items as one line that a POSIX shell would split back into them. */
void strv_quote(const struct strv *list, struct buf *out);
