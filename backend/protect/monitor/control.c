/*
 * The server's connection. It sends {"op": ...}: "start" with "spec", "uid", "gid" and "resume";
 * "sync" with a "ticket"; "answer" with "key" and "apply"; "end"; and "quit". It gets the whole
 * state whenever that changes, and after each of those.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>

#include "backend/base/file.h"
#include "backend/config/digest.h"
#include "backend/protect/monitor/monitor.h"
#include "backend/proto/proto.h"

enum {
    REQUEST_MAX = 8 << 20,
    QUESTIONS_MAX = 32, /* more come as these are answered */
    DIFF_MAX = 8192
};

struct control {
    struct monitor *monitor;
    struct watch *listener;
    struct conn *server;
    struct review review;
    json_object *diffs; /* by digest */
    char *published;
    uint8_t salt[16];
    int64_t ticket, answers;
    char *refusal; /* of the last answer */
};

/* The sandbox must not be able to find other content with the number that the user answers. */
static uint32_t key_of(const struct control *control, const struct review_item *item)
{
    AUTO_BUF struct buf input = {0};
    buf_add(&input, control->salt, sizeof control->salt);
    digest_add(&input, item->digest);
    AUTO_FREE char *hex = digest_of(&input);
    hex[7] = '\0';
    return (uint32_t)strtoul(hex, NULL, 16);
}

static json_object *describe_diff(const struct control *control, const struct review_item *item)
{
    AUTO_BUF struct buf text = {0};
    review_diff(&control->monitor->held, item, DIFF_MAX, &text);
    if (text.len > DIFF_MAX) {
        const char *end = memrchr(text.data, '\n', DIFF_MAX);
        text.len = end ? end + 1 - text.data : 0;
        buf_puts(&text,
                 "There is more: read \"abx-tui held diff\" in the project before you apply it.");
    }
    text.len -= text.len > 0 && text.data[text.len - 1] == '\n';
    return json_object_new_string(buf_str(&text));
}

size_t control_review(struct control *control)
{
    AUTO_JS json_object *old = control->diffs;
    review_free(&control->review);
    review_list(&control->monitor->held, &control->review);
    control->diffs = json_object_new_object();
    for (size_t i = 0; i < zmin(control->review.count, QUESTIONS_MAX); i++) {
        const struct review_item *item = &control->review.items[i];
        json_object *known = json_object_get(js_get(old, item->digest));
        js_set(control->diffs, item->digest, known ? known : describe_diff(control, item));
    }
    return control->review.count;
}

static void add_questions(const struct control *control, json_object *state, struct strv *alarms)
{
    json_object *questions = json_object_new_array();
    for (size_t i = 0; i < zmin(control->review.count, QUESTIONS_MAX); i++) {
        const struct review_item *item = &control->review.items[i];
        json_object *question = js_new("subject", item->subject);
        js_set_int(question, "key", key_of(control, item));
        js_set_bool(question, "on_host", item->on_host);
        js_set(question, "detail", json_object_get(js_get(control->diffs, item->digest)));
        json_object_array_add(questions, question);
        if (item->on_host)
            strv_addf(alarms,
                      "%s was created while the sandbox could write it: read it before the host "
                      "runs it; \"abx-tui held diff\" shows it",
                      item->path);
    }
    js_set(state, "questions", questions);
}

void control_publish(struct control *control)
{
    const struct monitor *monitor = control->monitor;
    AUTO_JS json_object *state = js_new("error", monitor->error);
    AUTO_STRV struct strv alarms = {0};
    strv_append(&alarms, &monitor->alarms);
    add_questions(control, state, &alarms);
    js_set_strv(state, "alarms", &alarms);
    js_set_strv(state, "warnings", &monitor->warnings);
    js_set_bool(state, "running", monitor->phase == MONITOR_RUNNING);
    js_set_bool(state, "ended", monitor->phase == MONITOR_ENDED);
    js_set_bool(state, "filtered", monitor->fuse >= 0);
    js_set_int(state, "ticket", control->ticket);
    js_set_int(state, "answers", control->answers);
    js_set_str(state, "refusal", control->refusal);
    if (!control->server ||
        (control->published && strcmp(control->published, js_text(state, false)) == 0))
        return;
    free(control->published);
    control->published = xstrdup(js_text(state, false));
    conn_send_json(control->server, state);
}

static void answer(struct control *control, json_object *request)
{
    struct err err;
    bool ok = fail(&err, "it has changed since it was shown; look again");
    for (size_t i = 0; i < control->review.count && !ok; i++)
        if (key_of(control, &control->review.items[i]) == js_int(request, "key", -1))
            ok = review_resolve(&control->monitor->held, &control->review.items[i],
                                js_bool(request, "apply"), &err);
    free(control->refusal);
    control->refusal = ok ? NULL : xstrdup(err.text);
    control->answers = js_int(request, "number", 0);
    monitor_save(control->monitor);
}

static void on_frame(void *context, uint8_t type, struct reader *payload)
{
    struct control *control = context;
    struct monitor *monitor = control->monitor;
    AUTO_JS json_object *request = type == PROTO_JSON ? js_parse(payload->at, payload->left) : NULL;
    const char *op = js_str(request, "op", "");
    if (strcmp(op, "quit") == 0)
        monitor_quit(monitor);
    else if (strcmp(op, "start") == 0 && monitor->phase == MONITOR_NEW)
        monitor_start(monitor, request);
    else if (strcmp(op, "end") == 0)
        monitor_end(monitor);
    else if (strcmp(op, "answer") == 0)
        answer(control, request);
    control->ticket = js_int(request, "ticket", control->ticket);
    if (monitor->phase >= MONITOR_RUNNING)
        monitor_settle(monitor);
    else
        control_publish(control);
}

static void on_ended(void *context)
{
    struct control *control = context;
    conn_close(control->server);
    control->server = NULL;
    /* The next server starts another, if there is anything left to ask. */
    if (control->monitor->phase == MONITOR_NEW || control->monitor->phase == MONITOR_ENDED)
        monitor_quit(control->monitor);
}

static void on_connection(void *context, int ready)
{
    static const struct conn_events events = {.frame = on_frame, .ended = on_ended};
    struct control *control = context;
    int fd = accept4(watch_fd(control->listener), NULL, NULL, SOCK_CLOEXEC);
    (void)ready;
    if (fd < 0)
        return;
    conn_close(control->server);
    control->server = conn_open(control->monitor->loop, fd, REQUEST_MAX, &events, control);
    control->ticket = control->answers = 0;
    mem_free_at(&control->published);
}

bool control_has_server(const struct control *control)
{
    return control->server != NULL;
}

struct control *control_open(struct monitor *monitor, int listener)
{
    struct control *control = xcalloc(1, sizeof *control);
    control->monitor = monitor;
    control->listener = watch_new(monitor->loop, listener, on_connection, control);
    if (!control->listener ||
        getrandom(control->salt, sizeof control->salt, 0) != sizeof control->salt)
        return NULL;
    watch_want(control->listener, UV_READABLE);
    return control;
}
