#include "backend/server/life.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/base/sock.h"
#include "backend/proto/proto.h"
#include "backend/sandbox/container.h"
#include "backend/server/blocking.h"
#include "backend/server/boot.h"
#include "backend/server/client.h"
#include "backend/server/egress.h"
#include "backend/server/handover.h"
#include "backend/server/inquiry.h"
#include "backend/server/life_state.h"
#include "backend/server/notice.h"
#include "backend/server/process.h"
#include "backend/server/protection.h"
#include "backend/server/reconcile.h"
#include "backend/server/restraint.h"
#include "backend/server/signing.h"
#include "backend/server/store.h"
#include "backend/server/tether.h"
#include "backend/server/waiter.h"
#include "backend/workspace/desk.h"

enum {
    END_MS = INIT_GRACE_MS + 2000
};

struct restart {
    struct spec spec;
    struct strv env;
    unsigned umask;
};

static void wind_down(struct life *life)
{
    server_touch_list(life->session->server);
    life->adopting = false;
    strv_free(&life->env);
    if (life->ending)
        return;
    life->ending = true;
    /* A shutdown can keep both podman and the last server from removing it. */
    if (life->session->container && life->session->outage.cause != OUTAGE_NONE && !life->restarted)
        life->removals = LIFE_REMOVE_TRIES;
    signing_stop(life->session);
    inquiries_drop_waiting(life->session);
    egress_finish(life->session);
    blocking_finish(life->blocking);
    if (life->boot)
        boot_cancel(life->boot, false);
    if (life->process)
        process_release(life->process);
    timer_start(life->deadline, END_MS);
}

static void tell_end(struct session *session, bool failed)
{
    json_object *event = js_new("event", "ended");
    if (failed)
        js_set_str(event, "error", session->reason ? session->reason : "it was stopped");
    js_set(event, "hosts", json_object_get(egress_hosts(session)));
    client_tell(session->launcher, session, event);
}

void life_end(struct life *life, int code, const char *reason)
{
    struct session *session = life->session;
    enum phase was = session->phase;
    if (life->has_exited) {
        code = life->code;
        reason = NULL;
    }
    life->protect_ticket = 0;
    life->holds_exit = false;
    if (was != PHASE_EXITED && !life->restart) {
        session->phase = PHASE_EXITED;
        session->exit_code = code;
        session->reason = code > 0 && !life->ending ? meter_blame(session, code) : NULL;
        session->reason = session->reason ? session->reason : xstrdup(reason);
        egress_forget(session);
        outage_note_ended(session, was == PHASE_RUNNING);
        life->failed = was == PHASE_STARTING && !life->restarted;
        pane_disconnect(session->pane);
        session_note_state(session);
        if (life->failed || session->piped || (session->transient && code == 0))
            life_stop(session);
        else if (!life->stopped)
            store_checkpoint(session);
        if (was == PHASE_STARTING && life->restarted)
            tell_end(session, true);
    }
    wind_down(life);
}

void life_close_process(struct life *life)
{
    process_close(life->process);
    life->process = NULL;
    server_touch(life->session->server);
}

static bool hand_over_pipes(struct session *session, int fds[3])
{
    bool ok = session->launcher != NULL;
    for (int i = 0; i < 3; i++) {
        struct stat info;
        ok = ok && fstat(fds[i], &info) == 0 && S_ISFIFO(info.st_mode);
    }
    ok = ok && conn_send_fds(session->launcher->conn, PROTO_PIPES, fds, 3);
    for (int i = 0; i < 3; i++)
        fd_close(&fds[i]);
    return ok;
}

struct process *life_process(const struct session *session)
{
    return session->life->process;
}

struct blocking *life_blocking(const struct session *session)
{
    return session->life->blocking;
}

static void on_started(void *context, int fds[3])
{
    struct life *life = context;
    struct session *session = life->session;
    if (session->piped ? fds[0] >= 0 && !hand_over_pipes(session, fds)
                       : !pane_connect(session->pane, fds[0], fds[1])) {
        life_end(life, -1, "its terminal or pipes could not be taken over");
        return;
    }
    if (!life->ending)
        blocking_started(life->blocking);
    life->adopting = false;
    strv_free(&life->env);
    server_touch_list(session->server);
    if (life->ending)
        return;
    egress_forget(session);
    timer_stop(life->deadline);
    session->phase = PHASE_RUNNING;
    outage_note_running(session);
    restraint_describe(session);
    store_record_or_log(session);
    meter_sample(session);
    client_tell(session->launcher, session, js_new("event", "started"));
}

