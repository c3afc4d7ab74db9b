#include "backend/remote/bridge.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/clock.h"
#include "backend/base/file.h"
#include "backend/base/watch.h"
#include "backend/client/link.h"
#include "backend/config/counsel.h"
#include "backend/config/place.h"
#include "backend/login/ssh_agent.h"
#include "backend/policy/policy.h"
#include "backend/proto/version.h"
#include "backend/proto/wire.h"
#include "backend/remote/console.h"
#include "backend/remote/helper.h"
#include "backend/remote/job.h"
#include "backend/remote/ssh.h"
#include "backend/sandbox/probe.h"

enum {
    QUEUE_MAX = 4 * PROTO_PASTE_MAX,
    FAREWELL_MS = 2000,
    /* In beats. A client gives a link up only after longer than the first. */
    STALE_AFTER = 7,
    GONE_AFTER = 120
};

struct bridge {
    uv_loop_t *loop;
    const struct paths *paths;
    struct conn *client, *server;
    json_object *policy; /* the client's; NULL until it has greeted */
    struct job *job;
    struct helper *counsel;
    json_object *counselled; /* the ids of the requests that it has yet to answer */
    struct timer *beat, *farewell;
    uint64_t reached_ms; /* when the server was; 0 before */
    uint32_t echoed;
    struct buf doubted; /* frames that came while the client may have given up */
    bool closing, over;
};

static void end(void *context)
{
    struct bridge *bridge = context;
    bridge->over = true;
    uv_stop(bridge->loop);
}

/* Takes over `reply`. */
static void answer(struct bridge *bridge, int64_t id, json_object *reply)
{
    js_set_int(reply, "reply", id);
    if (id != 0)
        conn_send_json(bridge->client, reply);
    json_object_put(reply);
}

static void on_server_frame(void *context, uint8_t type, struct reader *payload)
{
    struct bridge *bridge = context;
    conn_send(bridge->client, type, payload->at, payload->left);
    conn_pause(bridge->server, conn_backlog(bridge->client) > JOB_BACKLOG_MAX);
}

static void on_server_ended(void *context)
{
    struct bridge *bridge = context;
    bridge->closing = true;
    timer_start(bridge->farewell, conn_backlog(bridge->client) ? FAREWELL_MS : 0);
}

/* By the clock, so that it also counts while this process or its machine stands still. */
static uint32_t beat_now(const struct bridge *bridge)
{
    return bridge->reached_ms ? (clock_boot_ms() - bridge->reached_ms) / PROTO_BEAT_MS : 0;
}

static void on_beat(void *context)
{
    struct bridge *bridge = context;
    AUTO_BUF struct buf count = {0};
    buf_u32(&count, beat_now(bridge));
    conn_send(bridge->client, PROTO_BEAT, count.data, count.len);
    timer_start(bridge->beat, PROTO_BEAT_MS);
    if (beat_now(bridge) - bridge->echoed > GONE_AFTER)
        end(bridge);
}

/* Not before it is needed, so that "server status" and "server stop" start none. */
static bool reach_server(struct bridge *bridge, struct err *err)
{
    static const struct conn_events events = {.frame = on_server_frame, .ended = on_server_ended};
    if (bridge->server)
        return true;
    int fd = link_connect(bridge->paths, err);
    if (fd < 0)
        return false;
    uv_update_time(bridge->loop);
    bridge->reached_ms = clock_boot_ms();
    timer_start(bridge->beat, 0);
    bridge->server = conn_open(bridge->loop, fd, PROTO_FRAME_MAX, &events, bridge);
    return bridge->server || fail(err, "cannot poll the server's socket");
}

static bool forward(struct bridge *bridge, json_object *request, int64_t id, struct err *err)
{
    js_set_int(request, "id", id);
    if (!reach_server(bridge, err))
        return false;
    conn_send_json(bridge->server, request);
    return true;
}

static bool op_bridge(struct bridge *bridge, json_object *request, struct err *err)
{
    if (bridge->policy)
        return fail(err, "a connection is greeted once");
    if (js_bool(request, "connect") && !reach_server(bridge, err))
        return false;
    json_object *policy = js_get(request, "policy"), *reply = js_new("home", bridge->paths->home);
    bridge->policy = policy ? json_object_get(policy) : json_object_new_array();
    version_describe(reply);
    answer(bridge, js_int(request, "id", 0), reply);
    return true;
}

