#include "backend/server/server.h"

#include <unistd.h>

#include "backend/login/outage.h"
#include "backend/server/client.h"
#include "backend/server/hook.h"
#include "backend/server/layout.h"
#include "backend/server/life.h"
#include "backend/server/meter.h"
#include "backend/server/mismatch.h"
#include "backend/server/notice.h"
#include "backend/server/protection.h"
#include "backend/server/reconcile.h"
#include "backend/server/reserve.h"
#include "backend/server/store.h"
#include "backend/server/tether.h"
#include "backend/server/trouble.h"
#include "backend/server/waiter.h"
#include "backend/workspace/desk.h"

enum {
    CLOSE_MS = 15000
};

static void close_when_quiet(struct server *server)
{
    bool starting = false;
    for (const struct session *session = server->sessions; session; session = session->next)
        starting |= session->phase == PHASE_STARTING;
    if (starting && uv_now(server->loop) < server->close_by)
        server_touch_at(server, server->close_by);
    else
        uv_stop(server->loop);
}

static void settle(uv_prepare_t *handle)
{
    struct server *server = handle->data;
    while (server->unsettled) {
        server->unsettled = false;
        tethers_settle(server);
        life_settle(server);
        desk_settle(server->desk);
        notices_settle(server);
        meter_settle(server);
        for (struct client *client = server->clients; client; client = client->next)
            client_settle(client);
        waiters_settle(server);
    }
    if (server->close_by)
        close_when_quiet(server);
}

static void on_wake(void *context)
{
    server_touch(context);
}

void server_init(struct server *server, uv_loop_t *loop, const struct paths *paths)
{
    *server = (struct server){.loop = loop, .paths = paths, .list_version = 1};
    server->wake = timer_new(loop, on_wake, server);
    server->reserve = reserve_new(server);
    server->troubles = troubles_new(server);
    server->layout = layout_store_new(loop, paths);
    server->hooks = hooks_new(server);
    server->desk = desk_new(server);
    server->meter = timer_new(loop, meter_tick, server);
    server->reconciler = reconciler_new(server);
    uv_prepare_init(loop, &server->settler);
    server->settler.data = server;
    uv_prepare_start(&server->settler, settle);
}

void server_describe(const struct server *server, json_object *status)
{
    int64_t sessions = 0, cockpits = 0;
    AUTO_STRV struct strv troubles = {0};
    for (const struct session *session = server->sessions; session; session = session->next)
        sessions++;
    for (const struct client *client = server->clients; client; client = client->next)
        cockpits += client->watching;
    js_set_int(status, "pid", getpid());
    version_describe(status);
    js_set_str(status, "program", server->paths->self);
    js_set_bool(status, "replaced", mismatch_is_replaced(server->paths));
    js_set_str(status, "socket", server->paths->socket);
    js_set_int(status, "sessions", sessions);
    js_set_int(status, "cockpits", cockpits);
    troubles_list(server, &troubles);
    js_set_strv(status, "troubles", &troubles);
}

static bool save_all(struct server *server, struct err *err)
{
    for (struct session *session = server->sessions; session; session = session->next)
        if (session->phase == PHASE_RUNNING && !life_is_stopped(session))
            store_checkpoint(session);
    return troubles_save_now(server, err);
}

bool server_shut_down(struct server *server, bool restart, bool force, struct err *err)
{
    for (const struct session *session = server->sessions; session; session = session->next)
        if (session->piped && !life_is_stopped(session) && !(restart && tether_would_last(session)))
            return fail(err,
                        "%s runs on pipes, and would end with the server; wait for it, or stop it",
                        session->spec.name);
    if (!force && !save_all(server, err))
        return fail(err, "%s\nWith --force, what is not saved is lost.", err->text);
    server->restarting = restart;
    server->close_by = uv_now(server->loop) + CLOSE_MS;
    return true;
}

void server_finish(struct server *server)
{
    struct err logged;
    outage_note_leaving(server);
    save_all(server, &logged);
    layout_store_free(server->layout);
    AUTO_JS json_object *bye = js_new("event", "bye");
    js_set_bool(bye, "restarting", server->restarting);
    while (server->clients) {
        client_send(server->clients, bye);
        client_free(server->clients);
    }
    while (server->sessions)
        session_free(server->sessions);
    reconciler_free(server->reconciler);
    hooks_free(server->hooks);
    desk_free(server->desk);
    troubles_free(server->troubles);
    reserve_free(server->reserve);
    timer_free(server->meter);
    timer_free(server->wake);
    uv_close((uv_handle_t *)&server->settler, NULL);
}

void server_touch(struct server *server)
{
    server->unsettled = true;
}

void server_touch_list(struct server *server)
{
    server->list_version++;
    server->unsettled = true;
}

void server_touch_at(struct server *server, uint64_t when)
{
    uint64_t now = uv_now(server->loop);
    if (timer_running(server->wake) && server->wake_at <= when)
        return;
    server->wake_at = when;
    timer_start(server->wake, when > now ? when - now : 0);
}
