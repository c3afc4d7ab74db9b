#include "backend/remote/job.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/watch.h"
#include "backend/proto/proto.h"
#include "backend/remote/helper.h"

enum {
    CHUNK = 65536,
    DRAIN_READS = 16
};

struct stream {
    struct job *job;
    struct watch *watch; /* NULL once closed */
    uint8_t fd;
};

struct job {
    struct conn *client;
    struct helper *helper; /* NULL once it has exited */
    struct stream streams[3];
    struct buf input;
    bool input_over;
    int pid, early_signal;
    json_object *held; /* it holds this machine's keys, and so stays here */
};

static void close_stream(struct stream *stream)
{
    watch_free(stream->watch);
    stream->watch = NULL;
}

static void tell_client(struct job *job, const char *event, const char *key, int64_t number)
{
    AUTO_JS json_object *message = js_new("event", event);
    js_set_int(message, key, number);
    conn_send_json(job->client, message);
}

void job_resume(struct job *job)
{
    for (int fd = 1; job && fd < 3; fd++)
        if (job->streams[fd].watch)
            watch_want(job->streams[fd].watch,
                       conn_backlog(job->client) < JOB_BACKLOG_MAX ? UV_READABLE : 0);
}

static bool pass_output(struct stream *stream)
{
    char frame[1 + CHUNK];
    ssize_t n = stream->watch ? read(watch_fd(stream->watch), frame + 1, CHUNK) : 0;
    frame[0] = (char)stream->fd;
    if (n > 0)
        conn_send(stream->job->client, PROTO_STREAM, frame, 1 + n);
    else if (n == 0 || (errno != EAGAIN && errno != EINTR))
        close_stream(stream);
    return n > 0;
}

/* What it has printed comes before what it asks, and before its end. */
static void drain(struct job *job)
{
    for (int fd = 1; fd < 3; fd++)
        for (int reads = 0; reads < DRAIN_READS && pass_output(&job->streams[fd]); reads++)
            continue;
}

static void pass_input(struct job *job)
{
    struct stream *stream = &job->streams[0];
    ssize_t n =
        job->input.len ? write(watch_fd(stream->watch), job->input.data, job->input.len) : 0;
    if (n > 0) {
        buf_drop(&job->input, n);
        tell_client(job, "taken", "bytes", n);
    }
    if ((n < 0 && errno != EAGAIN && errno != EINTR) || (job->input_over && job->input.len == 0))
        close_stream(stream);
    else
        watch_want(stream->watch, job->input.len ? UV_WRITABLE : 0);
}

static void on_ready(void *context, int events)
{
    struct stream *stream = context;
    (void)events;
    if (stream->fd == STDIN_FILENO)
        pass_input(stream->job);
    else
        pass_output(stream);
    job_resume(stream->job);
}

void job_stream(struct job *job, struct reader *payload)
{
    uint8_t fd = reader_u8(payload);
    if (!job || payload->bad || fd > STDERR_FILENO || !job->streams[fd].watch)
        return;
    /* Its reader has gone, and closing the pipe gives the command its SIGPIPE. */
    if (fd != STDIN_FILENO || job->input.len > 2 * (size_t)JOB_INPUT_WINDOW) {
        close_stream(&job->streams[fd]);
        return;
    }
    job->input_over |= payload->left == 0;
    buf_add(&job->input, payload->at, payload->left);
    pass_input(job);
}

void job_signal(struct job *job, int64_t number)
{
    if (!job || !job->helper || number < 1 || number >= NSIG)
        return;
    if (job->pid > 0)
        kill(-job->pid, (int)number);
    else
        job->early_signal = (int)number;
}

static void on_message(void *context, json_object *message)
{
    struct job *job = context;
    if (js_get(message, "pid")) {
        job->pid = (int)js_int(message, "pid", 0);
        job_signal(job, job->early_signal);
        return;
    }
    if (js_get(message, "request")) {
        json_object_put(job->held);
        job->held = json_object_get(js_get(message, "request"));
        js_set_bool(message, "request", true);
    }
    drain(job);
    conn_send_json(job->client, message);
}

static void on_done(void *context, int status, const char *why)
{
    struct job *job = context;
    (void)why;
    job->helper = NULL;
    drain(job);
    for (int fd = 0; fd < 3; fd++)
        close_stream(&job->streams[fd]);
    tell_client(job, "exit", "status", status);
}

static bool open_streams(uv_loop_t *loop, struct job *job, int theirs[3], struct err *err)
{
    for (int fd = 0; fd < 3; fd++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) < 0)
            return fail_errno(err, "cannot start a command");
        struct stream *stream = &job->streams[fd];
        theirs[fd] = ends[fd != STDIN_FILENO];
        *stream =
            (struct stream){job, watch_new(loop, ends[fd == STDIN_FILENO], on_ready, stream), fd};
    }
    return true;
}

struct job *job_start(uv_loop_t *loop, const struct paths *paths, struct conn *client,
                      json_object *request, struct err *err)
{
    struct job *job = xcalloc(1, sizeof *job);
    int theirs[3] = {-1, -1, -1};
    job->client = client;
    if (open_streams(loop, job, theirs, err))
        job->helper = helper_start(
            loop, paths,
            &(struct helper_options){"command", request, theirs, on_message, on_done, job}, err);
    for (int fd = 0; fd < 3; fd++)
        fd_close(&theirs[fd]);
    if (!job->helper) {
        job_free(job);
        return NULL;
    }
    job_resume(job);
    return job;
}

void job_free(struct job *job)
{
    if (!job)
        return;
    helper_stop(job->helper);
    for (int fd = 0; fd < 3; fd++)
        close_stream(&job->streams[fd]);
    buf_free(&job->input);
    json_object_put(job->held);
    free(job);
}

bool job_tell(struct job *job, json_object *answer)
{
    if (job && job->helper)
        helper_send(job->helper, answer);
    return job && job->helper;
}

json_object *job_take_held(struct job *job)
{
    json_object *held = job ? job->held : NULL;
    if (job)
        job->held = NULL;
    return held;
}
