#include "backend/config/order.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/config/conversation.h"
#include "backend/config/place.h"
#include "backend/login/ssh_agent.h"
#include "backend/signing/launch.h"

enum {
    RECENT_VERSION = 1,
    RECENT_MAX = 20
};

char *order_dir(const char *name, const char *path, bool read_only)
{
    return xasprintf("%s%s%s%s", name ? name : "", name && *name ? "=" : "", path,
                     read_only ? ":ro" : "");
}

static bool narrows(const struct plan *plan, const struct conf_item *item)
{
    const struct spec_option *option = spec_find_option(item->name);
    AUTO_FREE char *value = spec_get(&plan->spec, item->name);
    return value && strcmp(value, item->value) == 0 &&
           (option->narrow
                ? strcmp(value, option->narrow) == 0
                : option->fallback && spec_widens(&plan->spec, item->name, option->fallback));
}

static void keep_entry(struct wish *kept, const struct conf_item *item)
{
    AUTO_FREE char *entry = xasprintf("%s=%s", item->name, item->value);
    if (!strv_has(&kept->entries, entry))
        strv_add(&kept->entries, entry);
}

/* An agent can change the project's file, so what that narrows is kept as if the user had said it.
 */
static void keep_narrowing(const struct plan *plan, struct wish *kept)
{
    for (size_t i = 0; i < plan->item_count; i++) {
        const struct conf_item *item = plan->items[i];
        if (item < plan->project.items || item >= plan->project.items + plan->project.count)
            continue;
        if (!item->value)
            continue;
        AUTO_FREE char *dir = order_dir(item->name, item->value, true);
        if (item->kind == CONF_SETTING && narrows(plan, item))
            strv_setenv(&kept->settings, item->name, item->value);
        else if (item->kind == CONF_RULE && !strv_has(&kept->rules, item->value))
            strv_add(&kept->rules, item->value);
        else if (item->kind == CONF_ENTRY && strcmp(item->name, "deny") == 0)
            keep_entry(kept, item);
        else if (item->kind == CONF_DIR && item->read_only &&
                 strcmp(item->value, plan->spec.dir) == 0 && !strv_has(&kept->dirs, dir))
            strv_add(&kept->dirs, dir);
    }
}

json_object *order_of(const struct paths *paths, const struct wish *wish, const struct plan *plan)
{
    json_object *order = js_new("agent", wish->agent);
    CLEANUP(wish_free) struct wish kept = {0};
    struct err ignored;
    for (size_t i = 0; i < wish->dirs.len; i++) {
        CLEANUP(place_free) struct place place = {0};
        if (place_parse(paths, ".", wish->dirs.items[i], &place, &ignored))
            strv_take(&kept.dirs, order_dir(place.name, place.source, place.read_only));
    }
    for (size_t i = 0; i < wish->confirmed.len; i++) {
        char *real = place_resolve(paths, ".", wish->confirmed.items[i], &ignored);
        if (real)
            strv_take(&kept.confirmed, real);
    }
    strv_append(&kept.settings, &wish->settings);
    strv_append(&kept.entries, &wish->entries);
    strv_append(&kept.rules, &wish->rules);
    keep_narrowing(plan, &kept);
    js_set_str(order, "dir", plan->spec.dir);
    js_set_str(order, "config", wish->config ? plan->project.path : NULL);
    js_set_str(order, "profile", wish->profile);
    js_set_str(order, "as", wish->as);
    js_set_str(order, "workspace", plan->spec.workspace);
    js_set_bool(order, "no_api_key", wish->no_api_key);
    js_set_strv(order, "args", &wish->args);
    js_set_strv(order, "dirs", &kept.dirs);
    js_set_strv(order, "settings", &kept.settings);
    js_set_strv(order, "confirmed", &kept.confirmed);
    js_set_strv(order, "entries", &kept.entries);
    js_set_strv(order, "presets", &wish->presets);
    js_set_strv(order, "rules", &kept.rules);
    return order;
}

