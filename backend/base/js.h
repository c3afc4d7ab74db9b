/* json-c with defaults in place of type errors. */
#pragma once

#include <json.h>
#include <stdbool.h>
#include <stdint.h>

#include "backend/base/err.h"
#include "backend/base/strv.h"

#define AUTO_JS CLEANUP(js_release)
/* Two loops, to declare two variables; "break" leaves both. */
#define js_each(item, array)                                                                \
    for (size_t item##_at = 0, item##_go = 1; item##_go && item##_at < js_len(array);       \
         item##_at++, item##_go = !item##_go)                                               \
        for (json_object * (item) = json_object_array_get_idx(array, item##_at); item##_go; \
             item##_go = 0)

void js_release(json_object **value);

/* `object` may be NULL or of any type. What is returned is borrowed from it. */
json_object *js_get(json_object *object, const char *key);
const char *js_str(json_object *object, const char *key, const char *fallback);
int64_t js_int(json_object *object, const char *key, int64_t fallback);
bool js_bool(json_object *object, const char *key);
/* Appends the strings of the array at `key`. */
void js_strv(json_object *object, const char *key, struct strv *out);
/* 0 for anything but an array. */
size_t js_len(json_object *array);

/* js_set takes over `value`. A NULL value or text sets null. */
void js_set(json_object *object, const char *key, json_object *value);
void js_set_str(json_object *object, const char *key, const char *text);
void js_set_int(json_object *object, const char *key, int64_t number);
void js_set_bool(json_object *object, const char *key, bool flag);
void js_set_strv(json_object *object, const char *key, const struct strv *list);
/* A new object with one string in it. */
json_object *js_new(const char *key, const char *text);

/* NULL unless the bytes are one whole value. */
json_object *js_parse(const void *bytes, size_t len);
/* Valid until `value` is changed, printed again or released. */
const char *js_text(json_object *value, bool pretty);

/* Stored objects carry a "version". One above `version` is neither read nor replaced. */
json_object *js_load(const char *path, int version, struct err *err);
/* Whether that is why `path` is refused; if so, `err` says it. */
bool js_is_newer(const char *path, int version, struct err *err);
bool js_store(const char *path, int version, json_object *object, struct err *err);
