#include "tui/cockpit/far_hook.h"

#include <stdlib.h>
#include <unistd.h>

#include "backend/base/text.h"
#include "backend/config/spec.h"
#include "tui/cockpit/cockpit.h"

enum {
    QUEUE_MAX = 64,
    PAUSE_MS = 100,
    TIMEOUT_S = 30
};

struct far_hook {
    struct host *host;
    json_object *queue;
    struct child *child;
    struct timer *pause;
};

static void on_done(void *context, const struct child_result *result)
{
    struct far_hook *hook = context;
    hook->child = NULL;
    if (result->status != 0 && host_may_interrupt(hook->host, INTERRUPT_NOTICE))
        cockpit_complain(hook->host->cockpit, "on_state: %s", result->why);
    timer_start(hook->pause, PAUSE_MS);
}

static void set_name(struct strv *env, const char *variable, const char *prefix, const char *name)
{
    struct err ignored;
    AUTO_FREE char *value =
        xasprintf("%s%s", prefix, spec_check_name(name, &ignored) ? name : "unnamed");
    strv_setenv(env, variable, value);
}

static void set_state(struct strv *env, const char *variable, const char *name)
{
    strv_setenv(env, variable, state_parse(name) == STATE_COUNT ? "" : name);
}

/* The name and the folder begin with HOST:, so that no command takes them for ones of this machine.
 */
static void describe(const struct host *host, json_object *event, struct strv *env)
{
    AUTO_FREE char *prefix = host_label(host, ""),
                   *dir = host_label(host, js_str(event, "dir", ""));
    AUTO_FREE char *clean_dir = text_cleaned(dir),
                   *detail = text_cleaned(js_str(event, "detail", ""));
    int code = (int)js_int(event, "exit_code", -1);
    AUTO_FREE char *exit_code = code < 0 ? xstrdup("") : xasprintf("%d", code);
    strv_setenv(env, "ABX_ON_HOST", host_name(host));
    set_name(env, "ABX_SESSION", prefix, js_str(event, "name", ""));
    set_name(env, "ABX_AGENT", "", js_str(event, "agent", ""));
    set_state(env, "ABX_STATE", js_str(event, "state", ""));
    set_state(env, "ABX_PREVIOUS", js_str(event, "previous", ""));
    strv_setenv(env, "ABX_DETAIL", detail);
    strv_setenv(env, "ABX_DIR", clean_dir);
    strv_setenv(env, "ABX_EXIT_CODE", exit_code);
}

static void run_next(void *context)
{
    struct far_hook *hook = context;
    const struct cockpit *cockpit = hook->host->cockpit;
    if (hook->child || timer_running(hook->pause) || js_len(hook->queue) == 0 ||
        cockpit->prefs.on_state.len == 0)
        return;
    AUTO_STRV struct strv env = {0}, variables = {0};
    strv_extend(&env, (const char *const *)environ);
    js_strv(json_object_array_get_idx(hook->queue, 0), "variables", &variables);
    json_object_array_del_idx(hook->queue, 0, 1);
    for (size_t i = 0; i < variables.len; i++)
        strv_putenv(&env, variables.items[i]);
    hook->child =
        child_start(cockpit->loop, &(struct child_options){.argv = &cockpit->prefs.on_state,
                                                           .env = &env,
                                                           .timeout_s = TIMEOUT_S,
                                                           .done = on_done,
                                                           .context = hook});
}

void far_hook_run(struct host *host, json_object *event)
{
    if (host->cockpit->prefs.on_state.len == 0)
        return;
    if (!host->hook) {
        host->hook = xcalloc(1, sizeof *host->hook);
        *host->hook =
            (struct far_hook){.host = host,
                              .queue = json_object_new_array(),
                              .pause = timer_new(host->cockpit->loop, run_next, host->hook)};
    }
    AUTO_STRV struct strv variables = {0};
    json_object *change = json_object_new_object();
    describe(host, event, &variables);
    js_set_strv(change, "variables", &variables);
    if (js_len(host->hook->queue) == QUEUE_MAX)
        json_object_array_del_idx(host->hook->queue, 0, 1);
    json_object_array_add(host->hook->queue, change);
    run_next(host->hook);
}

void far_hook_free(struct far_hook *hook)
{
    if (!hook)
        return;
    if (hook->child)
        child_abandon(hook->child);
    timer_free(hook->pause);
    json_object_put(hook->queue);
    free(hook);
}
