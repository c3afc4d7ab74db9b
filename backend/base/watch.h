/* Timers and descriptor watches that their owner can drop at any moment, in a callback too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

struct timer;

struct timer *timer_new(uv_loop_t *loop, void (*fired)(void *context), void *context);
/* Fires once. Starting again moves it. */
void timer_start(struct timer *timer, uint64_t milliseconds);
void timer_stop(struct timer *timer);
bool timer_running(const struct timer *timer);
/* NULL is allowed. */
void timer_free(struct timer *timer);

struct watch;

/*
 * Owns `fd` and makes it non-blocking; NULL, with `fd` closed, when it cannot be polled. `events`
 * are UV_READABLE and UV_WRITABLE. An error shows as both, so that the next call reports it.
 */
struct watch *watch_new(uv_loop_t *loop, int fd, void (*ready)(void *context, int events),
                        void *context);
void watch_want(struct watch *watch, int events);
int watch_fd(const struct watch *watch);
/* Closes the descriptor at once. NULL is allowed. */
void watch_free(struct watch *watch);

/* Lets closing handles finish, then releases the loop. */
void loop_finish(uv_loop_t *loop);
