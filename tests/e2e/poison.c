/*
 * Preloaded into a server, this gives two of its libraries a bug, as the tests of faults need one.
 * Looking up U+2620 crashes, looking up U+231B never returns, and unpacking crashes on request.
 */
#include <dlfcn.h>
#include <lz4.h>
#include <stdlib.h>
#include <utf8proc.h>

const utf8proc_property_t *utf8proc_get_property(utf8proc_int32_t codepoint)
{
    static const utf8proc_property_t *(*real)(utf8proc_int32_t);
    static volatile int *volatile nowhere;
    static volatile unsigned turns;
    if (codepoint == 0x2620)
        *nowhere = 1; // NOLINT(clang-analyzer-core.NullDereference)
    if (codepoint == 0x231b)
        for (;;)
            turns++;
    if (!real)
        real = dlsym(RTLD_NEXT, "utf8proc_get_property");
    return real(codepoint);
}

int LZ4_decompress_safe(const char *src, char *dst, int compressedSize, int dstCapacity)
{
    int (*real)(const char *, char *, int, int) = dlsym(RTLD_NEXT, "LZ4_decompress_safe");
    if (getenv("POISON_UNPACKING"))
        abort();
    return real(src, dst, compressedSize, dstCapacity);
}