static void on_failed(void *context, const char *why)
{
    life_close_process(context);
    life_end(context, -1, why);
}

static void exit_when_ready(struct life *life)
{
    const struct session *session = life->session;
    if (protection_has_caught_up(session, life->protect_ticket) &&
        (life->ending || !pane_is_replaying(session->pane)))
        life_end(life, life->code, NULL);
}

static void on_exited(void *context, int code)
{
    struct life *life = context;
    life->has_exited = life->holds_exit = true;
    life->code = code;
    life->protect_ticket = protection_catch_up(life->session);
    exit_when_ready(life);
}

static void on_denied(void *context, const char *rule, const char *command_line)
{
    notice_denied(((struct life *)context)->session, rule, command_line);
}

static void on_asked(void *context, uint32_t id, const char *rule, const char *command_line)
{
    struct life *life = context;
    if (!life->ending && !restraint_ask(life->session, id, rule, command_line))
        life_end(life, -1, "abx-init asks more questions than it can have");
}

static void on_read_ahead(void *context)
{
    pane_catch_up(((struct life *)context)->session->pane);
}

static void on_ask_gone(void *context, uint32_t id)
{
    inquiry_drop(((struct life *)context)->session, INQUIRY_COMMAND, id);
}

void life_lose_init(void *context)
{
    struct life *life = context;
    life_close_process(life);
    /* While podman runs, it has the better explanation. */
    if (life->session->phase == PHASE_STARTING && life->boot)
        return;
    if (life->session->phase == PHASE_STARTING)
        life_end(life, -1, "abx-init ended before the command started");
    else if (life->adopting)
        life_end(life, -1, "it ended while no server was running");
    else
        life_end(life, 128 + SIGKILL, "it was killed from outside");
}

static void on_deadline(void *context)
{
    struct life *life = context;
    life_close_process(life);
    if (life->boot)
        boot_cancel(life->boot, true);
    life_end(life, -1, "abx-init does not answer");
}

bool life_open_process(struct life *life, int socket)
{
    static const struct process_events events = {.started = on_started,
                                                 .failed = on_failed,
                                                 .exited = on_exited,
                                                 .lost = life_lose_init,
                                                 .denied = on_denied,
                                                 .asked = on_asked,
                                                 .ask_gone = on_ask_gone,
                                                 .read_ahead = on_read_ahead};
    life_close_process(life);
    if (socket >= 0)
        life->process =
            process_open(life->session->server->loop, socket, life->session->piped, &events, life);
    return life->process != NULL;
}

int life_connect(const struct session *session)
{
    if (session->parent)
        session = session_by_id(session->server, session->parent);
    AUTO_FREE char *path = session ? session_path(session, "init.sock") : NULL;
    return path ? sock_connect(path) : -1;
}

struct life *life_new(struct session *session)
{
    struct life *life = xcalloc(1, sizeof *life);
    life->session = session;
    life->blocking = blocking_new(session);
    life->deadline = timer_new(session->server->loop, on_deadline, life);
    return life;
}

static void drop_restart(struct life *life)
{
    if (!life->restart)
        return;
    spec_free(&life->restart->spec);
    strv_free(&life->restart->env);
    free(life->restart);
    life->restart = NULL;
}

void life_free(struct life *life)
{
    drop_restart(life);
    handover_abandon(life->session);
    if (life->boot)
        boot_abandon(life->boot);
    if (life->remover)
        child_abandon(life->remover);
    process_close(life->process);
    blocking_free(life->blocking);
    timer_free(life->deadline);
    strv_free(&life->env);
    free(life->trouble);
    free(life);
}

static void stop_children(const struct session *session)
{
    for (struct session *other = session->server->sessions; other; other = other->next)
        if (other->parent == session->id)
            life_stop(other);
}

bool life_restart(struct session *session, struct spec *spec, struct strv *env, unsigned umask,
                  struct err *err)
{
    struct life *life = session->life;
    if (session->parent || session->piped || life->stopped || session->phase == PHASE_STARTING)
        return fail(err, "%s cannot be restarted: it is %s", session->spec.name,
                    session->parent || session->piped ? "a command that runs for another"
                    : life->stopped                   ? "being stopped"
                                                      : "still starting");
    life->restart = xmalloc(sizeof *life->restart);
    *life->restart = (struct restart){*spec, *env, umask};
    *spec = (struct spec){0};
    *env = (struct strv){0};
    session->phase = PHASE_STARTING;
    session->exit_code = -1;
    free(session->reason);
    session->reason = NULL;
    stop_children(session);
    wind_down(life);
    return true;
}

