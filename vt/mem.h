/* Allocation that cannot fail, and scope cleanup. Every size is bounded before it gets here. */
#pragma once

#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(mem_free_at)

/* These abort when memory runs out. */
void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t len) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));
/* NULL gives NULL. */
char *xstrdup(const char *text);

/* Leaves NULL there. */
void mem_free_at(void *pointer_to_pointer);

static inline int imin(int a, int b)
{
    return a < b ? a : b;
}

static inline int imax(int a, int b)
{
    return a > b ? a : b;
}

static inline int iclamp(int value, int low, int high)
{
    return imax(low, imin(value, high));
}

static inline size_t zmin(size_t a, size_t b)
{
    return a < b ? a : b;
}
