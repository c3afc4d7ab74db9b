#include "backend/base/js.h"

#include <errno.h>
#include <string.h>

#include "backend/base/file.h"

enum {
    DEPTH_MAX = 128,
    STORED_MAX = 16 << 20
};

void js_release(json_object **value)
{
    json_object_put(*value);
    *value = NULL;
}

json_object *js_get(json_object *object, const char *key)
{
    json_object *value = NULL;
    json_object_object_get_ex(object, key, &value);
    return value;
}

const char *js_str(json_object *object, const char *key, const char *fallback)
{
    json_object *value = js_get(object, key);
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : fallback;
}

int64_t js_int(json_object *object, const char *key, int64_t fallback)
{
    json_object *value = js_get(object, key);
    return json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : fallback;
}

bool js_bool(json_object *object, const char *key)
{
    json_object *value = js_get(object, key);
    return json_object_is_type(value, json_type_boolean) && json_object_get_boolean(value);
}

size_t js_len(json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

void js_strv(json_object *object, const char *key, struct strv *out)
{
    json_object *array = js_get(object, key);
    js_each(item, array)
        if (json_object_is_type(item, json_type_string))
            strv_add(out, json_object_get_string(item));
}

void js_set(json_object *object, const char *key, json_object *value)
{
    json_object_object_add(object, key, value);
}

void js_set_str(json_object *object, const char *key, const char *text)
{
    js_set(object, key, text ? json_object_new_string(text) : NULL);
}

void js_set_int(json_object *object, const char *key, int64_t number)
{
    js_set(object, key, json_object_new_int64(number));
}

void js_set_bool(json_object *object, const char *key, bool flag)
{
    js_set(object, key, json_object_new_boolean(flag));
}

void js_set_strv(json_object *object, const char *key, const struct strv *list)
{
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < list->len; i++)
        json_object_array_add(array, json_object_new_string(list->items[i]));
    js_set(object, key, array);
}

json_object *js_new(const char *key, const char *text)
{
    json_object *object = json_object_new_object();
    js_set_str(object, key, text);
    return object;
}

json_object *js_parse(const void *bytes, size_t len)
{
    if (len == 0 || len > INT32_MAX)
        return NULL;
    json_tokener *tokener = json_tokener_new_ex(DEPTH_MAX);
    json_object *value = json_tokener_parse_ex(tokener, bytes, (int)len);
    if (json_tokener_get_parse_end(tokener) != len)
        js_release(&value);
    json_tokener_free(tokener);
    return value;
}

const char *js_text(json_object *value, bool pretty)
{
    int flags = pretty ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0;
    return json_object_to_json_string_ext(value, flags | JSON_C_TO_STRING_NOSLASHESCAPE);
}

static bool fail_newer(const char *path, struct err *err)
{
    errno = EINVAL;
    return fail(err, "%s is from a newer abx-tui; upgrade again, or move the file away", path);
}

json_object *js_load(const char *path, int version, struct err *err)
{
    AUTO_BUF struct buf text = {0};
    if (!file_read(path, STORED_MAX, &text, err))
        return NULL;
    json_object *object = js_parse(text.data, text.len);
    int64_t found = js_int(object, "version", 0);
    if (found >= 1 && found <= version)
        return object;
    if (found > version)
        fail_newer(path, err);
    else
        fail(err, "%s is damaged", path);
    json_object_put(object);
    errno = EINVAL;
    return NULL;
}

bool js_is_newer(const char *path, int version, struct err *err)
{
    AUTO_BUF struct buf bytes = {0};
    struct err ignored;
    AUTO_JS json_object *old =
        file_read(path, STORED_MAX, &bytes, &ignored) ? js_parse(bytes.data, bytes.len) : NULL;
    return js_int(old, "version", 0) > version && !fail_newer(path, err);
}

bool js_store(const char *path, int version, json_object *object, struct err *err)
{
    if (js_is_newer(path, version, err))
        return false;
    js_set_int(object, "version", version);
    AUTO_FREE char *text = xasprintf("%s\n", js_text(object, true));
    return file_replace(path, text, strlen(text), 0600, false, err);
}
