#include "backend/web/launch.h"

#include <string.h>

#include "backend/base/text.h"
#include "backend/client/link.h"
#include "backend/config/lists.h"
#include "backend/config/order.h"
#include "backend/web/bounds.h"
#include "backend/web/roots.h"

struct form {
    const struct paths *paths;
    const struct strv *roots;
    struct wish wish;
    struct strv texts; /* those that the wish borrows */
    const char *command;
};

/* Trimmed, and "" for null. NULL unless it is plain text, a number or a switch. */
static const char *text_of(struct form *form, json_object *value, struct err *err)
{
    bool nested =
        json_object_is_type(value, json_type_array) || json_object_is_type(value, json_type_object);
    const char *text = value ? json_object_get_string(value) : "";
    if (nested || (json_object_is_type(value, json_type_string) &&
                   strlen(text) != (size_t)json_object_get_string_len(value))) {
        fail_usage(err, "expected text");
        return NULL;
    }
    strv_add(&form->texts, text);
    return text_trim(form->texts.items[form->texts.len - 1]);
}

static const char *read_folder(struct form *form, const char *typed, struct err *err)
{
    char *real = roots_resolve(form->paths, form->roots, typed, err);
    if (real)
        strv_take(&form->texts, real);
    return real;
}

/* Split by its text alone: looking on disk would tell what exists outside the roots. */
static bool read_mount(struct form *form, const char *text, struct err *err)
{
    AUTO_FREE char *copy = xstrdup(text);
    char *path = copy, *mode = strrchr(copy, ':');
    const char *name = NULL;
    bool read_only = mode && strcasecmp(mode, ":ro") == 0;
    if (read_only || (mode && strcasecmp(mode, ":rw") == 0))
        *mode = '\0';
    if (path[strcspn(path, "=/")] == '=')
        name = text_trim(strsep(&path, "="));
    const char *real = read_folder(form, text_trim(path), err);
    if (real)
        strv_take(&form->wish.dirs, order_dir(name, real, read_only));
    return real != NULL;
}

static bool read_item(struct form *form, const char *key, const char *text, struct err *err)
{
    if (strcmp(key, "dirs") == 0)
        return read_mount(form, text, err);
    if (strcmp(key, "rules") == 0)
        strv_add(&form->wish.rules, text);
    else if (strcmp(key, "presets") == 0)
        strv_add(&form->wish.presets, text);
    else
        strv_addf(&form->wish.entries, "%s=%s", key, text);
    return true;
}

static bool read_list(struct form *form, const char *key, json_object *items, struct err *err)
{
    if (items && !json_object_is_type(items, json_type_array))
        return fail_usage(err, "expected a list");
    if (js_len(items) > LIST_ITEMS_MAX)
        return fail_usage(err, "more than %d entries", LIST_ITEMS_MAX);
    js_each(item, items) {
        const char *text = text_of(form, item, err);
        if (!text || (*text && !read_item(form, key, text, err)))
            return false;
    }
    return true;
}

static bool read_field(struct form *form, const char *key, json_object *value, struct err *err)
{
    struct wish *wish = &form->wish;
    if (strcmp(key, "dirs") == 0 || strcmp(key, "rules") == 0 || strcmp(key, "presets") == 0 ||
        bounds_allow_list(key))
        return read_list(form, key, value, err);
    if (list_find(key))
        return fail(err, "the browser cannot set this; start it from a terminal, with --web");
    const char **slot = strcmp(key, "agent") == 0     ? &wish->agent
                        : strcmp(key, "dir") == 0     ? &wish->dir
                        : strcmp(key, "profile") == 0 ? &wish->profile
                        : strcmp(key, "prompt") == 0  ? &wish->prompt
                        : strcmp(key, "command") == 0 ? &form->command
                                                      : NULL;
    if (!slot && !spec_find_option(key))
        return fail_usage(err, "there is no such field");
    const char *text = text_of(form, value, err);
    if (text && *text && slot)
        *slot = text;
    else if (text && *text)
        strv_setenv(&wish->settings, key, text);
    return text != NULL;
}