static bool op_hello(struct bridge *bridge, json_object *request, struct err *err)
{
    js_set_str(request, "path", getenv("PATH"));
    return forward(bridge, request, js_int(request, "id", 0), err);
}

static void brief_helper(const struct bridge *bridge, json_object *start)
{
    AUTO_FREE char *dir =
        paths_expand(bridge->paths, bridge->paths->home, js_str(start, "dir", "~"));
    js_set_str(start, "dir", dir);
    js_set(start, "policy", json_object_get(bridge->policy));
}

static bool op_run(struct bridge *bridge, json_object *request, struct err *err)
{
    if (bridge->job)
        return fail(err, "a connection runs one command");
    brief_helper(bridge, request);
    bridge->job = job_start(bridge->loop, bridge->paths, bridge->client, request, err);
    if (bridge->job)
        answer(bridge, js_int(request, "id", 0), json_object_new_object());
    return bridge->job != NULL;
}

static bool op_interrupt(struct bridge *bridge, json_object *request, struct err *err)
{
    (void)err;
    job_signal(bridge->job, js_int(request, "signal", 0));
    return true;
}

static bool op_tell(struct bridge *bridge, json_object *request, struct err *err)
{
    answer(bridge, js_int(request, "id", 0),
           job_tell(bridge->job, request) ? json_object_new_object()
                                          : js_new("error", "no command runs on this connection"));
    (void)err;
    return true;
}

static bool op_held(struct bridge *bridge, json_object *request, struct err *err)
{
    AUTO_JS json_object *held = job_take_held(bridge->job);
    if (!held)
        return fail(err, "the link was lost before the session started; run the command again");
    js_set_str(js_get(held, "spec") ? js_get(held, "spec") : held, "size",
               js_str(js_get(request, "spec"), "size", NULL));
    return forward(bridge, held, js_int(request, "id", 0), err);
}

static int64_t next_counselled(struct bridge *bridge)
{
    int64_t id = json_object_get_int64(json_object_array_get_idx(bridge->counselled, 0));
    json_object_array_del_idx(bridge->counselled, 0, 1);
    return id;
}

static void on_counsel(void *context, json_object *message)
{
    struct bridge *bridge = context;
    struct err err;
    int64_t id = next_counselled(bridge);
    if (js_get(message, "reply"))
        answer(bridge, id, json_object_get(js_get(message, "reply")));
    else if (!forward(bridge, js_get(message, "forward"), id, &err))
        answer(bridge, id, js_new("error", err.text));
}

static void on_counsel_gone(void *context, int status, const char *why)
{
    struct bridge *bridge = context;
    (void)status;
    bridge->counsel = NULL;
    while (js_len(bridge->counselled) > 0)
        answer(bridge, next_counselled(bridge), js_new("error", why));
}

static bool op_counsel(struct bridge *bridge, json_object *request, struct err *err)
{
    if (!bridge->counsel) {
        AUTO_JS json_object *start = json_object_new_object();
        brief_helper(bridge, start);
        bridge->counsel = helper_start(
            bridge->loop, bridge->paths,
            &(struct helper_options){"counsel", start, NULL, on_counsel, on_counsel_gone, bridge},
            err);
    }
    if (!bridge->counsel)
        return false;
    if (helper_backlog(bridge->counsel) > QUEUE_MAX)
        return fail(err, "too many requests are waiting");
    json_object_array_add(bridge->counselled, json_object_new_int64(js_int(request, "id", 0)));
    helper_send(bridge->counsel, request);
    return true;
}

/* False for a request that is the server's. */
static bool serve(struct bridge *bridge, json_object *request)
{
    static const struct {
        const char *name;
        bool (*run)(struct bridge *bridge, json_object *request, struct err *err);
    } operations[] = {{"bridge", op_bridge},   {"hello", op_hello},         {"run", op_run},
                      {"tell", op_tell},       {"interrupt", op_interrupt}, {"held", op_held},
                      {"counsel", op_counsel}, {"sandbox", op_counsel}};
    for (size_t i = 0; i < COUNT(operations); i++) {
        struct err err;
        if (strcmp(operations[i].name, js_str(request, "op", "")) != 0)
            continue;
        if (!operations[i].run(bridge, request, &err))
            answer(bridge, js_int(request, "id", 0), js_new("error", err.text));
        return true;
    }
    return false;
}

