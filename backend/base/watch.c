#include "backend/base/watch.h"

#include <stdlib.h>
#include <unistd.h>

#include "vt/mem.h"

struct timer {
    uv_timer_t handle;
    void (*fired)(void *context);
};

struct watch {
    uv_poll_t handle;
    void (*ready)(void *context, int events);
    int fd, wanted;
};

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

static void on_timer(uv_timer_t *handle)
{
    ((struct timer *)handle)->fired(handle->data);
}

struct timer *timer_new(uv_loop_t *loop, void (*fired)(void *context), void *context)
{
    struct timer *timer = xcalloc(1, sizeof *timer);
    uv_timer_init(loop, &timer->handle);
    timer->handle.data = context;
    timer->fired = fired;
    return timer;
}

void timer_start(struct timer *timer, uint64_t milliseconds)
{
    uv_timer_start(&timer->handle, on_timer, milliseconds, 0);
}

void timer_stop(struct timer *timer)
{
    uv_timer_stop(&timer->handle);
}

bool timer_running(const struct timer *timer)
{
    return uv_is_active((const uv_handle_t *)&timer->handle);
}

void timer_free(struct timer *timer)
{
    if (timer)
        uv_close((uv_handle_t *)&timer->handle, free_handle);
}

static void on_poll(uv_poll_t *handle, int status, int events)
{
    struct watch *watch = (struct watch *)handle;
    if (status < 0) {
        /* libuv has stopped the handle, though there may be data left to read. */
        events = UV_READABLE | UV_WRITABLE;
        uv_poll_start(handle, watch->wanted, on_poll);
    }
    watch->ready(handle->data, events);
}

struct watch *watch_new(uv_loop_t *loop, int fd, void (*ready)(void *context, int events),
                        void *context)
{
    struct watch *watch = xcalloc(1, sizeof *watch);
    if (uv_poll_init(loop, &watch->handle, fd) < 0) {
        close(fd);
        free(watch);
        return NULL;
    }
    watch->handle.data = context;
    watch->ready = ready;
    watch->fd = fd;
    return watch;
}

void watch_want(struct watch *watch, int events)
{
    if (events == watch->wanted)
        return;
    watch->wanted = events;
    uv_poll_start(&watch->handle, events, on_poll);
}

int watch_fd(const struct watch *watch)
{
    return watch->fd;
}

void watch_free(struct watch *watch)
{
    if (!watch)
        return;
    uv_close((uv_handle_t *)&watch->handle, free_handle);
    close(watch->fd);
}

void loop_finish(uv_loop_t *loop)
{
    uv_run(loop, UV_RUN_NOWAIT);
    uv_loop_close(loop);
}
