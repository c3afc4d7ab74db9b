#include "backend/config/counsel.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/edit.h"
#include "backend/config/order.h"
#include "backend/config/place.h"
#include "backend/config/prefs.h"

enum {
    COMPLETIONS_MAX = 1000
};

struct counsel {
    const struct paths *paths;
    json_object *request, *earlier; /* borrowed */
    json_object *reply, *forward;
    struct wish wish;
    struct plan plan;
    struct err err;
};

static void read_wish(struct counsel *c, enum wish_purpose purpose)
{
    json_object *form = js_get(c->request, "wish"), *mounts = js_get(form, "mounts");
    order_wish(form, &c->wish);
    c->wish.purpose = purpose;
    c->wish.prompt = js_str(form, "prompt", NULL);
    js_each(mount, mounts) {
        const char *folder = js_str(mount, "path", "");
        AUTO_FREE char *path = paths_expand(c->paths, ".", folder);
        AUTO_FREE char *real = realpath(path, NULL);
        strv_take(&c->wish.dirs, order_dir(js_str(mount, "name", ""), real ? real : folder,
                                           js_bool(mount, "read_only")));
    }
}

static bool make_plan(struct counsel *c)
{
    if (!plan_make(c->paths, &c->wish, &c->plan, &c->err))
        return false;
    return !c->wish.prompt ||
           (c->wish.agent && js_get(js_get(c->plan.agent.file, "conversation"), "prompt")) ||
           fail(&c->err, "%s takes no first prompt", c->plan.spec.agent);
}