static void take_frame(struct bridge *bridge, uint8_t type, struct reader *payload)
{
    AUTO_JS json_object *request = type == PROTO_JSON ? js_parse(payload->at, payload->left) : NULL;
    if (strcmp(js_str(request, "op", ""), "watch") == 0)
        ssh_agent_offer(bridge->paths);
    if (type == PROTO_STREAM)
        job_stream(bridge->job, payload);
    else if (serve(bridge, request))
        return;
    else if (bridge->server && conn_backlog(bridge->server) < QUEUE_MAX)
        conn_send(bridge->server, type, payload->at, payload->left);
    else
        end(bridge);
}

/*
 * When a cut link comes back, the kernel delivers what was typed into it, though the client has
 * long given up. So after a silence nothing is acted on until the client has echoed a recent beat.
 */
static void on_client_frame(void *context, uint8_t type, struct reader *payload)
{
    struct bridge *bridge = context;
    if (type == PROTO_BEAT)
        bridge->echoed = reader_u32(payload);
    else
        wire_write(&bridge->doubted, type, payload->at, payload->left);
    if (bridge->doubted.len > QUEUE_MAX)
        end(bridge);
    if (beat_now(bridge) - bridge->echoed > STALE_AFTER)
        return;
    AUTO_BUF struct buf frames = bridge->doubted;
    bridge->doubted = (struct buf){0};
    struct reader in = reader_of(frames.data, frames.len), frame;
    while (!bridge->over && wire_read(&in, PROTO_FRAME_MAX, &type, &frame) == WIRE_FRAME)
        take_frame(bridge, type, &frame);
}

static void on_client_drained(void *context)
{
    struct bridge *bridge = context;
    job_resume(bridge->job);
    if (bridge->closing)
        end(bridge);
    else if (bridge->server)
        conn_pause(bridge->server, false);
}

/* Nothing that we start may read the client's frames, or write among ours. */
static int take_stream(int fd)
{
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    int taken = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(nothing, fd);
    return taken;
}

bool bridge_run(const struct paths *paths, struct err *err)
{
    static const struct conn_events events = {on_client_frame, end, on_client_drained};
    struct bridge bridge = {.loop = uv_default_loop(), .paths = paths};
    if (isatty(STDIN_FILENO))
        return fail_usage(err, "this is what \"abx-tui --host HOST\" runs on HOST");
    signal(SIGPIPE, SIG_IGN);
    fd_write_all(STDOUT_FILENO, SSH_MARKER, strlen(SSH_MARKER));
    bridge.client = conn_open_pipes(bridge.loop, take_stream(STDIN_FILENO),
                                    take_stream(STDOUT_FILENO), PROTO_FRAME_MAX, &events, &bridge);
    if (!bridge.client)
        return fail(err, "the input and the output must be pipes or sockets");
    bridge.counselled = json_object_new_array();
    bridge.beat = timer_new(bridge.loop, on_beat, &bridge);
    bridge.farewell = timer_new(bridge.loop, end, &bridge);
    while (!bridge.over)
        uv_run(bridge.loop, UV_RUN_ONCE);
    job_free(bridge.job);
    helper_stop(bridge.counsel);
    conn_close(bridge.client);
    conn_close(bridge.server);
    timer_free(bridge.beat);
    timer_free(bridge.farewell);
    json_object_put(bridge.policy);
    json_object_put(bridge.counselled);
    buf_free(&bridge.doubted);
    return true;
}

static json_object *offer_sandbox(const struct paths *paths, json_object *request)
{
    struct facts facts;
    struct err err;
    AUTO_FREE char *dir = place_resolve(paths, ".", js_str(request, "dir", "~"), &err);
    return dir && probe_host(paths, &facts, &err) ? js_new("dir", dir) : js_new("error", err.text);
}

bool bridge_counsel(const struct paths *paths, struct err *err)
{
    AUTO_JS json_object *start = console_open(err);
    for (json_object *request; start && (request = console_receive()); json_object_put(request)) {
        json_object *forwarded = NULL, *message = json_object_new_object();
        AUTO_STRV struct strv policy = {0};
        js_strv(js_get(request, "policy") ? request : start, "policy", &policy);
        policy_import(&policy);
        js_set(message, "reply",
               strcmp(js_str(request, "op", ""), "sandbox") == 0
                   ? offer_sandbox(paths, request)
                   : counsel_answer(paths, request, &forwarded));
        js_set(message, "forward", forwarded);
        console_send(message);
    }
    return start != NULL;
}
