#include "backend/server/reconcile.h"

#include <inttypes.h>
#include <stdlib.h>

#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/sandbox/container.h"
#include "backend/server/life.h"
#include "backend/server/trouble.h"

enum {
    INTERVAL_MS = 5000,
    RETRY_MS = 1000,
    RETRY_MAX_MS = 300000
};

struct reconciler {
    struct server *server;
    struct child *child;
    uint64_t next_at;
    struct timer *retry;
    uint64_t retry_ms;   /* 0 unless podman has failed us, and may have left a container behind */
    struct buf expected; /* the ids of the sandboxes that ran before podman was asked */
};

static bool is_listed(json_object *containers, uint32_t id)
{
    js_each(entry, containers)
        if (container_session(entry) == id)
            return true;
    return false;
}

/* By its folder, so that the container of a session whose record is damaged is left alone. */
static bool is_orphan(const struct server *server, uint32_t id)
{
    AUTO_FREE char *folder = xasprintf("%s/sessions/%08" PRIx32, server->paths->state, id);
    return id != 0 && !session_by_id(server, id) && !file_exists(folder);
}

/* Says whether there were any. */
static bool remove_orphans(const struct server *server, json_object *containers)
{
    bool any = false;
    js_each(entry, containers) {
        if (!is_orphan(server, container_session(entry)))
            continue;
        container_remove(server->loop, server->paths, js_str(entry, "Id", ""), NULL, NULL);
        any = true;
    }
    return any;
}

static void on_listed(void *context, const struct child_result *result)
{
    struct reconciler *self = context;
    struct server *server = self->server;
    self->child = NULL;
    AUTO_JS json_object *containers = json_tokener_parse(result->out);
    if (result->status != 0 || !json_object_is_type(containers, json_type_array)) {
        AUTO_FREE char *text = xasprintf("cannot list containers: %s", result->why);
        if (result->timed_out)
            reconcile_later(self, text);
        else if (self->retry_ms)
            reconcile_later(self, NULL);
        else
            log_line("%s", text);
        return;
    }
    for (struct reader ids = reader_of(self->expected.data, self->expected.len); ids.left;) {
        struct session *session = session_by_id(server, reader_u32(&ids));
        if (session && session->phase == PHASE_RUNNING && !is_listed(containers, session->id))
            life_abort(session, "its container was removed from outside");
    }
    if (remove_orphans(server, containers) && self->retry_ms) {
        reconcile_later(self, NULL);
        return;
    }
    self->retry_ms = 0;
    timer_stop(self->retry);
    trouble_set(server, TROUBLE_PODMAN, NULL);
}

void reconcile_later(struct reconciler *reconciler, const char *trouble)
{
    if (trouble)
        trouble_set(reconciler->server, TROUBLE_PODMAN, trouble);
    reconciler->retry_ms = zmin(reconciler->retry_ms * 3 / 2 + RETRY_MS, RETRY_MAX_MS);
    timer_start(reconciler->retry, reconciler->retry_ms);
}

void reconcile(struct reconciler *reconciler)
{
    const struct server *server = reconciler->server;
    AUTO_FREE char *probed = xasprintf("%s/host.json", server->paths->state);
    bool first = reconciler->next_at == 0;
    if (reconciler->child || uv_now(server->loop) < reconciler->next_at)
        return;
    reconciler->next_at = uv_now(server->loop) + INTERVAL_MS;
    reconciler->expected.len = 0;
    for (const struct session *session = server->sessions; session; session = session->next)
        if (session->phase == PHASE_RUNNING && session->container && !life_is_adopting(session))
            buf_u32(&reconciler->expected, session->id);
    /* Only an earlier server can have left orphans, and only if it ever used podman. */
    if (reconciler->expected.len > 0 || reconciler->retry_ms || (first && file_exists(probed)))
        reconciler->child = container_list(server->loop, server->paths, on_listed, reconciler);
}

static void on_retry(void *context)
{
    struct reconciler *reconciler = context;
    reconciler->next_at = 0;
    reconcile(reconciler);
}

struct reconciler *reconciler_new(struct server *server)
{
    struct reconciler *reconciler = xcalloc(1, sizeof *reconciler);
    reconciler->server = server;
    reconciler->retry = timer_new(server->loop, on_retry, reconciler);
    return reconciler;
}

void reconciler_free(struct reconciler *reconciler)
{
    if (reconciler->child)
        child_abandon(reconciler->child);
    timer_free(reconciler->retry);
    buf_free(&reconciler->expected);
    free(reconciler);
}
