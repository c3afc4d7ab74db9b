/* The entries of a configuration file that name something on the host. */
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/conf_reader.h"
#include "backend/config/fragment.h"
#include "backend/config/lines.h"
#include "backend/config/outside.h"
#include "backend/config/place.h"
#include "backend/config/value.h"

static char *expand(struct conf_reader *r, json_object *value, const char *key)
{
    const char *text = conf_text(r, value, key);
    char *expanded = text ? variable_expand(text, r->context->variables, r->err) : NULL;
    if (text && !expanded)
        conf_blame(r, value);
    return expanded;
}

static char *resolve(struct conf_reader *r, json_object *value, const char *key)
{
    AUTO_FREE char *text = expand(r, value, key);
    if (!text)
        return NULL;
    AUTO_FREE char *path = paths_expand(r->context->paths, r->folder, text);
    char *real = realpath(path, NULL);
    if (!real) {
        /* As written, since a variable in it could be a key. */
        fail_errno(r->err, "cannot use %s", json_object_get_string(value));
        conf_blame(r, value);
    }
    return real;
}

static bool check_target(struct conf_reader *r, json_object *at, const char *target)
{
    if (!path_within(target, CONF_MOUNT_ROOT))
        return yaml_fail(r->path, at, r->err,
                         "the target %s must be an absolute path within " CONF_MOUNT_ROOT, target);
    conf_each(other, r->conf) {
        bool together =
            conf_item_in(other, r->profile, NULL) || conf_item_in(other, r->profile, r->agent);
        if (other->kind == CONF_MOUNT && together && place_overlap(target, other->name))
            return yaml_fail(r->path, at, r->err, "the target %s overlaps %s, on line %zu", target,
                             other->name, other->line);
    }
    return true;
}

static bool read_switch(struct conf_reader *r, json_object *value, const char *key, int64_t *on)
{
    static const struct value_type type = {.kind = VALUE_SWITCH};
    if (yaml_is_empty(value))
        return true;
    const char *text = conf_text(r, value, key);
    return text &&
           (value_parse(&type, text, on, r->err) ||
            yaml_fail(r->path, value, r->err, "%s is true or false, not \"%s\"", key, text));
}

bool conf_read_mount(struct conf_reader *r, json_object *value)
{
    static const char *const keys[] = {"source", "target", "read_only", NULL};
    json_object *from = js_get(value, "source"), *to = js_get(value, "target");
    int64_t read_only = true;
    if (!yaml_check_keys(r->path, value, keys, r->err) ||
        !read_switch(r, js_get(value, "read_only"), "read_only", &read_only))
        return false;
    if (!from || !to)
        return yaml_fail(r->path, value, r->err, "this mount has no \"%s\"",
                         from ? "target" : "source");
    const char *given = conf_text(r, to, "target");
    if (!given)
        return false;
    AUTO_FREE char *target = *given == '/' ? path_clean(given) : xstrdup(given);
    AUTO_FREE char *source = check_target(r, to, target) ? resolve(r, from, "source") : NULL;
    struct conf_item *item = source ? conf_add(r, value, CONF_MOUNT, target, source) : NULL;
    if (item)
        item->read_only = read_only;
    return item != NULL;
}

bool conf_read_dir(struct conf_reader *r, json_object *value)
{
    CLEANUP(place_free) struct place place = {0};
    AUTO_FREE char *text = expand(r, value, "dirs");
    if (!text)
        return false;
    const char *written = json_object_get_string(value);
    if (!place_parse(r->context->paths, r->folder, text, &place, r->err))
        return strcmp(written, text) == 0
                   ? conf_blame(r, value)
                   : yaml_fail(r->path, value, r->err, "%s does not lead to a folder", written);
    /* The sandbox can read the name, so it must not be a way to read the user's variables. */
    if (place.name && (strchr(place.name, '$') || !text_starts(written, place.name) ||
                       written[strlen(place.name)] != '='))
        return yaml_fail(r->path, value, r->err, "a mount's name cannot come from a variable");
    struct conf_item *item = conf_add(r, value, CONF_DIR, place.name, place.source);
    if (item)
        item->read_only = place.read_only;
    return item != NULL;
}

bool conf_read_fragment(struct conf_reader *r, json_object *value)
{
    AUTO_FREE char *path = resolve(r, value, "dockerfiles");
    AUTO_BUF struct buf content = {0}, instructions = {0};
    AUTO_STRV struct strv lines = {0};
    if (!path)
        return false;
    if (!file_read(path, LINES_FILE_MAX, &content, r->err) ||
        !lines_split(path, buf_str(&content), content.len, &lines, r->err) ||
        !fragment_read(path, &lines, &instructions, r->err))
        return conf_blame(r, value);
    size_t total = content.len;
    conf_each(other, r->conf)
        total += other->content ? strlen(other->content) : 0;
    if (total > YAML_FILE_MAX)
        return yaml_fail(r->path, value, r->err, "the fragments come to more than 1 MiB");
    struct conf_item *item = conf_add(r, value, CONF_FRAGMENT, path, buf_str(&instructions));
    if (item)
        item->content = buf_take(&content);
    return item != NULL;
}
