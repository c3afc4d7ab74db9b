#include "backend/base/strv.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void strv_free(struct strv *list)
{
    for (size_t i = 0; i < list->len; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strv){0};
}

void strv_take(struct strv *list, char *item)
{
    /* The capacity is implied: it doubles whenever the length reaches a power of two. */
    if ((list->len & (list->len - 1)) == 0)
        list->items = xrealloc(list->items, list->len * 2 + 2, sizeof *list->items);
    list->items[list->len++] = item;
    list->items[list->len] = NULL;
}

void strv_add(struct strv *list, const char *item)
{
    strv_take(list, xstrdup(item));
}

void strv_addf(struct strv *list, const char *format, ...)
{
    char *item;
    va_list args;
    va_start(args, format);
    if (vasprintf(&item, format, args) < 0)
        abort();
    va_end(args);
    strv_take(list, item);
}

void strv_extend(struct strv *list, const char *const *items)
{
    for (; items && *items; items++)
        strv_add(list, *items);
}

void strv_append(struct strv *list, const struct strv *more)
{
    strv_extend(list, (const char *const *)more->items);
}

void strv_remove(struct strv *list, const char *item)
{
    for (size_t i = 0; i < list->len; i++) {
        if (strcmp(list->items[i], item) != 0)
            continue;
        free(list->items[i]);
        memmove(&list->items[i], &list->items[i + 1], (list->len-- - i) * sizeof *list->items);
        return;
    }
}

static int compare_items(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strv_sort(struct strv *list)
{
    if (list->len > 0)
        qsort(list->items, list->len, sizeof *list->items, compare_items);
}

bool strv_has(const struct strv *list, const char *item)
{
    for (size_t i = 0; i < list->len; i++)
        if (strcmp(list->items[i], item) == 0)
            return true;
    return false;
}

static char **find_variable(const struct strv *env, const char *name, size_t len)
{
    for (size_t i = 0; i < env->len; i++)
        if (strncmp(env->items[i], name, len) == 0 && env->items[i][len] == '=')
            return &env->items[i];
    return NULL;
}

const char *strv_getenv(const struct strv *env, const char *name)
{
    char **slot = find_variable(env, name, strlen(name));
    return slot ? *slot + strlen(name) + 1 : NULL;
}

void strv_putenv(struct strv *env, const char *assignment)
{
    char **slot = find_variable(env, assignment, strcspn(assignment, "="));
    char *copy = xstrdup(assignment);
    if (slot) {
        free(*slot);
        *slot = copy;
    } else {
        strv_take(env, copy);
    }
}

void strv_setenv(struct strv *env, const char *name, const char *value)
{
    AUTO_FREE char *assignment = xasprintf("%s=%s", name, value);
    strv_putenv(env, assignment);
}

bool strv_env_matches(const char *assignment, const char *const *patterns)
{
    AUTO_FREE char *name = xstrndup(assignment, strcspn(assignment, "="));
    for (; patterns && *patterns; patterns++)
        if (fnmatch(*patterns, name, 0) == 0)
            return true;
    return false;
}

void strv_quote(const struct strv *list, struct buf *out)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    for (size_t i = 0; i < list->len; i++) {
        const char *item = list->items[i];
        if (i > 0)
            buf_u8(out, ' ');
        if (*item && !item[strspn(item, plain)]) {
            buf_puts(out, item);
            continue;
        }
        buf_u8(out, '\'');
        for (; *item; item++) {
            if (*item == '\'')
                buf_puts(out, "'\\'");
            buf_u8(out, *item);
        }
        buf_u8(out, '\'');
    }
}
