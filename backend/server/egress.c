#include "backend/server/egress.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/base/sock.h"
#include "backend/base/text.h"
#include "backend/config/reach.h"
#include "backend/login/scope.h"
#include "backend/proto/conn.h"
#include "backend/proto/proto.h"
#include "backend/sandbox/argv.h"
#include "backend/server/consent.h"
#include "backend/server/egress_start.h"
#include "backend/server/life.h"
#include "backend/server/notice.h"
#include "backend/server/store.h"
#include "backend/server/waiter.h"

#define LAUNCH_FILE "proxy.json"
#define REDACTIONS_FILE "redactions.json"
#define REVIVED                                                                                    \
    "its proxy had ended, and a new one runs; a program that distrusts its new certificate needs " \
    "the session restarted"

enum {
    MESSAGE_MAX = 4 << 20,
    BACKLOG_MAX = 4 << 20,
    START_MS = 120000, /* as long as podman gets: just after a boot, everything is slow */
    YOUNG_MS = 20000,
    FINISH_MS = 20000,
    MOURN_MS = 300, /* it also ends with its sandbox, of which the server hears a moment later */
    REVIVALS_MAX = 3,
    REVIVALS_MS = 60000,
    /* The ids of requests. */
    ID_START = 1,
    ID_LAUNCH_FORWARD,
    ID_CLIENT
};

struct egress {
    struct session *session;
    json_object *launch;
    struct child *child; /* unless an earlier server started it */
    struct conn *conn;
    struct timer *deadline, *mourner;
    const struct egress_events *events; /* until it is ready */
    void *context;
    json_object *state, *hosts;
    size_t pending; /* requests of clients */
    char *error;    /* of the first of those that failed */
    uint64_t young_until;
    uint64_t revivals_until; /* the end of the minute in which `revivals` are counted */
    unsigned revivals;
    bool finishing;
};

static void on_deadline(void *context);
static void on_mourned(void *context);

static struct egress *egress_of(struct session *session)
{
    if (!session->egress) {
        session->egress = xcalloc(1, sizeof *session->egress);
        session->egress->session = session;
        session->egress->deadline = timer_new(session->server->loop, on_deadline, session->egress);
        session->egress->mourner = timer_new(session->server->loop, on_mourned, session->egress);
    }
    return session->egress;
}

static void keep(json_object **slot, json_object *value)
{
    json_object_get(value);
    json_object_put(*slot);
    *slot = value;
}

static void warn(struct session *session, const char *text)
{
    AUTO_FREE char *clean = text_cleaned(text);
    if (!strv_has(&session->spec.warnings, clean))
        strv_add(&session->spec.warnings, clean);
    server_touch_list(session->server);
}

static void disconnect(struct egress *egress)
{
    conn_close(egress->conn);
    egress->conn = NULL;
    timer_stop(egress->deadline);
    timer_stop(egress->mourner);
    if (egress->child)
        child_abandon(egress->child);
    egress->child = NULL;
}

static void answer_clients(struct egress *egress, const char *error)
{
    waiters_answer(egress->session, WAIT_EGRESS, error);
    egress->pending = 0;
    mem_free_at(&egress->error);
}

static void be_ready(struct egress *egress, const char *why)
{
    const struct egress_events *events = egress->events;
    egress->events = NULL;
    timer_stop(egress->deadline);
    if (events)
        events->ready(egress->context, why);
}

static void lose(struct egress *egress, const char *why)
{
    struct session *session = egress->session;
    AUTO_FREE char *text = xasprintf("its proxy %s", why);
    bool expected = egress->finishing || egress->events;
    disconnect(egress);
    consent_follow(session, NULL);
    answer_clients(egress, egress->finishing ? NULL : text);
    if (!expected)
        timer_start(egress->mourner, MOURN_MS);
    be_ready(egress, text);
    server_touch_list(session->server);
}

static void announce(struct session *session, const char *text)
{
    warn(session, text);
    notice_warning(session, text);
    store_record_or_log(session);
}

