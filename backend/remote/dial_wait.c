/* Dialling for a command, which has nothing else to do meanwhile. */
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "backend/base/watch.h"
#include "backend/remote/dial.h"

struct waiting {
    uv_loop_t *loop;
    struct dial *dial; /* NULL once it is done */
    struct link *link;
    struct err *err;
    bool refused;
    struct watch *signals;
};

static void on_done(void *context, struct link *link, const struct dial_failure *failure)
{
    struct waiting *waiting = context;
    waiting->link = link;
    waiting->dial = NULL;
    if (failure)
        *waiting->err = failure->why;
    waiting->refused = failure && failure->trouble > DIAL_SILENT;
    uv_stop(waiting->loop);
}

/* The signal is left pending, and ends us once it is let through. */
static void on_signal(void *context, int events)
{
    struct waiting *waiting = context;
    (void)events;
    watch_want(waiting->signals, 0);
    if (waiting->dial)
        dial_interrupt(waiting->dial);
}

/* ssh must end first: once the shell has the terminal back, it cannot turn the echo on again. */
static void hold_signals(struct waiting *waiting)
{
    static const int endings[] = {SIGINT, SIGQUIT, SIGTERM};
    sigset_t held;
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT(endings); i++) {
        struct sigaction now;
        if (sigaction(endings[i], NULL, &now) == 0 && now.sa_handler == SIG_DFL)
            sigaddset(&held, endings[i]);
    }
    int fd = signalfd(-1, &held, SFD_CLOEXEC);
    waiting->signals = fd < 0 ? NULL : watch_new(waiting->loop, fd, on_signal, waiting);
    if (!waiting->signals)
        return;
    watch_want(waiting->signals, UV_READABLE);
    sigprocmask(SIG_BLOCK, &held, NULL);
}

struct link *dial_wait(uv_loop_t *loop, const struct paths *paths, struct dial_options options,
                       struct err *err)
{
    struct waiting waiting = {loop, .err = err};
    sigset_t before;
    options.done = on_done;
    options.context = &waiting;
    sigprocmask(SIG_BLOCK, NULL, &before);
    waiting.dial = dial_start(loop, paths, &options);
    if (options.prompts)
        hold_signals(&waiting);
    while (waiting.dial)
        uv_run(loop, UV_RUN_ONCE);
    if (options.refused)
        *options.refused = waiting.refused;
    watch_free(waiting.signals);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return waiting.link;
}
