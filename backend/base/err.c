#include "backend/base/err.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static PRINTF(3, 0) void set(struct err *err, const char *cause, const char *format, va_list args)
{
    /* The arguments may point into err->text. */
    char text[sizeof err->text];
    vsnprintf(text, sizeof text, format, args);
    size_t len = strlen(text);
    if (*cause)
        snprintf(text + len, sizeof text - len, ": %s", cause);
    memcpy(err->text, text, strlen(text) + 1);
}

#define SET(cause)                     \
    do {                               \
        va_list args;                  \
        va_start(args, format);        \
        set(err, cause, format, args); \
        va_end(args);                  \
    } while (0)

bool fail(struct err *err, const char *format, ...)
{
    SET("");
    err->usage = false;
    return false;
}

bool fail_usage(struct err *err, const char *format, ...)
{
    SET("");
    err->usage = true;
    return false;
}

static const char *remedy(int code)
{
    if (code == ENOSPC || code == EDQUOT)
        return "; free some space there";
    return code == EMFILE || code == ENFILE ? "; see \"ulimit -n\"" : "";
}

bool fail_errno(struct err *err, const char *format, ...)
{
    int code = errno;
    char cause[128];
    snprintf(cause, sizeof cause, "%s%s", strerror(code), remedy(code));
    SET(cause);
    err->usage = false;
    errno = code;
    return false;
}

bool fail_wrap(struct err *err, const char *format, ...)
{
    SET(err->text);
    return false;
}
