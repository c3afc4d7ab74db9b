#include "backend/base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/base/watch.h"

enum {
    KILL_AFTER_MS = 3000,
    WHY_MAX = 1200,
    CHUNK = 16384,
    TIMEOUT_MAX_S = 86400
};

struct stream {
    struct child *child;
    struct watch *watch;
    struct buf text;
};

struct child {
    uv_process_t process;
    struct child_options options;
    struct stream streams[2];
    struct timer *timer;
    char *program;
    char *failure; /* our own explanation, which replaces the child's */
    bool spawned, running, cancelled, timed_out;
};

static bool read_stream(struct stream *stream)
{
    if (!stream->watch)
        return false;
    if (stream->text.len >= CHILD_OUTPUT_MAX)
        buf_drop(&stream->text, CHILD_OUTPUT_MAX / 2);
    char *room = buf_room(&stream->text, CHUNK);
    ssize_t n = read(watch_fd(stream->watch), room, CHUNK);
    if (n > 0) {
        const struct child_options *options = &stream->child->options;
        stream->text.len += n;
        if (options->output && !(options->quiet_errors && stream == &stream->child->streams[1]))
            options->output(options->context, room, n);
    } else if (n == 0 || (errno != EAGAIN && errno != EINTR)) {
        watch_free(stream->watch);
        stream->watch = NULL;
    }
    return n > 0;
}

static void on_readable(void *context, int events)
{
    (void)events;
    read_stream(context);
}

static char *explain(struct child *child, int status)
{
    if (child->failure)
        return xstrdup(child->failure);
    const char *text = text_trim(buf_str(&child->streams[1].text));
    size_t len = strlen(text);
    if (len == 0)
        return xasprintf("%s ended with status %d", child->program, status);
    if (len > WHY_MAX) {
        const char *line = strchr(text + len - WHY_MAX, '\n');
        text = line ? line + 1 : text + len - WHY_MAX;
    }
    struct buf clean = {0};
    text_clean(text, strlen(text), "\n", &clean);
    return buf_take(&clean);
}

static void free_child(uv_handle_t *handle)
{
    free(handle);
}

static void finish(struct child *child, int status)
{
    /* Not until the end of file: a daemon that it started may hold the pipes for ever. */
    for (int i = 0; i < 2; i++)
        for (int reads = 0; reads < 64 && read_stream(&child->streams[i]); reads++)
            continue;
    AUTO_FREE char *why = explain(child, status);
    struct child_result result = {status, child->timed_out, buf_str(&child->streams[0].text), why};
    if (child->options.done)
        child->options.done(child->options.context, &result);
    for (int i = 0; i < 2; i++) {
        watch_free(child->streams[i].watch);
        buf_free(&child->streams[i].text);
    }
    timer_free(child->timer);
    free(child->program);
    free(child->failure);
    if (child->spawned)
        uv_close((uv_handle_t *)&child->process, free_child);
    else
        free(child);
}

static void on_exited(uv_process_t *process, int64_t status, int signal_number)
{
    struct child *child = (struct child *)process;
    child->running = false;
    int code = signal_number ? 128 + signal_number : (int)status;
    /* podman exits with 0 when it is told to end. */
    finish(child, child->cancelled && code == 0 ? 128 + SIGTERM : code);
}

static void signal_child(const struct child *child, int number)
{
    kill(child->options.in_our_group ? child->process.pid : -child->process.pid, number);
}

static bool is_podman(const struct child *child)
{
    return strcmp(child->program, "podman") == 0;
}

bool child_podman_timeout(unsigned *seconds, struct err *err)
{
    AUTO_FREE char *copy = xstrdup(getenv("ABX_PODMAN_TIMEOUT"));
    char *end, *text = copy ? text_trim(copy) : NULL;
    if (!text || !*text)
        return true;
    unsigned long number = strtoul(text, &end, 10);
    if (*end || number < 1 || number > TIMEOUT_MAX_S)
        return fail(err, "ABX_PODMAN_TIMEOUT is \"%.40s\"; give a number of seconds, from 1 to %d",
                    text, TIMEOUT_MAX_S);
    *seconds = (unsigned)number;
    return true;
}

static void on_timer(void *context)
{
    struct child *child = context;
    if (!child->running) {
        finish(child, 127);
    } else if (child->cancelled) {
        signal_child(child, SIGKILL);
    } else {
        child->timed_out = true;
        child->failure =
            xasprintf("%s did not finish within %u s%s", child->program, child->options.timeout_s,
                      is_podman(child) ? "; see whether \"podman ps\" answers" : "");
        child_cancel(child);
    }
}

