#include "backend/config/presets.h"

#include <string.h>
#include <strings.h>

#include "backend/base/file.h"
#include "backend/config/yaml.h"

enum {
    PRESETS_VERSION = 1
};

static json_object *load_part(const struct paths *paths, const char *key, json_type type,
                              struct err *err)
{
    AUTO_FREE char *path = xasprintf("%s/images/presets.yaml", paths->data);
    AUTO_JS json_object *file = yaml_load(path, err);
    if (!file || !yaml_check_version(path, file, PRESETS_VERSION, err))
        return NULL;
    if (json_object_is_type(js_get(file, key), type))
        return json_object_get(js_get(file, key));
    fail(err, "%s has no %s", path, key);
    return NULL;
}

static json_object *load(const struct paths *paths, struct err *err)
{
    return load_part(paths, "presets", json_type_object, err);
}

bool presets_names(const struct paths *paths, struct strv *names, struct err *err)
{
    AUTO_JS json_object *presets = load(paths, err);
    if (!presets)
        return false;
    json_object_object_foreach(presets, name, preset)
        if (preset)
            strv_add(names, name);
    return true;
}

bool presets_hosts(const struct paths *paths, const char *name, struct strv *hosts, struct err *err)
{
    AUTO_JS json_object *presets = load(paths, err);
    AUTO_BUF struct buf known = {0};
    size_t before = hosts->len;
    if (!presets)
        return false;
    json_object_object_foreach(presets, key, preset) {
        buf_printf(&known, "%s, ", key);
        if (strcasecmp(key, name) != 0 && strcasecmp(name, PRESETS_ALL) != 0)
            continue;
        js_strv(preset, "git", hosts);
        js_strv(preset, "hosts", hosts);
    }
    return hosts->len > before ||
           fail_usage(err, "there is no preset \"%s\"; there are %sand " PRESETS_ALL, name,
                      buf_str(&known));
}

void presets_suggest(const struct paths *paths, const char *dir, struct strv *names)
{
    struct err ignored;
    AUTO_JS json_object *presets = load(paths, &ignored);
    if (!presets)
        return;
    json_object_object_foreach(presets, name, preset) {
        AUTO_STRV struct strv files = {0};
        js_strv(preset, "files", &files);
        for (size_t i = 0; i < files.len && !strv_has(names, name); i++) {
            AUTO_FREE char *path = xasprintf("%s/%s", dir, files.items[i]);
            if (file_exists(path))
                strv_add(names, name);
        }
    }
}

void presets_git_hosts(const struct paths *paths, struct strv *hosts)
{
    struct err ignored;
    AUTO_JS json_object *presets = load(paths, &ignored);
    if (!presets)
        return;
    json_object_object_foreach(presets, name, preset)
        if (name)
            js_strv(preset, "git", hosts);
}

void presets_model_hosts(const struct paths *paths, struct strv *hosts)
{
    struct err ignored;
    AUTO_JS json_object *list = load_part(paths, "model_hosts", json_type_array, &ignored);
    js_each(host, list)
        if (host)
            strv_add(hosts, json_object_get_string(host));
}
