/* The requests that a draft's pages come to. */
#include <string.h>

#include "backend/config/spec.h"
#include "tui/cockpit/remote.h"
#include "tui/dialogs/draft.h"

static const char *given(struct draft *draft, const char *key)
{
    const char *value = cell_value(sheet_find(&draft->sheets[SETTINGS_GENERAL], key));
    return *value && strcmp(value, DRAFT_NO_PROFILE) != 0 ? value : NULL;
}

static void read_settings(struct sheet *sheet, struct strv *settings)
{
    each_cell(cell, sheet)
        if (cell->touched && *cell_value(cell) && spec_find_option(cell->type->key))
            strv_setenv(settings, cell->type->key, cell_value(cell));
}

static void write_lists(struct draft *draft, json_object *wish)
{
    json_object *mounts = json_object_new_array();
    AUTO_STRV struct strv rules = {0};
    each_cell(row, &draft->sheets[SETTINGS_MOUNTS]) {
        if (!*cell_value(&row[MOUNT_FOLDER]))
            continue;
        json_object *mount = js_new("path", cell_value(&row[MOUNT_FOLDER]));
        js_set_str(mount, "name", cell_value(&row[MOUNT_NAME]));
        js_set_bool(mount, "read_only", row[MOUNT_MODE].chosen);
        json_object_array_add(mounts, mount);
    }
    each_cell(row, &draft->sheets[SETTINGS_RULES])
        if (*cell_value(row))
            strv_add(&rules, cell_value(row));
    js_set(wish, "mounts", mounts);
    js_set(wish, "dirs", NULL);
    js_set_strv(wish, "rules", &rules);
}

static bool is_tunnel(const struct draft *draft, struct cell *row)
{
    return host_is_far(draft->host) && *cell_value(&row[0]) &&
           strcmp(cell_value(&row[1]), "forward") == 0;
}

void draft_tunnels(struct draft *draft, struct strv *forwards)
{
    each_cell(row, &draft->sheets[SETTINGS_NETWORK])
        if (is_tunnel(draft, row))
            strv_add(forwards, cell_value(row));
}

static void write_network(struct draft *draft, json_object *wish)
{
    AUTO_STRV struct strv presets = {0}, entries = {0};
    js_strv(wish, "presets", &presets);
    js_strv(wish, "entries", &entries);
    each_cell(row, &draft->sheets[SETTINGS_NETWORK]) {
        const char *item = cell_value(&row[0]), *list = cell_value(&row[1]);
        /* The port in front is this machine's, and means nothing there. */
        if (is_tunnel(draft, row) && strchr(item, ':'))
            item = strchr(item, ':') + 1;
        if (*item && strcmp(list, "preset") == 0)
            strv_add(&presets, item);
        else if (*item)
            strv_addf(&entries, "%s=%s", list, item);
    }
    js_set_strv(wish, "presets", &presets);
    js_set_strv(wish, "entries", &entries);
}

static json_object *write_wish(struct draft *draft)
{
    json_object *wish = NULL, *before = js_get(draft->earlier, "wish");
    AUTO_STRV struct strv args = {0}, settings = {0};
    if (json_object_is_type(before, json_type_object))
        json_object_deep_copy(before, &wish, NULL);
    if (!wish) {
        wish = js_new("agent", given(draft, "command") ? NULL : given(draft, "agent"));
        js_set_str(wish, "dir", given(draft, "dir"));
        js_set_str(wish, "profile", given(draft, "profile"));
        js_set_str(wish, "prompt", given(draft, "prompt"));
        if (given(draft, "command"))
            strv_add_all(&args, "sh", "-c", given(draft, "command"));
        js_set_strv(wish, "args", &args);
    }
    js_strv(wish, "settings", &settings);
    read_settings(&draft->sheets[SETTINGS_GENERAL], &settings);
    read_settings(&draft->sheets[SETTINGS_LIMITS], &settings);
    js_set_strv(wish, "settings", &settings);
    write_network(draft, wish);
    write_lists(draft, wish);
    return wish;
}

json_object *draft_request(struct draft *draft, const char *ask)
{
    json_object *request = js_new("op", "counsel");
    js_set_str(request, "ask", ask);
    js_set(request, "wish", write_wish(draft));
    js_set(request, "earlier", json_object_get(draft->earlier));
    return request;
}

static json_object *protection(const struct draft *draft, const char *name)
{
    return js_get(js_get(js_get(draft->earlier, "session"), "protections"), name);
}

/* The limit's new value, or NULL when it is as it was. */
static const char *changed_limit(const struct draft *draft, const struct cell *cell)
{
    const char *key = cell->type->key;
    const char *value = cell->touched ? js_str(js_get(draft->preview, "values"), key, NULL) : NULL;
    return value && strcmp(value, js_str(js_get(draft->earlier, "spec"), key, "")) != 0 ? value
                                                                                        : NULL;
}

const char *draft_needs_restart(struct draft *draft)
{
    if (strcmp(js_str(js_get(draft->earlier, "session"), "state", ""), "exited") == 0)
        return "A session that has exited";
    if (draft->sheets[SETTINGS_MOUNTS].changed)
        return "A change of mounts";
    each_cell(cell, &draft->sheets[SETTINGS_LIMITS])
        if (changed_limit(draft, cell) && !js_bool(protection(draft, cell->type->key), "live"))
            return "That limit";
    if (js_len(js_get(draft->preview, "rules")) > 0 && draft->sheets[SETTINGS_RULES].changed &&
        !protection(draft, "block"))
        return "A session's first rule";
    return NULL;
}

static json_object *live_request(struct draft *draft, const char *op, json_object *requests)
{
    json_object *order = js_get(draft->preview, "order");
    json_object *request = remote_request(op, draft->session);
    if (json_object_is_type(order, json_type_object))
        js_set_str(order, "conversation",
                   js_str(js_get(draft->earlier, "wish"), "conversation", NULL));
    js_set(request, "wish", json_object_get(order));
    json_object_array_add(requests, request);
    return request;
}

void draft_live_requests(struct draft *draft, json_object *requests)
{
    AUTO_JS json_object *limits = json_object_new_object();
    each_cell(cell, &draft->sheets[SETTINGS_LIMITS])
        if (changed_limit(draft, cell))
            js_set_str(limits, cell->type->key, changed_limit(draft, cell));
    if (json_object_object_length(limits) > 0)
        js_set(live_request(draft, "limit", requests), "limits", json_object_get(limits));
    if (draft->sheets[SETTINGS_RULES].changed && protection(draft, "block"))
        js_set(live_request(draft, "rules", requests), "rules",
               json_object_get(js_get(draft->preview, "rules")));
}
