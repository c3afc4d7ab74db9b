#include "backend/server/life.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/base/sock.h"
#include "backend/policy/warden.h"
#include "backend/proto/proto.h"
#include "backend/sandbox/argv.h"
#include "backend/sandbox/container.h"
#include "backend/server/adjust.h"
#include "backend/server/blocking.h"
#include "backend/server/boot.h"
#include "backend/server/client.h"
#include "backend/server/egress.h"
#include "backend/server/inquiry.h"
#include "backend/server/notice.h"
#include "backend/server/process.h"
#include "backend/server/restraint.h"
#include "backend/server/store.h"
#include "backend/server/waiter.h"
#include "backend/workspace/desk.h"

enum {
    ANSWER_MS = 30000,
    END_MS = INIT_GRACE_MS + 2000,
    REMOVE_TRIES = 2
};

struct restart {
    struct spec spec;
    struct strv env;
    unsigned umask;
};

struct life {
    struct session *session;
    struct strv env; /* only until it has started */
    unsigned umask;
    struct boot *boot;
    struct process *process;
    struct blocking *blocking;
    struct child *remover;
    struct timer *deadline;
    int removals;            /* how many tries at removing its container are left */
    char *trouble;           /* why the last of them failed */
    struct restart *restart; /* what starts once the old has gone */
    uint64_t git_ticket;     /* while an exec's start, or any exit, waits for the warden */
    int code;                /* of that exit */
    bool awaits_proxy, has_exited;
    bool adopting, ending, failed, stopped, restarted;
};

