#include "backend/web/helper.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/config/agent.h"
#include "backend/config/conf.h"
#include "backend/config/presets.h"
#include "backend/web/assets.h"
#include "backend/web/launch.h"
#include "backend/web/roots.h"

struct task {
    const struct paths *paths;
    struct strv roots;
    struct buf input;
    json_object *outcome;
    struct err err;
};

static bool run_start(struct task *task)
{
    AUTO_JS json_object *fields = js_parse(buf_str(&task->input), task->input.len);
    int status = 0;
    AUTO_FREE char *name = launch_run(task->paths, &task->roots, fields, &status, &task->err);
    js_set_str(task->outcome, "started", name);
    js_set_int(task->outcome, "status", status);
    return name != NULL;
}

static bool run_dirs(struct task *task)
{
    AUTO_STRV struct strv offers = {0};
    json_object *body = json_object_new_object();
    bool complete = roots_complete(task->paths, &task->roots, buf_str(&task->input), &offers);
    js_set_strv(body, "dirs", &offers);
    js_set_bool(body, "truncated", !complete);
    js_set(task->outcome, "body", body);
    return true;
}

/* What is wrong with a file of settings is told when a session is started. */
static bool run_options(struct task *task)
{
    const struct paths *paths = task->paths;
    AUTO_STRV struct strv agents = {0}, presets = {0}, variables = {0};
    CLEANUP(conf_free) struct conf user = {0};
    struct err why;
    agent_names(paths, &agents);
    presets_names(paths, &presets, &why);
    strv_extend(&variables, (const char *const *)environ);
    conf_load_user(&(struct conf_context){.paths = paths, .variables = &variables}, &user, &why);
    json_object *body = js_new("home", paths->home);
    js_set_strv(body, "roots", &task->roots);
    js_set_strv(body, "agents", &agents);
    js_set_strv(body, "profiles", &user.profiles);
    js_set_strv(body, "presets", &presets);
    js_set_str(body, "missing", assets_check_terminal(paths, &why) ? NULL : why.text);
    js_set(task->outcome, "body", body);
    return true;
}

bool helper_run(const struct paths *paths, const char *verb)
{
    bool (*run)(struct task *) = strcmp(verb, "start") == 0     ? run_start
                                 : strcmp(verb, "dirs") == 0    ? run_dirs
                                 : strcmp(verb, "options") == 0 ? run_options
                                                                : NULL;
    if (!run)
        return false;
    struct task task = {.paths = paths, .outcome = json_object_new_object()};
    if (!fd_read_all(STDIN_FILENO, WEB_JSON_MAX, &task.input))
        fail_errno(&task.err, "cannot read the request");
    if (*task.err.text || !roots_load(paths, &task.roots, &task.err) || !run(&task))
        js_set_str(task.outcome, "error", task.err.text);
    puts(js_text(task.outcome, false));
    strv_free(&task.roots);
    buf_free(&task.input);
    json_object_put(task.outcome);
    return true;
}