static char *describe_loss(const struct session *session)
{
    return xasprintf(
        "its proxy has ended, so it reaches nothing; \"abx-tui restart %s\" resumes it "
        "with a new one",
        session->spec.name);
}

static void on_revived(void *context, const char *why)
{
    struct egress *egress = context;
    struct session *session = egress->session;
    AUTO_FREE char *loss = describe_loss(session);
    egress_forget(session);
    if (why) {
        log_line("%s: %s", session->spec.name, why);
        if (egress->child)
            child_cancel(egress->child);
        disconnect(egress);
    }
    strv_remove(&session->spec.warnings, why ? REVIVED : loss);
    announce(session, why ? loss : REVIVED);
}

/* A proxy's keys die with it, so only one that had none can be replaced. */
static void on_mourned(void *context)
{
    static const struct egress_events events = {on_revived};
    struct egress *egress = context;
    struct session *session = egress->session;
    uint64_t now = uv_now(session->server->loop);
    if (egress->finishing)
        return;
    /* A start that first has to get its image tries again, and starts a proxy of its own. */
    if (session->phase == PHASE_STARTING) {
        timer_start(egress->mourner, MOURN_MS);
        return;
    }
    log_line("%s: its proxy has ended", session->spec.name);
    if (now >= egress->revivals_until) {
        egress->revivals_until = now + REVIVALS_MS;
        egress->revivals = 0;
    }
    AUTO_FREE char *path = session_path(session, LAUNCH_FILE);
    AUTO_JS json_object *launch = egress_load_launch(path);
    if (!launch || ++egress->revivals > REVIVALS_MAX) {
        on_revived(egress, launch ? "its proxy keeps ending" : "its proxy's keys went with it");
        return;
    }
    keep(&egress->launch, launch);
    egress_start(session, life_connect(session), &events, egress);
}

static void on_deadline(void *context)
{
    struct egress *egress = context;
    if (egress->child)
        child_cancel(egress->child);
    lose(egress, "does not answer");
}

static void on_ended(void *context)
{
    struct egress *egress = context;
    /* While it starts, its exit has the better explanation. */
    if (egress->events && egress->child) {
        conn_close(egress->conn);
        egress->conn = NULL;
    } else {
        lose(egress, "has ended");
    }
}

static void on_exited(void *context, const struct child_result *result)
{
    struct egress *egress = context;
    egress->child = NULL;
    AUTO_FREE char *why = xasprintf("could not start: %s", result->why);
    if (egress->events)
        lose(egress, why);
}

static void post(struct egress *egress, int id, json_object *request)
{
    js_set_int(request, "id", id);
    conn_send_json(egress->conn, request);
    json_object_put(request);
}

static void on_started(struct egress *egress, json_object *reply)
{
    struct session *session = egress->session;
    struct err err;
    AUTO_STRV struct strv warnings = {0};
    if (js_get(reply, "error")) {
        AUTO_FREE char *clean = text_cleaned(js_str(reply, "error", ""));
        be_ready(egress, clean);
        return;
    }
    if (session->phase == PHASE_STARTING) {
        AUTO_FREE char *path = session_path(session, LAUNCH_FILE);
        egress_store_launch(path, egress->launch);
        egress->young_until = uv_now(session->server->loop) + YOUNG_MS;
    }
    js_strv(reply, "warnings", &warnings);
    for (size_t i = 0; i < warnings.len; i++)
        warn(session, warnings.items[i]);
    json_object *facts = js_new("confinement", js_str(reply, "confinement", NULL));
    js_set_str(facts, "audit", js_str(reply, "audit", NULL));
    js_set(session->protections, "proxy", facts);
    for (size_t i = 0; i < session->spec.forwards.len; i++)
        post(egress, ID_LAUNCH_FORWARD, egress_forward_request(session->spec.forwards.items[i]));
    AUTO_FREE char *staged = argv_staged(session->server->paths, session->id);
    bool ok = egress_stage_trust(staged, js_str(reply, "ca", ""), egress->launch, &err) &&
              store_record(session, &err);
    if (ok && js_bool(egress->launch, "offer"))
        consent_offer_presets(session);
    be_ready(egress, ok ? NULL : err.text);
}

