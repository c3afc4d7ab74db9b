/* A YAML file as a json-c tree. Every scalar is a string, and every value knows its line. */
#pragma once

#include "backend/base/js.h"

enum {
    YAML_FILE_MAX = 1 << 20,
    YAML_DEPTH_MAX = 16,
    YAML_MERGED_MAX = 65536
};

/* The top must be a mapping; an empty file is an empty one. An empty value or null is "". */
json_object *yaml_load(const char *path, struct err *err);
json_object *yaml_parse(const char *path, const char *bytes, size_t len, struct err *err);

size_t yaml_line(json_object *value);
/* Whether it is absent, or a key with nothing after it. */
bool yaml_is_empty(json_object *value);
/* Fails with "PATH:LINE: " before the message. */
bool yaml_fail(const char *path, json_object *value, struct err *err, const char *format, ...)
    PRINTF(4, 5);
/* Fails unless `value` is a mapping with no other keys than these, which end with NULL, or
 * is empty. NULL allows any key. */
bool yaml_check_keys(const char *path, json_object *value, const char *const *keys,
                     struct err *err);
/* Fails unless the mapping's `version`, if it has one, is from 1 to `newest`. */
bool yaml_check_version(const char *path, json_object *mapping, int newest, struct err *err);
/* Appends a mapping of variables as NAME=VALUE. */
bool yaml_assignments(const char *path, json_object *mapping, struct strv *out, struct err *err);
/* These leave `out` alone when the key is absent. A lone scalar reads as a list of one. */
bool yaml_text(const char *path, json_object *mapping, const char *key, char **out,
               struct err *err);
bool yaml_list(const char *path, json_object *mapping, const char *key, struct strv *out,
               struct err *err);
