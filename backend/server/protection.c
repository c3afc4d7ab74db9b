#include "backend/server/protection.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/base/sock.h"
#include "backend/base/text.h"
#include "backend/login/scope.h"
#include "backend/protect/mounts.h"
#include "backend/protect/plan.h"
#include "backend/proto/proto.h"
#include "backend/sandbox/facts.h"
#include "backend/server/held_questions.h"
#include "backend/server/life.h"
#include "backend/server/waiter.h"

enum {
    MESSAGE_MAX = 4 << 20,
    START_MS = 180000, /* longer than podman has */
    CATCH_UP_MS = 5000,
    FINISH_MS = 90000, /* longer than a search of the history has */
    REPLACE_MS = 10,
    FAILURES_MAX = 8 /* in a row, of processes that never said anything */
};

struct protection {
    struct session *session;
    struct conn *conn;
    struct child *child;
    struct timer *deadline, *replacer;
    void (*ready)(void *context, const char *why); /* until it has been called */
    void *context;
    uint64_t asked, looked, asked_at; /* tickets, and the loop's time */
    int64_t answers_sent, answers_done;
    int failures;
    bool connecting, finishing, ended;
};

bool protection_is_needed(const struct session *session)
{
    return session->container && session->spec.shield &&
           mounts_need_protection(session->server->paths, &session->spec);
}

static void post(struct protection *protection, json_object *request)
{
    if (protection->conn)
        conn_send_json(protection->conn, request);
    json_object_put(request);
}

static void disconnect(struct protection *protection)
{
    conn_close(protection->conn);
    protection->conn = NULL;
    if (protection->child)
        child_abandon(protection->child);
    protection->child = NULL;
    protection->looked = protection->asked;
    protection->answers_done = protection->answers_sent;
    timer_stop(protection->deadline);
    timer_stop(protection->replacer);
    server_touch(protection->session->server);
}

static void be_ready(struct protection *protection, const char *why)
{
    void (*ready)(void *, const char *) = protection->ready;
    protection->ready = NULL;
    timer_stop(protection->deadline);
    if (ready)
        ready(protection->context, why);
}

/* The sandbox must not run on with nobody to cover what appears. */
static void give_up(struct protection *protection, const char *why)
{
    AUTO_FREE char *clean = text_cleaned(why);
    AUTO_FREE char *text = xasprintf("its files cannot be protected: %s", clean);
    log_line("%s: %s", protection->session->spec.name, text);
    post(protection, js_new("op", "quit"));
    disconnect(protection);
    protection->connecting = false;
    protection->ended = true;
    if (protection->ready)
        be_ready(protection, text);
    else if (protection->session->phase == PHASE_RUNNING && !protection->finishing)
        life_abort(protection->session, text);
}

static bool send_answer(struct session *session, uint32_t key, bool apply, struct err *err)
{
    struct protection *protection = session->protection;
    if (!protection || !protection->conn)
        return fail(err, "abx-protect is not running; try again, or use \"abx-tui held\"");
    json_object *request = js_new("op", "answer");
    js_set_int(request, "key", key);
    js_set_bool(request, "apply", apply);
    js_set_int(request, "number", ++protection->answers_sent);
    post(protection, request);
    return true;
}

static void take_state(struct protection *protection, json_object *state)
{
    struct session *session = protection->session;
    int64_t answers = js_int(state, "answers", 0);
    protection->failures = 0;
    protection->connecting = false;
    protection->looked = js_int(state, "ticket", 0) > (int64_t)protection->looked
                             ? (uint64_t)js_int(state, "ticket", 0)
                             : protection->looked;
    protection->ended = js_bool(state, "ended");
    held_questions_follow(session, state, send_answer);
    if (answers > protection->answers_done) {
        protection->answers_done = answers;
        waiters_answer(session, WAIT_HELD, js_str(state, "refusal", NULL));
    }
    server_touch(session->server);
    if (!protection->ended) {
        if (!protection->finishing)
            be_ready(protection, NULL);
        return;
    }
    timer_stop(protection->deadline);
    if (js_len(js_get(state, "questions")) == 0)
        disconnect(protection);
    /* abx-init has hung up on it. If that is because it has ended, we are about to hear so. */
    if (session->phase == PHASE_RUNNING && !protection->finishing)
        timer_start(protection->deadline, CATCH_UP_MS);
}

static void on_frame(void *context, uint8_t type, struct reader *payload)
{
    AUTO_JS json_object *state = type == PROTO_JSON ? js_parse(payload->at, payload->left) : NULL;
    if (js_str(state, "error", NULL))
        give_up(context, js_str(state, "error", ""));
    else if (js_bool(state, "running") || js_bool(state, "ended"))
        take_state(context, state);
}

static void on_ended(void *context)
{
    struct protection *protection = context;
    waiters_answer(protection->session, WAIT_HELD,
                   "abx-protect has ended; look at the questions again");
    if (protection->ready) {
        give_up(protection,
                "abx-protect ended as it started; see protect.log in the session's folder");
    } else if (++protection->failures > FAILURES_MAX) {
        give_up(protection, "abx-protect keeps ending; see protect.log in the session's folder");
    } else {
        disconnect(protection);
        timer_start(protection->replacer, (uint64_t)REPLACE_MS << (protection->failures - 1));
    }
}

static void on_deadline(void *context)
{
    give_up(context, "abx-protect does not answer");
}

