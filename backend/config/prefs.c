#include "backend/config/prefs.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/config/value.h"
#include "backend/config/yaml.h"
#include "vt/input/event.h"

enum {
    KEYS_MAX = 16
};

void prefs_free(struct prefs *prefs)
{
    free(prefs->path);
    free(prefs->theme);
    json_object_put(prefs->file);
    strv_free(&prefs->prefix);
    strv_free(&prefs->on_state);
    *prefs = (struct prefs){0};
}

void prefs_defaults(struct prefs *prefs)
{
    *prefs = (struct prefs){.notify = NOTIFY_BELL | NOTIFY_TITLE | NOTIFY_DESKTOP,
                            .history_on_disk = true};
    strv_add_all(&prefs->prefix, "Ctrl+Q", "Alt+g");
}

bool prefs_read_keys(const char *path, json_object *mapping, const char *key, struct strv *names,
                     struct err *err)
{
    struct vt_key parsed;
    if (!yaml_list(path, mapping, key, names, err))
        return false;
    if (names->len > KEYS_MAX)
        return yaml_fail(path, js_get(mapping, key), err, "more than %d keys", KEYS_MAX);
    for (size_t i = 0; i < names->len; i++)
        if (!vt_key_parse(names->items[i], &parsed))
            return yaml_fail(path, js_get(mapping, key), err,
                             "\"%s\" is not a key; examples are x, C-a, M-g, F5 and Enter",
                             names->items[i]);
    return true;
}

static bool read_choices(const struct prefs *prefs, const char *key, const char *choices,
                         unsigned *chosen, struct err *err)
{
    AUTO_STRV struct strv words = {0};
    if (!yaml_list(prefs->path, prefs->file, key, &words, err))
        return false;
    if (js_get(prefs->file, key))
        *chosen = 0;
    for (size_t i = 0; i < words.len; i++) {
        int64_t index;
        if (!value_parse(&(struct value_type){VALUE_CHOICE, .choices = choices}, words.items[i],
                         &index, err))
            return yaml_fail(prefs->path, js_get(prefs->file, key), err, "%s: %s", key, err->text);
        *chosen |= 1U << index;
    }
    return true;
}

static bool read_switch(const struct prefs *prefs, const char *key, bool *on, struct err *err)
{
    AUTO_FREE char *text = NULL;
    int64_t value = *on;
    if (!yaml_text(prefs->path, prefs->file, key, &text, err))
        return false;
    if (text && *text &&
        !value_parse(&(struct value_type){.kind = VALUE_SWITCH}, text, &value, err))
        return yaml_fail(prefs->path, js_get(prefs->file, key), err, "%s: %s", key, err->text);
    *on = value;
    return true;
}

static bool read_file(struct prefs *prefs, struct err *err)
{
    const char *path = prefs->path;
    json_object *file = prefs->file = yaml_load(path, err);
    AUTO_STRV struct strv prefix = {0};
    unsigned copy_keys = 0;
    if (*js_str(file, "on_state", ""))
        strv_add_all(&prefs->on_state, "/bin/sh", "-c");
    if (!file || !yaml_text(path, file, "theme", &prefs->theme, err) ||
        !prefs_read_keys(path, file, "prefix", &prefix, err) ||
        !yaml_list(path, file, "on_state", &prefs->on_state, err) ||
        !read_switch(prefs, "history_on_disk", &prefs->history_on_disk, err) ||
        !read_choices(prefs, "copy_keys", "auto|vi|emacs", &copy_keys, err) ||
        !read_choices(prefs, "notify", "bell|title|desktop|osc9|osc99|osc777|none", &prefs->notify,
                      err))
        return false;
    prefs->copy_keys = copy_keys ? __builtin_ctz(copy_keys) : COPY_KEYS_AUTO;
    if (prefix.len > 0) {
        strv_free(&prefs->prefix);
        strv_append(&prefs->prefix, &prefix);
    }
    return true;
}

bool prefs_load(const struct paths *paths, struct prefs *prefs, struct err *err)
{
    struct prefs loaded;
    prefs_defaults(&loaded);
    loaded.path = xasprintf("%s/" PREFS_FILE, paths->config);
    bool ok = !file_exists(loaded.path) || read_file(&loaded, err);
    prefs_free(ok ? prefs : &loaded);
    if (ok)
        *prefs = loaded;
    return ok;
}
