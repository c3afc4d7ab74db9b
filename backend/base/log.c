#include "backend/base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "backend/base/text.h"

enum {
    LOG_MAX = 1 << 20
};

void log_line(const char *format, ...)
{
    char text[2048], date[32];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    struct tm parts;
    time_t now = time(NULL);
    strftime(date, sizeof date, "%FT%TZ", gmtime_r(&now, &parts));
    if (lseek(STDERR_FILENO, 0, SEEK_CUR) > LOG_MAX && ftruncate(STDERR_FILENO, 0) < 0)
        return;
    AUTO_FREE char *clean = text_cleaned(text);
    fprintf(stderr, "%s %s\n", date, clean);
}