static void start_again(struct session *session)
{
    struct restart restart = *session->life->restart;
    struct err never;
    *session->life->restart = (struct restart){0};
    life_free(session->life);
    session->life = life_new(session);
    session->life->restarted = true;
    spec_set(&restart.spec, "name", session->spec.name, &never);
    restart.spec.web = session->spec.web;
    spec_free(&session->spec);
    session->spec = restart.spec;
    session->reading = (struct reading){0};
    AUTO_JS json_object *protections = session->protections;
    session->protections = NULL;
    pane_disconnect(session->pane);
    pane_renew(session->pane, "abx-tui: restarted");
    attention_restore(session, false);
    handover_repeat_notices(session, protections);
    life_start(session, &restart.env, restart.umask);
    /* The old checkpoint has a place in the old ring. */
    store_checkpoint(session);
    server_touch_list(session->server);
}

void life_adopt(struct session *session)
{
    struct life *life = session->life;
    session->phase = PHASE_RUNNING;
    life->adopting = true;
    life->removals = session->container ? LIFE_REMOVE_TRIES : 0;
    /* No deadline: a paused container answers when it goes on. */
    if (!life_open_process(life, life_connect(session))) {
        life_lose_init(life);
        return;
    }
    process_adopt(life->process, session->id);
    egress_adopt(session);
    signing_adopt(session);
}

bool life_is_adopting(const struct session *session)
{
    return session->life->adopting;
}

void life_signal(struct session *session, int number)
{
    if (session->life->process)
        process_signal(session->life->process, number);
}

void life_resume(struct session *session)
{
    if (session->life->process)
        process_resume(session->life->process);
}

void life_abort(struct session *session, const char *reason)
{
    life_end(session->life, -1, reason);
}

void life_stop(struct session *session)
{
    if (session->life->stopped)
        return;
    session->life->stopped = true;
    /* What kept its container from going when it exited may have passed. */
    if (session->life->trouble)
        session->life->removals = 1;
    mem_free_at(&session->life->trouble);
    store_forget(session);
    drop_restart(session->life);
    wind_down(session->life);
    stop_children(session);
}

bool life_is_stopped(const struct session *session)
{
    return session->life->stopped;
}

static void on_removed(void *context, const struct child_result *result)
{
    struct life *life = context;
    life->remover = NULL;
    life->removals = result->status == 0 || result->timed_out ? 0 : life->removals - 1;
    if (result->status != 0 && life->removals == 0) {
        life->trouble = xasprintf("its container could not be removed: %s", result->why);
        log_line("%s: %s", life->session->spec.name, life->trouble);
        reconcile_later(life->session->server->reconciler, NULL);
    }
    server_touch(life->session->server);
}

static void depart(struct session *session)
{
    const struct life *life = session->life;
    /* First, since replies go out at once. */
    store_remove(session);
    tell_end(session, life->failed || session->phase == PHASE_STARTING);
    notice_removed(session);
    waiters_gone(session, life->failed ? NULL : life->trouble);
    session_free(session);
}

static void go_on(struct life *life)
{
    if (life->holds_exit) {
        exit_when_ready(life);
    } else if (life->protect_ticket &&
               protection_has_caught_up(life->session, life->protect_ticket)) {
        life->protect_ticket = 0;
        life_spawn_when_ready(life);
    } else if (!life->adopting && !life->ending && !pane_is_replaying(life->session->pane)) {
        handover_end_sandbox(life->session);
    }
}

void life_settle(struct server *server)
{
    for (struct session *next, *session = server->sessions; session; session = next) {
        struct life *life = session->life;
        next = session->next;
        go_on(life);
        if (!life->ending || life->protect_ticket || life->boot || life->process || life->remover ||
            egress_is_running(session))
            continue;
        timer_stop(life->deadline);
        if (life->removals == 0 && (!handover_finish(session) || !protection_finish(session)))
            continue;
        if (life->removals > 0) {
            /* --rm does it too, but only this tells us when the container is gone. */
            life->remover =
                container_remove(server->loop, server->paths, session->container, on_removed, life);
        } else if (life->restart) {
            start_again(session);
        } else if (life->stopped && !tether_is_awaited(session) &&
                   desk_release(session, life->failed)) {
            depart(session);
        }
    }
}