void child_cancel(struct child *child)
{
    if (!child->running || child->cancelled)
        return;
    child->cancelled = true;
    signal_child(child, SIGTERM);
    timer_start(child->timer, KILL_AFTER_MS);
}

void child_abandon(struct child *child)
{
    child->options.output = NULL;
    child->options.done = NULL;
}

static int open_stream(uv_loop_t *loop, struct child *child, struct stream *stream)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    stream->child = child;
    stream->watch = watch_new(loop, ends[0], on_readable, stream);
    if (stream->watch)
        watch_want(stream->watch, UV_READABLE);
    return ends[1];
}

static int spawn(uv_loop_t *loop, struct child *child, const char *path)
{
    static char *no_variables[] = {NULL};
    const struct child_options *options = &child->options;
    bool logs = options->log_fd > 0;
    AUTO_CLOSE int out = logs ? -1 : open_stream(loop, child, &child->streams[0]);
    AUTO_CLOSE int errors = logs ? -1 : open_stream(loop, child, &child->streams[1]);
    if (!logs && (out < 0 || errors < 0))
        return UV_EMFILE;
    uv_stdio_container_t stdio[] = {
        {.flags = options->input_fd > 0 ? UV_INHERIT_FD : UV_IGNORE, .data.fd = options->input_fd},
        {.flags = UV_INHERIT_FD, .data.fd = logs ? options->log_fd : out},
        {.flags = UV_INHERIT_FD, .data.fd = logs ? options->log_fd : errors},
        {.flags = UV_INHERIT_FD, .data.fd = options->pass_fd},
        {.flags = UV_INHERIT_FD, .data.fd = options->second_fd}};
    uv_process_options_t how = {.exit_cb = on_exited,
                                .file = path,
                                .args = options->argv->items,
                                .cwd = "/",
                                .flags = options->in_our_group ? 0 : UV_PROCESS_DETACHED,
                                .stdio = stdio,
                                .stdio_count =
                                    3 + (options->pass_fd > 0) + (options->second_fd > 0)};
    if (options->env)
        how.env = options->env->len ? options->env->items : no_variables;
    child->spawned = true;
    return uv_spawn(loop, &child->process, &how);
}

struct child *child_start(uv_loop_t *loop, const struct child_options *options)
{
    struct child *child = xcalloc(1, sizeof *child);
    const char *name = options->argv->items[0];
    AUTO_FREE char *path = strchr(name, '/') ? xstrdup(name) : file_find_program(name);
    child->options = *options;
    child->program = xstrdup(path_base(options->name ? options->name : name));
    struct err checked_by_server;
    if (options->timeout_s && is_podman(child))
        child_podman_timeout(&child->options.timeout_s, &checked_by_server);
    child->timer = timer_new(loop, on_timer, child);

    int status = path ? spawn(loop, child, path) : 0;
    if (!path)
        child->failure = xasprintf("%s is not installed, or not on PATH", name);
    else if (status < 0)
        child->failure = xasprintf("cannot run %s: %s", path, uv_strerror(status));
    child->running = !child->failure;
    if (child->failure)
        timer_start(child->timer, 0);
    else if (options->timeout_s)
        timer_start(child->timer, child->options.timeout_s * 1000ULL);
    return child;
}

struct waited {
    struct child_options options; /* the caller's */
    struct buf *out;
    struct err *err;
    bool ok;
};

static void on_waited_output(void *context, const char *bytes, size_t len)
{
    const struct child_options *options = &((struct waited *)context)->options;
    options->output(options->context, bytes, len);
}

static void on_waited(void *context, const struct child_result *result)
{
    struct waited *waited = context;
    if (waited->out)
        buf_puts(waited->out, result->out);
    waited->ok = result->status == 0 || fail(waited->err, "%s", result->why);
}

bool child_run(struct child_options options, struct buf *out, struct err *err)
{
    uv_loop_t loop;
    if (uv_loop_init(&loop) < 0)
        return fail(err, "cannot run %s: out of descriptors", options.argv->items[0]);
    struct waited waited = {.options = options, .out = out, .err = err};
    options.output = options.output ? on_waited_output : NULL;
    options.in_our_group = true;
    options.done = on_waited;
    options.context = &waited;
    child_start(&loop, &options);
    uv_run(&loop, UV_RUN_DEFAULT);
    loop_finish(&loop);
    return waited.ok;
}

void child_show(void *context, const char *bytes, size_t len)
{
    (void)context;
    AUTO_BUF struct buf clean = {0};
    text_clean(bytes, len, "\n\r\t", &clean);
    fd_write_all(STDOUT_FILENO, clean.data, clean.len);
}