static void wind_down(struct life *life)
{
    server_touch_list(life->session->server);
    life->adopting = false;
    strv_free(&life->env);
    if (life->ending)
        return;
    life->ending = true;
    inquiries_drop_all(life->session);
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

static void end(struct life *life, int code, const char *reason)
{
    struct session *session = life->session;
    enum phase was = session->phase;
    if (life->has_exited) {
        code = life->code;
        reason = NULL;
    }
    life->git_ticket = 0;
    if (was != PHASE_EXITED && !life->restart) {
        session->phase = PHASE_EXITED;
        session->exit_code = code;
        session->reason = code > 0 && !life->ending ? meter_blame(session, code) : NULL;
        session->reason = session->reason ? session->reason : xstrdup(reason);
        egress_forget(session);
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

static void close_process(struct life *life)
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
    if (session->piped ? !hand_over_pipes(session, fds)
                       : !pane_connect(session->pane, fds[0], fds[1])) {
        end(life, -1, "its terminal or pipes could not be taken over");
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
    restraint_describe(session);
    store_record_or_log(session);
    meter_sample(session);
    client_tell(session->launcher, session, js_new("event", "started"));
}

static void on_failed(void *context, const char *why)
{
    close_process(context);
    end(context, -1, why);
}

static void on_exited(void *context, int code)
{
    struct life *life = context;
    life->has_exited = true;
    life->code = code;
    life->git_ticket = warden_catch_up(life->session);
    if (warden_has_caught_up(life->session, life->git_ticket))
        end(life, code, NULL);
}

static void on_denied(void *context, const char *rule, const char *command_line)
{
    notice_denied(((struct life *)context)->session, rule, command_line);
}

static void on_asked(void *context, uint32_t id, const char *rule, const char *command_line)
{
    struct life *life = context;
    if (!life->ending && !restraint_ask(life->session, id, rule, command_line))
        end(life, -1, "abx-init asks more questions than it can have");
}

static void on_ask_gone(void *context, uint32_t id)
{
    inquiry_drop(((struct life *)context)->session, INQUIRY_COMMAND, id);
}

static void on_lost(void *context)
{
    struct life *life = context;
    close_process(life);
    /* While podman runs, it has the better explanation. */
    if (life->session->phase == PHASE_STARTING && life->boot)
        return;
    if (life->session->phase == PHASE_STARTING)
        end(life, -1, "abx-init ended before the command started");
    else if (life->adopting)
        end(life, -1, "it ended while no server was running");
    else
        end(life, 128 + SIGKILL, "it was killed from outside");
}

static void on_deadline(void *context)
{
    struct life *life = context;
    close_process(life);
    if (life->boot)
        boot_cancel(life->boot, true);
    end(life, -1, "abx-init does not answer");
}

static bool open_process(struct life *life, int socket)
{
    static const struct process_events events = {.started = on_started,
                                                 .failed = on_failed,
                                                 .exited = on_exited,
                                                 .lost = on_lost,
                                                 .denied = on_denied,
                                                 .asked = on_asked,
                                                 .ask_gone = on_ask_gone};
    close_process(life);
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

/* Nothing runs until all that it depends on is in place. */
static void spawn_when_ready(struct life *life)
{
    const struct session *session = life->session;
    const struct spec *spec = &session->spec;
    const struct vt *vt = pane_vt(session->pane);
    if (!life->process || life->ending || life->awaits_proxy || life->git_ticket ||
        blocking_is_pending(life->blocking))
        return;
    AUTO_STRV struct strv rules = {0}, writable = {0};
    blocking_filter_rules(life->blocking, &rules);
    if (session->container)
        restraint_list_writable(spec, &writable);
    process_spawn(life->process,
                  &(struct init_spawn){.tag = session->id,
                                       .first = !session->parent,
                                       .pipes = session->piped,
                                       .proxy_port = spec_proxied(spec) ? SPEC_PROXY_PORT : 0,
                                       .cols = vt_cols(vt),
                                       .rows = vt_rows(vt),
                                       .umask = life->umask,
                                       .cwd = (char *)spec_working_folder(spec),
                                       .argv = spec->command,
                                       .env = life->env,
                                       .rules = rules,
                                       .asks = spec->asks,
                                       .writable = writable});
}

void life_guarded(struct session *session, const char *why)
{
    struct life *life = session->life;
    if (why) {
        close_process(life);
        end(life, -1, why);
        return;
    }
    timer_start(life->deadline, ANSWER_MS);
    spawn_when_ready(life);
}

static void on_proxy_ready(void *context, const char *why)
{
    struct life *life = context;
    life->awaits_proxy = false;
    if (!why) {
        spawn_when_ready(life);
    } else if (life->process) {
        close_process(life);
        end(life, -1, why);
    }
}

static void on_connected(void *context, int socket)
{
    static const struct egress_events events = {on_proxy_ready};
    struct life *life = context;
    struct session *session = life->session;
    life->removals = session->container ? REMOVE_TRIES : 0;
    open_process(life, socket);
    life->awaits_proxy = session->container && spec_proxied(&session->spec) &&
                         file_exists(session->server->paths->egress);
    if (life->awaits_proxy)
        egress_start(session, life_connect(session), &events, life);
    spawn_when_ready(life);
}

static void on_progress(void *context, const char *text, size_t len)
{
    struct session *session = ((struct life *)context)->session;
    pane_print(session->pane, text, len);
    if (!session->launcher || !client_keeps_up(session->launcher))
        return;
    json_object *event = js_new("event", "progress");
    js_set(event, "text", json_object_new_string_len(text, (int)len));
    client_tell(session->launcher, session, event);
}

static bool on_approve(void *context, const struct facts *facts, struct err *err)
{
    struct session *session = ((struct life *)context)->session;
    json_object_put(session->protections);
    session->protections = argv_protections(&session->spec, facts);
    adjust_describe(session->protections);
    server_touch_list(session->server);
    return argv_check(&session->spec, facts, &session->spec.warnings, err) &&
           warden_start(session, err) && store_record(session, err);
}

static void on_booted(void *context, const char *why)
{
    struct life *life = context;
    life->boot = NULL;
    server_touch(life->session->server);
    if (life->session->phase != PHASE_STARTING)
        return;
    if (why)
        end(life, -1, life->stopped ? "it was stopped before it had started" : why);
    else if (!life->process)
        on_lost(life);
    else if (!life->ending && blocking_is_pending(life->blocking))
        blocking_attach(life->blocking);
    else if (!life->ending)
        timer_start(life->deadline, ANSWER_MS);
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

void life_start(struct session *session, struct strv *env, unsigned umask)
{
    static const struct boot_events events = {on_progress, on_approve, on_connected, on_booted};
    struct life *life = session->life;
    struct err err;
    life->env = *env;
    life->umask = umask;
    *env = (struct strv){0};
    free(session->container);
    session->container = spec_sandboxed(&session->spec) && !session->parent
                             ? argv_container_name(session->spec.name, session->id)
                             : NULL;
    if (!blocking_plan(life->blocking, &err) || !store_record(session, &err)) {
        end(life, -1, err.text);
    } else if (session->parent) {
        life->git_ticket = warden_catch_up(session);
        on_connected(life, life_connect(session));
        on_booted(life, NULL);
    } else {
        AUTO_FREE char *socket = session_path(session, "init.sock");
        life->boot = boot_start(session->server->loop, session->server->paths, &session->spec,
                                session->id, socket, &events, life);
    }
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
    spec_free(&session->spec);
    session->spec = restart.spec;
    session->reading = (struct reading){0};
    json_object_put(session->protections);
    session->protections = NULL;
    pane_disconnect(session->pane);
    pane_renew(session->pane, "abx-tui: restarted");
    attention_restore(session, false);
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
    life->removals = session->container ? REMOVE_TRIES : 0;
    /* No deadline: a paused container answers when it goes on. */
    if (!open_process(life, life_connect(session))) {
        on_lost(life);
        return;
    }
    process_adopt(life->process, session->id);
    egress_adopt(session);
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
    end(session->life, -1, reason);
}

void life_stop(struct session *session)
{
    if (session->life->stopped)
        return;
    session->life->stopped = true;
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
    life->removals = result->status == 0 ? 0 : life->removals - 1;
    if (result->status != 0 && life->removals == 0) {
        life->trouble = xasprintf("its container could not be removed: %s", result->why);
        log_line("%s: %s", life->session->spec.name, life->trouble);
    }
    server_touch(life->session->server);
}

static void depart(struct session *session)
{
    const struct life *life = session->life;
    tell_end(session, life->failed || session->phase == PHASE_STARTING);
    notice_removed(session);
    waiters_gone(session, life->failed ? NULL : life->trouble);
    store_remove(session);
    session_free(session);
}

static void go_on_after_warden(struct life *life)
{
    if (!life->git_ticket || !warden_has_caught_up(life->session, life->git_ticket))
        return;
    life->git_ticket = 0;
    if (life->has_exited)
        end(life, life->code, NULL);
    else
        spawn_when_ready(life);
}

void life_settle(struct server *server)
{
    for (struct session *next, *session = server->sessions; session; session = next) {
        struct life *life = session->life;
        next = session->next;
        go_on_after_warden(life);
        if (!life->ending || life->git_ticket || life->boot || life->process || life->remover ||
            egress_is_running(session))
            continue;
        timer_stop(life->deadline);
        if (life->removals == 0 && !warden_finish(session))
            continue;
        if (life->removals > 0) {
            /* --rm does it too, but only this tells us when the container is gone. */
            life->remover =
                container_remove(server->loop, server->paths, session->container, on_removed, life);
        } else if (life->restart) {
            start_again(session);
        } else if (life->stopped && desk_release(session, life->failed)) {
            depart(session);
        }
    }
}
