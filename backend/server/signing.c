#include "backend/server/signing.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/base/sock.h"
#include "backend/base/stall.h"
#include "backend/proto/conn.h"
#include "backend/sandbox/argv.h"
#include "backend/server/inquiry.h"
#include "backend/server/session.h"
#include "backend/signing/payload.h"
#include "backend/signing/protocol.h"
#include "backend/signing/signer.h"
#include "backend/signing/worker.h"

enum {
    REQUESTS_MAX = 8,     /* of one session; more wait in the socket's backlog */
    ACCEPT_PAUSE_MS = 20, /* so at most 50 requests a second */
    ARRIVAL_MS = 10000,
    WORKER_TIMEOUT_S = SIGNER_TIMEOUT_S + 60,
    MESSAGE_SHOWN = 400
};

enum step {
    STEP_UNUSED,
    STEP_READING,
    STEP_ASKING,
    STEP_QUEUED,
    STEP_SIGNING
};

struct request {
    struct signing *signing;
    enum step step;
    struct conn *conn;
    struct timer *arrival;
    struct buf payload;
    uint32_t question;
    uint64_t turn;
};

struct signing {
    struct session *session;
    json_object *settings;
    struct watch *listener;
    struct timer *pause;
    struct child *worker; /* one at a time, since it may ask for a passphrase */
    uint64_t turns;
    struct request requests[REQUESTS_MAX];
};

/* The oldest in that step, or NULL. */
static struct request *find(struct signing *signing, enum step step)
{
    struct request *found = NULL;
    for (struct request *one = signing->requests; one < signing->requests + REQUESTS_MAX; one++)
        if (one->step == step && (!found || one->turn < found->turn))
            found = one;
    return found;
}

static void update_listener(void *context)
{
    struct signing *signing = context;
    bool accepts = !timer_running(signing->pause) && find(signing, STEP_UNUSED);
    watch_want(signing->listener, accepts ? UV_READABLE : 0);
}

static void close_request(void *context)
{
    struct request *request = context;
    struct signing *signing = request->signing;
    if (request->step == STEP_ASKING)
        inquiry_drop(signing->session, INQUIRY_TAG, request->question);
    if (request->step == STEP_SIGNING)
        child_cancel(signing->worker);
    conn_close(request->conn);
    timer_free(request->arrival);
    buf_free(&request->payload);
    *request = (struct request){0};
    update_listener(signing);
}

/* A reply is far smaller than the socket's buffer, so closing loses none of it. */
static void reply(struct request *request, enum signing_frame type, const char *text)
{
    conn_send(request->conn, type, text, strlen(text));
    request->step = STEP_UNUSED;
    close_request(request);
}

static void start_worker(struct signing *signing);

static void on_worker_done(void *context, const struct child_result *result)
{
    struct signing *signing = context;
    struct request *request = find(signing, STEP_SIGNING);
    signing->worker = NULL;
    if (request && result->status == 0)
        reply(request, SIGNING_SIGNATURE, result->out);
    else if (request)
        reply(request, SIGNING_REFUSED, result->why);
    start_worker(signing);
}

static void start_worker(struct signing *signing)
{
    const struct session *session = signing->session;
    for (struct request *next; !signing->worker && (next = find(signing, STEP_QUEUED));) {
        AUTO_STRV struct strv argv = {0};
        AUTO_FREE char *scratch = session_path(session, "");
        AUTO_CLOSE int input = signing_worker_input(signing->settings, session->spec.workspace,
                                                    scratch, &next->payload);
        if (input < 0) {
            reply(next, SIGNING_REFUSED, strerror(errno));
            continue;
        }
        strv_add_all(&argv, session->server->paths->self, "server", "sign");
        next->step = STEP_SIGNING;
        signing->worker = child_start(session->server->loop,
                                      &(struct child_options){.argv = &argv,
                                                              .input_fd = input,
                                                              .timeout_s = WORKER_TIMEOUT_S,
                                                              .done = on_worker_done,
                                                              .context = signing});
    }
}

static void enqueue(struct request *request)
{
    request->step = STEP_QUEUED;
    start_worker(request->signing);
}

static bool on_answer(struct session *session, const struct inquiry *inquiry, const char *answer,
                      struct err *err)
{
    for (size_t i = 0; session->signing && i < REQUESTS_MAX; i++) {
        struct request *request = &session->signing->requests[i];
        if (request->step != STEP_ASKING || request->question != inquiry->key)
            continue;
        if (strcmp(answer, "sign") == 0)
            enqueue(request);
        else
            reply(request, SIGNING_REFUSED, "the user denied the tag");
        return true;
    }
    return fail(err, "git no longer waits for that signature");
}

static void ask(struct request *request, struct payload *tag)
{
    const char *message = buf_str(&request->payload) + tag->message_at;
    size_t len = strlen(message), shown = zmin(len, MESSAGE_SHOWN);
    char *detail = xasprintf("%s %s: %.*s%s", tag->type, tag->object.hex, (int)shown, message,
                             shown < len ? "..." : "");
    for (char *c = detail; (c = strchr(c, '\n'));)
        *c = c[1] ? ' ' : '\0';
    /* Random, so that an answer meant for a withdrawn tag fits no other, even after a restart. */
    if (uv_random(NULL, NULL, &request->question, sizeof request->question, 0, NULL) < 0)
        request->question = (uint32_t)uv_hrtime();
    request->step = STEP_ASKING;
    inquiry_put(request->signing->session, &(struct inquiry){.kind = INQUIRY_TAG,
                                                             .key = request->question,
                                                             .subject = tag->tag_name,
                                                             .detail = detail,
                                                             .waiting = true,
                                                             .settle = on_answer});
    free(detail);
}

