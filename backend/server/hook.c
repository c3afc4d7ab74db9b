#include "backend/server/hook.h"

#include <stdlib.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/log.h"
#include "backend/config/prefs.h"

enum {
    QUEUE_MAX = 256,
    TIMEOUT_S = 30
};

struct hooks {
    struct server *server;
    struct prefs prefs; /* the last good ones */
    json_object *queue;
    struct child *child;
};

static void run_next(struct hooks *hooks);

static void on_done(void *context, const struct child_result *result)
{
    struct hooks *hooks = context;
    hooks->child = NULL;
    if (result->status != 0)
        log_line("on_state: %s", result->why);
    run_next(hooks);
}

/* What a pane has written goes only into variables, so that no shell reads it as a command. */
static void run_next(struct hooks *hooks)
{
    static const char *const variables[][2] = {
        {"ABX_SESSION", "name"},       {"ABX_AGENT", "agent"},   {"ABX_STATE", "state"},
        {"ABX_PREVIOUS", "previous"},  {"ABX_DETAIL", "detail"}, {"ABX_DIR", "dir"},
        {"ABX_EXIT_CODE", "exit_code"}};
    if (hooks->child || js_len(hooks->queue) == 0 || hooks->prefs.on_state.len == 0)
        return;
    AUTO_STRV struct strv env = {0};
    strv_extend(&env, (const char *const *)environ);
    for (size_t i = 0; i < COUNT(variables); i++) {
        json_object *value = js_get(json_object_array_get_idx(hooks->queue, 0), variables[i][1]);
        strv_setenv(&env, variables[i][0], value ? json_object_get_string(value) : "");
    }
    json_object_array_del_idx(hooks->queue, 0, 1);
    hooks->child =
        child_start(hooks->server->loop, &(struct child_options){.argv = &hooks->prefs.on_state,
                                                                 .env = &env,
                                                                 .timeout_s = TIMEOUT_S,
                                                                 .done = on_done,
                                                                 .context = hooks});
}

void hooks_run(struct hooks *hooks, json_object *event)
{
    struct err ignored;
    prefs_load(hooks->server->paths, &hooks->prefs, &ignored);
    if (hooks->prefs.on_state.len == 0)
        return;
    if (js_len(hooks->queue) == QUEUE_MAX) {
        log_line("on_state is too slow: the oldest of %d waiting changes is dropped", QUEUE_MAX);
        json_object_array_del_idx(hooks->queue, 0, 1);
    }
    json_object_array_add(hooks->queue, json_object_get(event));
    run_next(hooks);
}

struct hooks *hooks_new(struct server *server)
{
    struct hooks *hooks = xcalloc(1, sizeof *hooks);
    hooks->server = server;
    hooks->queue = json_object_new_array();
    return hooks;
}

void hooks_free(struct hooks *hooks)
{
    if (hooks->child)
        child_abandon(hooks->child);
    prefs_free(&hooks->prefs);
    json_object_put(hooks->queue);
    free(hooks);
}