/* The last and the first name stay, since all that the names have in common is read from them. */
static void add_completions(struct counsel *c, const char *typed)
{
    AUTO_FREE char *path = paths_expand(c->paths, ".", typed);
    AUTO_BUF struct buf pattern = {0};
    AUTO_STRV struct strv names = {0};
    for (const char *at = path; *at; at++)
        buf_printf(&pattern, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    buf_puts(&pattern, "*/");
    glob_t found;
    if (strcmp(typed, "~") == 0 || glob(buf_str(&pattern), 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *name = found.gl_pathv[i];
        name[strlen(name) - 1] = '\0';
        if (text_is_clean(name) && (names.len < COMPLETIONS_MAX || i + 1 == found.gl_pathc))
            strv_addf(&names, "%s/", path_base(name));
    }
    globfree(&found);
    js_set_strv(c->reply, "completions", &names);
}

static json_object *earlier_mounts(const struct counsel *c)
{
    json_object *mounts = json_object_new_array();
    AUTO_STRV struct strv dirs = {0};
    js_strv(js_get(c->earlier, "wish"), "dirs", &dirs);
    for (size_t i = 0; i < dirs.len; i++) {
        CLEANUP(place_free) struct place place = {0};
        struct err gone;
        bool there = place_parse(c->paths, "/", dirs.items[i], &place, &gone);
        json_object *mount = js_new("path", there ? place.source : dirs.items[i]);
        js_set_str(mount, "name", there ? place.name : NULL);
        js_set_bool(mount, "read_only", there && place.read_only);
        json_object_array_add(mounts, mount);
    }
    return mounts;
}

/* What a form is filled with before anything is typed. */
static bool ask_opening(struct counsel *c)
{
    AUTO_STRV struct strv agents = {0}, recents = {0}, missing = {0};
    AUTO_FREE char *cwd = getcwd(NULL, 0);
    js_set_str(c->reply, "home", c->paths->home);
    if (c->earlier) {
        order_missing_keys(c->paths, c->earlier, &missing);
        js_set_strv(c->reply, "missing_keys", &missing);
        js_set(c->reply, "mounts", earlier_mounts(c));
        return true;
    }
    agent_names(c->paths, &agents);
    order_recent_folders(c->paths, &recents);
    js_set_strv(c->reply, "agents", &agents);
    js_set_strv(c->reply, "recents", &recents);
    js_set_str(c->reply, "cwd", cwd);
    return true;
}

/* The mounts and rules that come from a file, and so are not the form's to change. */
static json_object *list_fixed(const struct plan *plan)
{
    json_object *fixed = json_object_new_array();
    for (size_t i = 0; i < plan->item_count; i++) {
        const struct conf_item *item = plan->items[i];
        if (item->kind != CONF_MOUNT && item->kind != CONF_DIR && item->kind != CONF_RULE)
            continue;
        AUTO_FREE char *origin = plan_origin(plan, item);
        json_object *row = js_new("value", item->value);
        js_set_bool(row, "is_rule", item->kind == CONF_RULE);
        js_set_bool(row, "read_only", item->read_only);
        js_set_str(row, "from", path_base(origin));
        json_object_array_add(fixed, row);
    }
    return fixed;
}

static void describe_plan(struct counsel *c)
{
    const struct spec *spec = &c->plan.spec;
    json_object *values = json_object_new_object();
    for (const struct spec_option *option = spec_options; option->name; option++) {
        AUTO_FREE char *value = spec_get(spec, option->name);
        js_set_str(values, option->name, value);
    }
    js_set(c->reply, "values", values);
    js_set(c->reply, "fixed", list_fixed(&c->plan));
    js_set_str(c->reply, "dir", spec->dir);
    js_set_str(c->reply, "name", spec->name);
    js_set_strv(c->reply, "rules", &spec->rules);
    js_set_strv(c->reply, "allow", &spec->allow);
    js_set_strv(c->reply, "profiles", &c->plan.user.profiles);
    js_set_bool(c->reply, "has_command", spec->command.len > 0);
    js_set_bool(c->reply, "resumes",
                c->wish.agent && js_get(js_get(c->plan.agent.file, "conversation"), "resume"));
    if (spec->mount_count > 0) {
        js_set_str(c->reply, "source", spec->mounts[0].source);
        js_set_str(c->reply, "target", spec->mounts[0].target);
    }
}

static bool ask_preview(struct counsel *c)
{
    /* A key that is missing here must not stand in the way of changing a limit. */
    read_wish(c, c->earlier ? FOR_REPORT : FOR_PREVIEW);
    bool ok = make_plan(c);
    if (!ok && c->plan.question.kind == QUESTION_NONE)
        js_set_str(c->reply, "problem", c->err.text);
    else if (ok && c->plan.notes.len > 0 && !c->earlier)
        js_set_str(c->reply, "problem", c->plan.notes.items[0]);
    if (c->earlier)
        js_set(c->reply, "order", order_of(c->paths, &c->wish, &c->plan));
    if (js_str(c->request, "complete", NULL))
        add_completions(c, js_str(c->request, "complete", NULL));
    describe_plan(c);
    return true;
}

static bool settle(struct counsel *c, json_object *settled)
{
    int64_t kind = js_int(settled, "kind", 0);
    struct question question = {.subject = (char *)js_str(settled, "subject", ""),
                                .detail = (char *)js_str(settled, "detail", "")};
    question.kind = kind > QUESTION_NONE && kind <= QUESTION_LINKED_GIT ? kind : QUESTION_NONE;
    for (const struct answer *answer = question_answers(&question); answer->word; answer++)
        if (!answer->cancels && strcmp(answer->word, js_str(settled, "answer", "")) == 0)
            return question_settle(c->paths, &question, answer, &c->wish, &c->err);
    return fail(&c->err, "that is no answer to the question");
}

static json_object *describe_question(const struct question *question)
{
    json_object *about = js_new("text", question->text);
    js_set_int(about, "kind", question->kind);
    js_set_str(about, "subject", question->subject);
    js_set_str(about, "detail", question->detail);
    return about;
}

static bool plan_launch(struct counsel *c)
{
    json_object *settled = js_get(c->request, "settled");
    read_wish(c, FOR_LAUNCH);
    c->wish.attended = true;
    js_each(one, settled)
        if (!settle(c, one))
            return false;
    if (make_plan(c))
        c->forward = order_request(c->paths, &c->wish, &c->plan, c->earlier, &c->err);
    if (c->forward && js_str(c->request, "size", NULL))
        js_set_str(js_get(c->forward, "spec"), "size", js_str(c->request, "size", NULL));
    if (c->forward || c->plan.question.kind == QUESTION_NONE)
        return c->forward != NULL;
    js_set(c->reply, "question", describe_question(&c->plan.question));
    return true;
}

/* Keys that were typed in are in the environment only until the request is made. */
static bool ask_launch(struct counsel *c)
{
    AUTO_STRV struct strv missing = {0};
    if (c->earlier)
        order_missing_keys(c->paths, c->earlier, &missing);
    for (size_t i = 0; i < missing.len; i++)
        setenv(missing.items[i], js_str(js_get(c->request, "keys"), missing.items[i], ""), 1);
    bool ok = plan_launch(c);
    for (size_t i = 0; i < missing.len; i++)
        unsetenv(missing.items[i]);
    return ok;
}

static json_object *savable(const struct counsel *c)
{
    static const char *const limits[] = {"cpus", "memory", "pids", "home-size", "tmp-size"};
    json_object *changes = json_object_new_object();
    for (size_t i = 0; i < COUNT(limits); i++) {
        AUTO_FREE char *key = xstrdup(limits[i]), *value = spec_get(&c->plan.spec, key);
        if (!strv_getenv(&c->wish.settings, key))
            continue;
        for (char *dash = key; (dash = strchr(dash, '-'));)
            *dash = '_';
        js_set_str(changes, key, value);
    }
    if (c->wish.dirs.len > 0)
        js_set_strv(changes, "dirs", &c->wish.dirs);
    if (c->wish.rules.len > 0)
        js_set_strv(changes, "block_cmd", &c->wish.rules);
    return changes;
}

static bool ask_save(struct counsel *c)
{
    const struct plan *plan = &c->plan;
    const char *profile = js_str(c->request, "profile", "");
    read_wish(c, c->earlier ? FOR_REPORT : FOR_PREVIEW);
    if (!make_plan(c) && plan->spec.command.len == 0)
        return false;
    AUTO_JS json_object *changes = savable(c);
    AUTO_FREE char *path = *profile ? xasprintf("%s/" PREFS_FILE, c->paths->config)
                           : plan->project.path
                               ? xstrdup(plan->project.path)
                               : xasprintf("%s/%s", plan->spec.dir, conf_project_names[0]);
    if (json_object_object_length(changes) == 0)
        return fail(&c->err, "no mount, limit or rule has been set here");
    const char *const outer_keys[] = {profile, "profiles"};
    for (size_t i = 0; *profile && i < COUNT(outer_keys); i++) {
        json_object *inner = changes;
        changes = json_object_new_object();
        js_set(changes, outer_keys[i], inner);
    }
    js_set_str(c->reply, "path", path);
    return (!*profile || spec_check_name(profile, &c->err)) &&
           edit_file(path, *profile, changes, &c->err);
}

static bool ask_shell(struct counsel *c)
{
    CLEANUP(agent_free) struct agent shell = {0};
    if (!agent_load(c->paths, AGENT_PLAIN, &shell, &c->err))
        return false;
    c->forward = js_new("op", "exec");
    js_set_int(c->forward, "session", js_int(c->request, "session", 0));
    js_set_str(c->forward, "size", js_str(c->request, "size", NULL));
    js_set_strv(c->forward, "command", &shell.command);
    js_set_bool(c->forward, "transient", true);
    return true;
}

static bool ask_home(struct counsel *c)
{
    js_set_str(c->reply, "home", c->paths->home);
    return true;
}

static bool dispatch(struct counsel *c)
{
    static const struct {
        const char *name;
        bool (*run)(struct counsel *counsel);
    } asks[] = {{"home", ask_home},     {"opening", ask_opening}, {"preview", ask_preview},
                {"launch", ask_launch}, {"save", ask_save},       {"shell", ask_shell}};
    const char *name = js_str(c->request, "ask", "");
    for (size_t i = 0; i < COUNT(asks); i++)
        if (strcmp(asks[i].name, name) == 0)
            return asks[i].run(c);
    return fail(&c->err, "the abx-tui there does not know \"%.40s\"; upgrade it", name);
}

bool counsel_add_policy(const struct paths *paths, const char *dir, json_object *request,
                        struct err *err)
{
    AUTO_STRV struct strv policy = {0};
    if (!policy_export(paths, dir, &policy, err))
        return false;
    js_set_strv(request, "policy", &policy);
    return true;
}

json_object *counsel_answer(const struct paths *paths, json_object *request, json_object **forward)
{
    struct counsel c = {.paths = paths,
                        .request = request,
                        .earlier = js_get(request, "earlier"),
                        .reply = json_object_new_object()};
    if (!dispatch(&c))
        js_set_str(c.reply, "error", c.err.text);
    if (c.plan.needs_host)
        js_set_bool(c.reply, "needs_host", true);
    plan_free(&c.plan);
    wish_free(&c.wish);
    *forward = c.forward;
    if (c.forward)
        js_release(&c.reply);
    return c.reply;
}