static void warn_of_redactions(struct session *session, const struct err *err)
{
    AUTO_FREE char *text =
        xasprintf("its redacted secrets do not outlast a restart: %s", err->text);
    warn(session, text);
}

static void store_redactions(struct session *session, json_object *redactions)
{
    AUTO_FREE char *path = session_path(session, REDACTIONS_FILE);
    struct err err;
    if (!egress_store_redactions(path, redactions, &err))
        warn_of_redactions(session, &err);
}

static json_object *make_start_request(struct egress *egress)
{
    struct session *session = egress->session;
    AUTO_FREE char *path = session_path(session, REDACTIONS_FILE);
    struct err err;
    json_object *request =
        egress_start_request(session->server->paths, &session->spec, egress->launch);
    if (!egress_load_redactions(path, request, &err))
        warn_of_redactions(session, &err);
    return request;
}

static void on_frame(void *context, uint8_t type, struct reader *payload)
{
    struct egress *egress = context;
    AUTO_JS json_object *message = type == PROTO_JSON ? js_parse(payload->at, payload->left) : NULL;
    const char *error = js_str(message, "error", NULL);
    int64_t id = js_int(message, "id", 0);
    if (js_get(message, "hosts"))
        keep(&egress->hosts, js_get(message, "hosts"));
    if (strcmp(js_str(message, "event", ""), "state") == 0) {
        /* Only its last state has hosts, and by then it has closed every port. */
        if (!js_get(message, "hosts"))
            consent_follow_forwards(egress->session, js_get(egress->state, "forwards"),
                                    js_get(message, "forwards"));
        keep(&egress->state, message);
        consent_follow(egress->session, egress->finishing ? NULL : js_get(message, "questions"));
        server_touch_list(egress->session->server);
    } else if (strcmp(js_str(message, "event", ""), "finding") == 0) {
        notice_finding(egress->session, js_str(message, "kinds", ""), js_str(message, "host", ""),
                       js_str(message, "outcome", ""));
    } else if (js_get(message, "redactions")) {
        store_redactions(egress->session, js_get(message, "redactions"));
    } else if (id == ID_START && egress->events) {
        on_started(egress, message);
    } else if (id == ID_LAUNCH_FORWARD && error) {
        warn(egress->session, error);
    } else if (id == ID_CLIENT && egress->pending > 0) {
        if (error && !egress->error)
            egress->error = text_cleaned(error);
        if (--egress->pending == 0)
            answer_clients(egress, egress->error);
    }
}

static bool connect_to_proxy(struct egress *egress, const char *path)
{
    static const struct conn_events events = {.frame = on_frame, .ended = on_ended};
    int fd = sock_connect(path);
    if (fd >= 0)
        egress->conn = conn_open(egress->session->server->loop, fd, MESSAGE_MAX, &events, egress);
    return egress->conn != NULL;
}

void egress_prepare(struct session *session, json_object *request)
{
    keep(&egress_of(session)->launch, js_get(request, "proxy"));
}

void egress_forget(struct session *session)
{
    if (session->egress)
        keep(&session->egress->launch, NULL);
}

void egress_start(struct session *session, int init, const struct egress_events *events,
                  void *context)
{
    static const struct strv nothing;
    struct egress *egress = egress_of(session);
    AUTO_CLOSE int bridge = init;
    AUTO_FREE char *path = session_path(session, "egress.sock");
    AUTO_FREE char *log_path = session_path(session, "proxy.log");
    AUTO_CLOSE int log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    AUTO_CLOSE int listener = sock_listen(path);
    disconnect(egress);
    keep(&egress->state, NULL);
    keep(&egress->hosts, NULL);
    egress->finishing = false;
    egress->events = events;
    egress->context = context;
    bool ok = bridge >= 0 && log >= 0 && listener >= 0 && connect_to_proxy(egress, path);
    timer_start(egress->deadline, ok ? START_MS : 0);
    if (!ok) {
        log_line("%s: cannot make the proxy's socket and log: %m", session->spec.name);
        return;
    }
    AUTO_STRV struct strv argv = {0};
    strv_add(&argv, session->server->paths->egress);
    egress->child = scope_start(session->server->loop, "proxy",
                                &(struct child_options){.argv = &argv,
                                                        .env = &nothing,
                                                        .pass_fd = listener,
                                                        .second_fd = bridge,
                                                        .log_fd = log,
                                                        .done = on_exited,
                                                        .context = egress});
    post(egress, ID_START, make_start_request(egress));
}

