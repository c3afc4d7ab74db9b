#include "backend/server/server.h"
#include "backend/policy/warden.h"

#include "backend/server/client.h"
#include "backend/server/hook.h"
#include "backend/server/layout.h"
#include "backend/server/life.h"
#include "backend/server/meter.h"
#include "backend/server/notice.h"
#include "backend/server/reconcile.h"
#include "backend/server/store.h"
#include "backend/server/waiter.h"
#include "backend/workspace/desk.h"

static void close_when_quiet(struct server *server)
{
    bool starting = false;
    for (const struct session *session = server->sessions; session; session = session->next)
        starting |= session->phase == PHASE_STARTING || warden_is_busy(session);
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
    server->layout = layout_store_new(loop, paths);
    server->hooks = hooks_new(server);
    server->desk = desk_new(server);
    server->meter = timer_new(loop, meter_tick, server);
    server->reconciler = reconciler_new(server);
    uv_prepare_init(loop, &server->settler);
    server->settler.data = server;
    uv_prepare_start(&server->settler, settle);
}

void server_finish(struct server *server)
{
    for (struct session *session = server->sessions; session; session = session->next)
        if (session->phase == PHASE_RUNNING && !life_is_stopped(session))
            store_checkpoint(session);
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