static bool read_form(struct form *form, json_object *fields, struct err *err)
{
    struct wish *wish = &form->wish;
    AUTO_STRV struct strv agents = {0};
    if (!json_object_is_type(fields, json_type_object))
        return fail_usage(err, "the body is not a JSON object");
    json_object_object_foreach(fields, key, value) {
        if (!read_field(form, key, value, err))
            return fail_wrap(err, "%.40s", key);
    }
    if (!wish->dir || !(wish->agent || form->command))
        return fail_usage(err, "give a \"dir\", and an \"agent\" or a \"command\"");
    agent_names(form->paths, &agents);
    if (wish->agent && !strv_has(&agents, wish->agent))
        return fail_usage(err, "there is no agent \"%.100s\"", wish->agent);
    if (form->command) {
        wish->agent = NULL;
        strv_add_all(&wish->args, "sh", "-c", form->command);
    }
    if (!strv_getenv(&wish->settings, "sandbox"))
        strv_setenv(&wish->settings, "sandbox", "required");
    strv_setenv(&wish->settings, "web", "on");
    return (wish->dir = read_folder(form, wish->dir, err)) != NULL;
}

/* The browser answers none of these with a yes. */
static bool refuse_question(const struct question *question, struct err *err)
{
    const char *remedy = question->kind == QUESTION_SIGN_IN
                             ? "set sign-in to \"own\", or choose once in a terminal"
                         : question->kind == QUESTION_LINKED_GIT
                             ? "set linked-git to \"skip\", or start it from a terminal, with --web"
                             : "only a terminal can allow this";
    return fail(err, "%.*s\n(%s)", question_matter_len(question), question->text, remedy);
}

struct start {
    bool over;
    struct err failure;
};

static void on_event(void *context, const char *name, json_object *message)
{
    struct start *start = context;
    if (strcmp(name, "ended") == 0 && !start->over)
        link_check(message, &start->failure);
    start->over |= strcmp(name, "started") == 0 || strcmp(name, "ended") == 0;
}

/* Takes over `request`. */
static char *start_and_wait(const struct paths *paths, json_object *request, struct err *err)
{
    static const struct link_events events = {.event = on_event};
    struct start start = {0};
    struct link *link = link_open(uv_default_loop(), paths, err);
    if (!link) {
        json_object_put(request);
        return NULL;
    }
    link_listen(link, &events, &start);
    AUTO_JS json_object *reply = link_call(link, request, err);
    while (reply && !start.over && link_turn(link, err))
        continue;
    link_close(link);
    if (*start.failure.text)
        fail(err, "the start failed: %s", start.failure.text);
    return start.over && !*start.failure.text
               ? xstrdup(js_str(js_get(reply, "session"), "name", ""))
               : NULL;
}

static char *start_form(struct form *form, json_object *fields, int *status, struct err *err)
{
    const struct wish *wish = &form->wish;
    CLEANUP(plan_free) struct plan plan = {0};
    *status = 403;
    if (!read_form(form, fields, err) || !bounds_check_wish(form->paths, form->roots, wish, err))
        return NULL;
    if (!plan_make(form->paths, wish, &plan, err)) {
        if (plan.question.kind != QUESTION_NONE)
            refuse_question(&plan.question, err);
        else
            *status = 409;
        return NULL;
    }
    if (!bounds_check_plan(form->roots, wish, &plan, err))
        return NULL;
    /* A terminal prints these, and the page has only the session's warnings. */
    strv_append(&plan.spec.warnings, &plan.notes);
    *status = 409;
    json_object *request = order_request(form->paths, wish, &plan, NULL, err);
    return request ? start_and_wait(form->paths, request, err) : NULL;
}

char *launch_run(const struct paths *paths, const struct strv *roots, json_object *fields,
                 int *status, struct err *err)
{
    struct form form = {.paths = paths, .roots = roots, .wish.purpose = FOR_LAUNCH};
    char *name = start_form(&form, fields, status, err);
    if (!name && err->usage)
        *status = 400;
    wish_free(&form.wish);
    strv_free(&form.texts);
    return name;
}
