/* cmocka with the headers that it needs first, and a seeded generator for property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* fail() is ours: see backend/base/err.h. */
#undef fail
#undef fail_msg
#define fail_msg(format, ...) (print_error(format "\n", __VA_ARGS__), assert_true(0))

#define TEST(name) static void name(void **state __attribute__((unused)))

static inline uint32_t draw_below(uint64_t *seed, uint32_t limit)
{
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint32_t)(*seed >> 33) % limit;
}
