/*
 * Preloaded into a server, this gives two of its libraries a bug, as the tests of faults need one.
 * Looking up U+2620 crashes, and looking up U+231B never returns. On request, unpacking crashes,
 * and packing is slow while a file exists.
 */
#include <dlfcn.h>
#include <lz4.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>
#include <utf8proc.h>

/* The server's watchdog, if it has one, runs fast, since a busy machine has little CPU to spare. */
static void hang(void)
{
    static volatile unsigned turns;
    struct itimerval timer;
    if (getitimer(ITIMER_VIRTUAL, &timer) == 0 && timer.it_interval.tv_sec > 0)
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){{.tv_usec = 20000}, {.tv_usec = 20000}},
                  NULL);
    for (;;)
        turns++;
}

const utf8proc_property_t *utf8proc_get_property(utf8proc_int32_t codepoint)
{
    static const utf8proc_property_t *(*real)(utf8proc_int32_t);
    static volatile int *volatile nowhere;
    if (codepoint == 0x2620)
        *nowhere = 1; // NOLINT(clang-analyzer-core.NullDereference)
    if (codepoint == 0x231b)
        hang();
    if (!real)
        real = dlsym(RTLD_NEXT, "utf8proc_get_property");
    return real(codepoint);
}

int LZ4_compress_default(const char *src, char *dst, int srcSize, int dstCapacity)
{
    int (*real)(const char *, char *, int, int) = dlsym(RTLD_NEXT, "LZ4_compress_default");
    const char *flag = getenv("POISON_SLOW");
    if (flag && access(flag, F_OK) == 0)
        usleep(100000);
    return real(src, dst, srcSize, dstCapacity);
}

int LZ4_decompress_safe(const char *src, char *dst, int compressedSize, int dstCapacity)
{
    int (*real)(const char *, char *, int, int) = dlsym(RTLD_NEXT, "LZ4_decompress_safe");
    if (getenv("POISON_UNPACKING"))
        abort();
    return real(src, dst, compressedSize, dstCapacity);
}