static void on_exited(void *context, const struct child_result *result)
{
    struct protection *protection = context;
    protection->child = NULL;
    if (result->status == 127 && protection->ready)
        give_up(protection, result->why);
}

static bool connect_to(struct protection *protection, const char *path)
{
    static const struct conn_events events = {.frame = on_frame, .ended = on_ended};
    int fd = sock_connect(path);
    if (fd >= 0)
        protection->conn =
            conn_open(protection->session->server->loop, fd, MESSAGE_MAX, &events, protection);
    return protection->conn != NULL;
}

static json_object *start_request(const struct session *session, bool resume, bool has_init)
{
    struct facts facts;
    json_object *request = js_new("op", "start");
    facts_load(session->server->paths, &facts);
    js_set(request, "spec", spec_to_json(&session->spec));
    js_set_int(request, "uid", facts.rootless ? FACTS_ROOTLESS_ID : facts.uid);
    js_set_int(request, "gid", facts.rootless ? FACTS_ROOTLESS_ID : facts.gid);
    js_set_bool(request, "resume", resume);
    js_set_bool(request, "has_init", has_init);
    return request;
}

static void launch(struct protection *protection, bool resume)
{
    struct session *session = protection->session;
    bool is_over = protection->finishing || session->phase == PHASE_EXITED;
    AUTO_FREE char *path = session_path(session, "protect.sock"), *folder = path_parent(path);
    AUTO_FREE char *log_path = session_path(session, "protect.log");
    AUTO_CLOSE int log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    AUTO_CLOSE int listener = sock_listen(path), init = is_over ? -1 : life_connect(session);
    bool ok = log >= 0 && listener >= 0 && connect_to(protection, path);
    if (!ok || !resume || protection->finishing)
        timer_start(protection->deadline, !ok ? 0 : resume ? FINISH_MS : START_MS);
    if (!ok) {
        log_line("%s: cannot make abx-protect's socket and log: %m", session->spec.name);
        return;
    }
    AUTO_STRV struct strv argv = {0};
    strv_add_all(&argv, session->server->paths->protect, folder);
    protection->child = scope_start(session->server->loop, "protect",
                                    &(struct child_options){.argv = &argv,
                                                            .pass_fd = listener,
                                                            .second_fd = imax(init, 0),
                                                            .log_fd = log,
                                                            .done = on_exited,
                                                            .context = protection});
    post(protection, start_request(session, resume, init >= 0));
}

static void on_replace(void *context)
{
    struct protection *protection = context;
    log_line("%s: its abx-protect has ended, and is replaced", protection->session->spec.name);
    launch(protection, true);
}

static struct protection *renew(struct session *session)
{
    if (session->protection)
        post(session->protection, js_new("op", "quit"));
    protection_free(session);
    struct protection *protection = session->protection = xcalloc(1, sizeof *protection);
    protection->session = session;
    protection->deadline = timer_new(session->server->loop, on_deadline, protection);
    protection->replacer = timer_new(session->server->loop, on_replace, protection);
    protection->connecting = true;
    return protection;
}

void protection_start(struct session *session, void (*ready)(void *context, const char *why),
                      void *context)
{
    struct protection *protection = renew(session);
    protection->ready = ready;
    protection->context = context;
    launch(protection, false);
}

void protection_adopt(struct session *session)
{
    AUTO_FREE char *open = session_path(session, "protect/" PROTECT_OPEN_FILE);
    AUTO_FREE char *path = session_path(session, "protect.sock");
    if (!protection_is_needed(session) || !file_exists(open))
        return;
    struct protection *protection = renew(session);
    if (connect_to(protection, path))
        post(protection, js_new("op", "sync"));
    else
        launch(protection, true);
}

bool protection_is_connecting(const struct session *session)
{
    return session->protection && session->protection->connecting;
}

static struct protection *protection_of(const struct session *session)
{
    if (session->parent)
        session = session_by_id(session->server, session->parent);
    return session ? session->protection : NULL;
}

uint64_t protection_catch_up(struct session *session)
{
    struct protection *protection = protection_of(session);
    if (!protection || !protection->conn)
        return 0;
    json_object *request = js_new("op", "sync");
    js_set_int(request, "ticket", (int64_t)++protection->asked);
    post(protection, request);
    protection->asked_at = uv_now(session->server->loop);
    server_touch_at(session->server, protection->asked_at + CATCH_UP_MS);
    return protection->asked;
}

bool protection_has_caught_up(const struct session *session, uint64_t ticket)
{
    const struct protection *protection = protection_of(session);
    return !protection || protection->looked >= ticket || ticket > protection->asked ||
           uv_now(session->server->loop) >= protection->asked_at + CATCH_UP_MS;
}

bool protection_finish(struct session *session)
{
    struct protection *protection = session->protection;
    if (!protection)
        return true;
    protection->ready = NULL;
    if (!protection->finishing && protection->ended)
        timer_stop(protection->deadline);
    if (!protection->finishing && !protection->ended) {
        post(protection, js_new("op", "end"));
        timer_start(protection->deadline, FINISH_MS);
    }
    protection->finishing = true;
    return protection->ended;
}

bool protection_is_answering(const struct session *session)
{
    return session->protection &&
           session->protection->answers_sent > session->protection->answers_done;
}

void protection_free(struct session *session)
{
    struct protection *protection = session->protection;
    if (!protection)
        return;
    disconnect(protection);
    timer_free(protection->deadline);
    timer_free(protection->replacer);
    mem_free_at(&session->protection);
}
