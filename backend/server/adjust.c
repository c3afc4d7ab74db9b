#include "backend/server/adjust.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/child.h"
#include "backend/server/store.h"
#include "backend/server/waiter.h"

enum {
    TIMEOUT_S = 30,
    PIDS_UPDATE_SINCE = 404,
    HEALTH_UPDATE_SINCE = 504
};

static const char *const limits[][2] = {
    {"memory", "--memory"}, {"cpus", "--cpus"}, {"pids", "--pids-limit"}};

struct adjustment {
    struct session *session;
    struct child *child;
    struct spec wanted; /* only its limits */
    json_object *wish;
    bool pids_by_hand; /* this podman has no option for it */
};

void adjust_describe(json_object *protections)
{
    for (size_t i = 0; i < COUNT(limits); i++) {
        json_object *limit = js_get(protections, limits[i][0]);
        js_set_bool(limit, "live", js_bool(limit, "enforced"));
    }
}

void adjust_abandon(struct adjustment *adjustment)
{
    if (!adjustment)
        return;
    if (adjustment->child)
        child_abandon(adjustment->child);
    adjustment->session->adjustment = NULL;
    spec_free(&adjustment->wanted);
    json_object_put(adjustment->wish);
    free(adjustment);
}

static void on_updated(void *context, const struct child_result *result)
{
    struct adjustment *adjustment = context;
    struct session *session = adjustment->session;
    struct err err, never;
    bool updated = result->status == 0 || fail(&err, "%s", result->why);
    bool whole =
        updated && (!adjustment->pids_by_hand ||
                    usage_limit_pids(pane_leader(session->pane), adjustment->wanted.pids, &err));
    if (!whole)
        adjustment->wanted.pids = session->spec.pids;
    for (size_t i = 0; updated && i < COUNT(limits); i++) {
        AUTO_FREE char *text = spec_get(&adjustment->wanted, limits[i][0]);
        spec_set(&session->spec, limits[i][0], text, &never);
        js_set_str(js_get(session->protections, limits[i][0]), "limit", text);
    }
    if (updated) {
        session->reading.trouble = NULL;
        session_set_wish(session, adjustment->wish);
        store_record_or_log(session);
        server_touch_list(session->server);
    }
    waiters_answer(session, WAIT_ADJUSTED, whole ? NULL : err.text);
    adjust_abandon(adjustment);
}

/* Every limit is passed, because podman before 5.4 may reset those that are not. */
static bool make_argv(struct adjustment *adjustment, json_object *changes, struct strv *argv,
                      struct err *err)
{
    const struct session *session = adjustment->session;
    struct facts facts;
    facts_load(session->server->paths, &facts);
    facts_podman(&facts, argv);
    strv_add(argv, "update");
    /* Unless it is repeated, podman checks the disabled health check and refuses its timeout. */
    if (facts.version >= HEALTH_UPDATE_SINCE)
        strv_add(argv, "--no-healthcheck");
    for (size_t i = 0; i < COUNT(limits); i++) {
        const char *name = limits[i][0];
        AUTO_FREE char *old = spec_get(&session->spec, name);
        if (!spec_set(&adjustment->wanted, name, js_str(changes, name, old), err))
            return fail_wrap(err, "%s", name);
        AUTO_FREE char *text = spec_get(&adjustment->wanted, name);
        bool live = js_bool(js_get(session->protections, name), "live");
        if (live && strcmp(name, "pids") == 0 && facts.version < PIDS_UPDATE_SINCE)
            adjustment->pids_by_hand = adjustment->wanted.pids != session->spec.pids;
        else if (live)
            strv_add_all(argv, limits[i][1], text, i == 0 ? "--memory-swap" : NULL, text);
        else if (strcmp(text, old) != 0)
            return fail(err, "this host cannot change the %s limit of a running sandbox", name);
    }
    strv_add(argv, session->container);
    return true;
}

bool adjust_start(struct session *session, json_object *changes, json_object *wish, struct err *err)
{
    if (session->phase != PHASE_RUNNING || !session->container || !session->protections)
        return fail(err, "%s has no running sandbox of its own", session->spec.name);
    if (session->adjustment)
        return fail(err, "the last change is still being applied");
    AUTO_STRV struct strv argv = {0};
    struct adjustment *adjustment = session->adjustment = xcalloc(1, sizeof *adjustment);
    *adjustment = (struct adjustment){.session = session, .wish = json_object_get(wish)};
    if (!make_argv(adjustment, changes, &argv, err)) {
        adjust_abandon(adjustment);
        return false;
    }
    adjustment->child = child_start(
        session->server->loop,
        &(struct child_options){
            .argv = &argv, .timeout_s = TIMEOUT_S, .done = on_updated, .context = adjustment});
    return true;
}