void order_wish(json_object *order, struct wish *wish)
{
    wish->agent = js_str(order, "agent", NULL);
    wish->dir = js_str(order, "dir", NULL);
    wish->config = js_str(order, "config", NULL);
    wish->profile = js_str(order, "profile", NULL);
    wish->as = js_str(order, "as", NULL);
    wish->workspace = js_str(order, "workspace", NULL);
    wish->no_api_key = js_bool(order, "no_api_key");
    js_strv(order, "args", &wish->args);
    js_strv(order, "dirs", &wish->dirs);
    js_strv(order, "settings", &wish->settings);
    js_strv(order, "confirmed", &wish->confirmed);
    js_strv(order, "entries", &wish->entries);
    js_strv(order, "presets", &wish->presets);
    js_strv(order, "rules", &wish->rules);
}

void order_recent_folders(const struct paths *paths, struct strv *folders)
{
    struct err ignored;
    AUTO_FREE char *path = xasprintf("%s/recent.json", paths->state);
    AUTO_JS json_object *file = js_load(path, RECENT_VERSION, &ignored);
    js_strv(file, "folders", folders);
}

static void remember_folder(const struct paths *paths, const char *dir, struct strv *warnings)
{
    struct err err;
    AUTO_STRV struct strv old = {0}, folders = {0};
    order_recent_folders(paths, &old);
    if (old.len > 0 && strcmp(old.items[0], dir) == 0)
        return;
    strv_add(&folders, dir);
    for (size_t i = 0; i < old.len && folders.len < RECENT_MAX; i++)
        if (strcmp(old.items[i], dir) != 0)
            strv_add(&folders, old.items[i]);
    AUTO_FREE char *path = xasprintf("%s/recent.json", paths->state);
    AUTO_JS json_object *file = json_object_new_object();
    js_set_strv(file, "folders", &folders);
    if (!js_store(path, RECENT_VERSION, file, &err) && js_is_newer(path, RECENT_VERSION, &err))
        strv_add(warnings, err.text);
}

json_object *order_request(const struct paths *paths, const struct wish *wish, struct plan *plan,
                           json_object *earlier, struct err *err)
{
    CLEANUP(agent_free) struct agent model = {0};
    AUTO_JS json_object *order = order_of(paths, wish, plan);
    AUTO_JS json_object *signing = NULL;
    if ((wish->as && !agent_load(paths, wish->as, &model, err)) ||
        !conversation_plan(wish, plan, earlier, order, err) ||
        !plan_commit(paths, wish, plan, err) || !signing_launch_plan(paths, plan, &signing, err))
        return NULL;
    remember_folder(paths, plan->spec.dir, &plan->spec.warnings);
    json_object *request = plan_request(plan);
    js_set(request, "wish", json_object_get(order));
    js_set(request, "signing", json_object_get(signing));
    js_set(request, "status",
           json_object_get(js_get((wish->as ? &model : &plan->agent)->file, "status")));
    if (earlier) {
        js_set_str(request, "op", "restart");
        js_set_int(request, "session", js_int(js_get(earlier, "session"), "id", 0));
    }
    if (!spec_sandboxed(&plan->spec))
        ssh_agent_offer(paths);
    return request;
}

void order_missing_keys(const struct paths *paths, json_object *earlier, struct strv *names)
{
    CLEANUP(outside_free) struct outside outside = {0};
    AUTO_STRV struct strv sources = {0};
    struct err ignored;
    outside_load(paths, (const char *const *)environ, &outside, &ignored);
    js_strv(js_get(earlier, "session"), "key_sources", &sources);
    for (size_t i = 0; i < sources.len; i++) {
        AUTO_FREE char *name = xstrndup(sources.items[i], strcspn(sources.items[i], "="));
        if (!outside_get(&outside, name))
            strv_add(names, name);
    }
}
