/* Makes the sandbox's settings again in the project's layer, where settings.h takes over. */
#include <string.h>

#include "backend/base/hash.h"
#include "backend/protect/handover_copy.h"
#include "backend/protect/layer.h"
#include "backend/protect/settings.h"
#include "backend/workspace/plumbing.h"

/* The copy began as the host's file and then these, so a new section comes after them. */
#define ADDED_START "\n[gc]\n\tauto = 0\n"
static const char *const added[][2] = {{"gc.auto", "0"},
                                       {"gc.packrefs", "false"},
                                       {"gc.pruneexpire", "never"},
                                       {"maintenance.auto", "false"},
                                       {"extensions.preciousobjects", "true"}};

enum {
    VALUES_MAX = 1000
};

/* {KEY: [VALUE]}, or NULL. It follows no include. */
static json_object *parse(const struct buf *text)
{
    AUTO_BUF struct buf out = {0};
    struct err ignored;
    if (!git_run(((struct git){.dir = "/dev/null", .input = text}), &out, &ignored, "config",
                 "--file", "-", "--list", "-z"))
        return NULL;
    json_object *keys = json_object_new_object();
    each_field(field, &out)
    {
        AUTO_FREE char *key = xstrndup(field, strcspn(field, "\n"));
        const char *value = field[strlen(key)] ? field + strlen(key) + 1 : "true";
        if (!js_get(keys, key))
            js_set(keys, key, json_object_new_array());
        json_object_array_add(js_get(keys, key), json_object_new_string(value));
    }
    return keys;
}

static void drop_added(json_object *keys)
{
    for (size_t i = 0; i < COUNT(added); i++) {
        json_object *values = js_get(keys, added[i][0]);
        size_t count = js_len(values);
        const char *last =
            count ? json_object_get_string(json_object_array_get_idx(values, count - 1)) : "";
        if (strcmp(last, added[i][1]) != 0)
            continue;
        if (count == 1)
            json_object_object_del(keys, added[i][0]);
        else
            json_object_array_del_idx(values, count - 1, 1);
    }
}

/* The host's file as the sandbox got it. False if `base` may have the sandbox's changes too. */
static bool find_base(struct copy_file *file, struct buf *base)
{
    const char *text = buf_str(&file->own), *end = text + file->own.len;
    if (!file->host_changed || !file->host_was) {
        buf_add(base, buf_str(&file->host), file->host_was ? file->host.len : 0);
        return true;
    }
    for (const char *at = text; (at = strstr(at, ADDED_START)); at++)
        end = at;
    buf_add(base, text, end - text);
    return hash_add(HASH_START, text, base->len) == file->host_was;
}

static bool write_key(const char *path, const char *key, json_object *values)
{
    const struct git git = {.dir = "/dev/null"};
    struct err ignored;
    js_each(value, values)
        if (!git_run(git, NULL, &ignored, "config", "--file", path,
                     value_at ? "--add" : "--replace-all", "--", key,
                     json_object_get_string(value)))
            return false;
    return values ||
           git_run(git, NULL, &ignored, "config", "--file", path, "--unset-all", "--", key);
}

bool handover_settings(const struct copy *copy, struct copy_file *file)
{
    const struct settings settings = {.layer = copy->fs->layer, .path = file->path};
    AUTO_FREE char *layered = layer_path(settings.layer, file->path);
    AUTO_BUF struct buf base_text = {0}, text = {0};
    AUTO_STRV struct strv keys = {0};
    bool whole = find_base(file, &base_text);
    settings_sync(&settings);
    nofollow_read(layered, LAYER_FILE_MAX, &text);
    AUTO_JS json_object *base = parse(&base_text), *own = parse(&file->own), *now = parse(&text);
    if (!base || !own || !now)
        return false;
    drop_added(own);
    handover_list_changes(base, own, &keys);
    for (size_t i = 0, written = 0; i < keys.len; i++) {
        const char *key = keys.items[i];
        if (json_object_equal(js_get(now, key), js_get(own, key)))
            continue;
        written += 1 + js_len(js_get(own, key));
        whole &= written < VALUES_MAX && json_object_equal(js_get(now, key), js_get(base, key)) &&
                 write_key(layered, key, js_get(own, key));
    }
    settings_sync(&settings);
    return whole;
}