void egress_adopt(struct session *session)
{
    AUTO_FREE char *path = session_path(session, "egress.sock");
    if (spec_proxied(&session->spec) && !session->parent &&
        !connect_to_proxy(egress_of(session), path))
        lose(session->egress, "ended while no server was running");
}

void egress_finish(struct session *session)
{
    struct egress *egress = session->egress;
    if (!egress || egress->finishing)
        return;
    egress->finishing = true;
    egress->events = NULL;
    timer_stop(egress->deadline);
    if (!egress->conn)
        return;
    post(egress, 0, js_new("op", "finish"));
    timer_start(egress->deadline, FINISH_MS);
}

bool egress_is_running(const struct session *session)
{
    return session->egress && session->egress->conn;
}

bool egress_is_young(const struct session *session)
{
    return session->egress && uv_now(session->server->loop) < session->egress->young_until;
}

void egress_free(struct session *session)
{
    struct egress *egress = session->egress;
    if (!egress)
        return;
    disconnect(egress);
    timer_free(egress->deadline);
    timer_free(egress->mourner);
    json_object_put(egress->launch);
    json_object_put(egress->state);
    json_object_put(egress->hosts);
    free(egress->error);
    mem_free_at(&session->egress);
}

bool egress_ask(struct session *session, json_object *request, struct err *err)
{
    AUTO_JS json_object *owned = request;
    struct egress *egress = session->egress;
    if (!egress_is_running(session))
        return fail(err, "%s %s", session->spec.name,
                    !spec_proxied(&session->spec)     ? "has no proxy: it needs --network proxy"
                    : session->phase == PHASE_EXITED  ? "has exited"
                    : session->phase == PHASE_RUNNING ? "has lost its proxy; see \"abx-tui list\""
                                                      : "is still starting");
    if (conn_backlog(egress->conn) > BACKLOG_MAX)
        return fail(err, "the proxy of %s does not answer", session->spec.name);
    egress->pending++;
    post(egress, ID_CLIENT, json_object_get(owned));
    return true;
}

bool egress_apply(struct session *session, struct err *err)
{
    json_object *request = js_new("op", "policy");
    js_set(request, "policy", reach_policy(&session->spec));
    return egress_ask(session, request, err);
}

void egress_describe(const struct session *session, json_object *object)
{
    json_object *state = session->egress ? session->egress->state : NULL;
    json_object *tokens = js_get(state, "tokens"), *network = NULL;
    bool counted = js_int(tokens, "input", 0) + js_int(tokens, "output", 0) > 0;
    js_set(object, "tokens", counted ? json_object_get(tokens) : NULL);
    if (spec_proxied(&session->spec) && !session->parent) {
        AUTO_FREE char *refusal = text_cleaned(js_str(state, "last_refusal", ""));
        json_object *forwards = egress_is_running(session) ? js_get(state, "forwards") : NULL;
        network = js_new("last_refusal", *refusal ? refusal : NULL);
        js_set_int(network, "denied", js_int(state, "denied", 0));
        js_set_int(network, "findings", js_int(state, "findings", 0));
        js_set(network, "forwards", forwards ? json_object_get(forwards) : json_object_new_array());
    }
    js_set(object, "network", network);
}

json_object *egress_question(const struct session *session, int64_t id)
{
    json_object *questions = js_get(session->egress ? session->egress->state : NULL, "questions");
    js_each(question, questions)
        if (js_int(question, "id", 0) == id)
            return question;
    return NULL;
}

json_object *egress_hosts(const struct session *session)
{
    return session->egress ? session->egress->hosts : NULL;
}