static void on_frame(void *context, uint8_t type, struct reader *frame)
{
    struct request *request = context;
    struct payload payload;
    struct err err;
    if (type != SIGNING_REQUEST || request->step != STEP_READING) {
        close_request(request);
        return;
    }
    timer_stop(request->arrival);
    buf_add(&request->payload, frame->at, frame->left);
    if (!payload_check(request->payload.data, request->payload.len, request->signing->settings,
                       &payload, &err))
        reply(request, SIGNING_REFUSED, err.text);
    else if (payload.is_tag)
        ask(request, &payload);
    else
        enqueue(request);
}

static void on_connection(void *context, int ready)
{
    static const struct conn_events events = {.frame = on_frame, .ended = close_request};
    struct signing *signing = context;
    struct request *request = find(signing, STEP_UNUSED);
    uv_loop_t *loop = signing->session->server->loop;
    (void)ready;
    int fd = request ? accept4(watch_fd(signing->listener), NULL, NULL, SOCK_CLOEXEC) : -1;
    struct conn *conn = fd < 0 ? NULL : conn_open(loop, fd, SIGNING_FRAME_MAX, &events, request);
    if (conn) {
        conn_distrust(conn);
        *request = (struct request){.signing = signing,
                                    .step = STEP_READING,
                                    .conn = conn,
                                    .arrival = timer_new(loop, close_request, request),
                                    .turn = ++signing->turns};
        timer_start(request->arrival, ARRIVAL_MS);
    }
    timer_start(signing->pause, ACCEPT_PAUSE_MS);
    update_listener(signing);
}

/*
 * git stores whatever its program returns, so "openpgp" serves for every format of the host's. With
 * "ssh", older versions of git make an unsigned tag when the program fails, and exit with 0.
 */
static bool write_gitconfig(const char *folder, json_object *settings, struct err *err)
{
    AUTO_FREE char *path = xasprintf("%s/" SIGNING_GITCONFIG, folder);
    AUTO_FREE char *text = xasprintf("[gpg]\nformat = openpgp\nprogram = " INIT_TARGET "\n"
                                     "[commit]\ngpgSign = %d\n"
                                     "[tag]\ngpgSign = %d\nforceSignAnnotated = %d\n",
                                     js_bool(settings, "commits"), js_bool(settings, "tags"),
                                     js_bool(settings, "annotated_tags"));
    return file_replace(path, text, strlen(text), 0600, false, err);
}

static json_object *settings_of(const struct session *session)
{
    return session->container ? session->signing_settings : NULL;
}

static bool listen_in(struct session *session, const char *folder, struct err *err)
{
    AUTO_FREE char *path = xasprintf("%s/" SIGNING_SOCKET, folder);
    struct signing *signing = xcalloc(1, sizeof *signing);
    int fd = sock_listen(path);
    if (fd < 0 ||
        !(signing->listener = watch_new(session->server->loop, fd, on_connection, signing))) {
        fail_errno(err, "cannot make the socket %s", path);
        free(signing);
        return false;
    }
    signing->session = session;
    signing->settings = json_object_get(settings_of(session));
    signing->pause = timer_new(session->server->loop, update_listener, signing);
    session->signing = signing;
    update_listener(signing);
    return true;
}

void signing_prepare(struct session *session, json_object *request)
{
    json_object_put(session->signing_settings);
    session->signing_settings = json_object_get(js_get(request, "signing"));
}

bool signing_start(struct session *session, struct err *err)
{
    if (!settings_of(session))
        return true;
    AUTO_FREE char *folder = session_path(session, "signing");
    if (!file_make_dirs(folder, err) || !write_gitconfig(folder, settings_of(session), err))
        return false;
    AUTO_FREE char *real = realpath(folder, NULL);
    return spec_add_mount(&session->spec, real ? real : folder, SIGNING_TARGET, true, err) &&
           listen_in(session, folder, err);
}

void signing_adopt(struct session *session)
{
    AUTO_FREE char *folder = session_path(session, "signing");
    struct err err;
    if (settings_of(session) && !listen_in(session, folder, &err))
        log_line("%s: %s", session->spec.name, err.text);
}

void signing_stop(struct session *session)
{
    struct signing *signing = session->signing;
    if (!signing)
        return;
    for (size_t i = 0; i < REQUESTS_MAX; i++)
        if (signing->requests[i].step != STEP_UNUSED)
            close_request(&signing->requests[i]);
    if (signing->worker)
        child_abandon(signing->worker);
    /* The backlog may hold descriptors from the sandbox, whose closing can be made to wait. */
    stall_enter();
    watch_free(signing->listener);
    stall_leave(-1);
    timer_free(signing->pause);
    json_object_put(signing->settings);
    free(signing);
    session->signing = NULL;
}
