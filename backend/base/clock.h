#pragma once

#include <stdint.h>
#include <time.h>

/* Since 1970. */
static inline int64_t clock_wall_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* Since the boot. Unlike a loop's time, it goes on while the machine is suspended. */
static inline uint64_t clock_boot_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

/* The processor time that this thread has used. */
static inline uint64_t clock_busy_us(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000ULL + used.tv_nsec / 1000;
}
