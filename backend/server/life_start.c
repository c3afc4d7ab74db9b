/* A session's start: the container, the proxy and the guard, and then its command. */
#include <stdlib.h>

#include "backend/base/file.h"
#include "backend/sandbox/argv.h"
#include "backend/server/adjust.h"
#include "backend/server/blocking.h"
#include "backend/server/boot.h"
#include "backend/server/client.h"
#include "backend/server/egress.h"
#include "backend/server/held_questions.h"
#include "backend/server/life_state.h"
#include "backend/server/process.h"
#include "backend/server/protection.h"
#include "backend/server/restraint.h"
#include "backend/server/signing.h"
#include "backend/server/store.h"

void life_spawn_when_ready(struct life *life)
{
    const struct session *session = life->session;
    const struct spec *spec = &session->spec;
    const struct vt *vt = pane_vt(session->pane);
    if (!life->process || life->ending || life->awaits_proxy || life->awaits_protection ||
        life->protect_ticket || blocking_is_pending(life->blocking))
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
        life_close_process(life);
        life_end(life, -1, why);
        return;
    }
    timer_start(life->deadline, LIFE_ANSWER_MS);
    life_spawn_when_ready(life);
}

static void go_on_unless(struct life *life, const char *why)
{
    if (!why) {
        life_spawn_when_ready(life);
    } else if (life->process) {
        life_close_process(life);
        life_end(life, -1, why);
    }
}

static void on_proxy_ready(void *context, const char *why)
{
    ((struct life *)context)->awaits_proxy = false;
    go_on_unless(context, why);
}

static void on_protected(void *context, const char *why)
{
    ((struct life *)context)->awaits_protection = false;
    go_on_unless(context, why);
}

static void on_connected(void *context, int socket)
{
    static const struct egress_events events = {on_proxy_ready};
    struct life *life = context;
    struct session *session = life->session;
    life->removals = session->container ? LIFE_REMOVE_TRIES : 0;
    life_open_process(life, socket);
    life->awaits_proxy = session->container && spec_proxied(&session->spec) &&
                         file_exists(session->server->paths->egress);
    if (life->awaits_proxy)
        egress_start(session, life_connect(session), &events, life);
    life->awaits_protection = protection_is_needed(session);
    if (life->awaits_protection)
        protection_start(session, on_protected, life);
    life_spawn_when_ready(life);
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
    if (session->spec.shield)
        held_questions_follow(session, NULL, NULL);
    server_touch_list(session->server);
    return argv_check(&session->spec, facts, &session->spec.warnings, err) &&
           store_record(session, err);
}

static void on_booted(void *context, const char *why)
{
    struct life *life = context;
    life->boot = NULL;
    server_touch(life->session->server);
    if (life->session->phase != PHASE_STARTING)
        return;
    if (why)
        life_end(life, -1, life->stopped ? "it was stopped before it had started" : why);
    else if (!life->process)
        life_lose_init(life);
    else if (!life->ending && blocking_is_pending(life->blocking))
        blocking_attach(life->blocking);
    else if (!life->ending)
        timer_start(life->deadline, LIFE_ANSWER_MS);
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
    if (!blocking_plan(life->blocking, &err) || !signing_start(session, &err) ||
        !store_record(session, &err)) {
        life_end(life, -1, err.text);
    } else if (session->parent) {
        life->protect_ticket = protection_catch_up(session);
        on_connected(life, life_connect(session));
        on_booted(life, NULL);
    } else {
        AUTO_FREE char *socket = session_path(session, "init.sock");
        life->boot = boot_start(session->server->loop, session->server->paths, &session->spec,
                                session->id, socket, &events, life);
    }
}
