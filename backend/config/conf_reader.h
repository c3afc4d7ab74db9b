/* What the parts of the configuration reader share. Nothing else includes this. */
#pragma once

#include "backend/config/conf.h"
#include "backend/config/yaml.h"

struct conf_reader {
    const struct conf_context *context;
    struct conf *conf;
    const char *path, *folder;
    const char *agent, *profile; /* the section that is being read */
    bool has_policy;
    struct err *err;
};

/* Copies the strings. NULL when there are too many. */
struct conf_item *conf_add(struct conf_reader *r, json_object *at, enum conf_kind kind,
                           const char *name, const char *value);
/* Puts the file and the line of `at` before the error. */
bool conf_blame(struct conf_reader *r, json_object *at);
/* NULL, with an error, unless `value` is one piece of text. */
const char *conf_text(struct conf_reader *r, json_object *value, const char *key);
/* Calls `read` for each item of a list, or once for a lone value. `list` may be NULL. */
bool conf_read_each(struct conf_reader *r, json_object *list,
                    bool (*read)(struct conf_reader *r, json_object *item));
bool conf_read_setting(struct conf_reader *r, json_object *value, const char *name);

/* conf_path.c: each reads one item of its list. */
bool conf_read_mount(struct conf_reader *r, json_object *value);
bool conf_read_dir(struct conf_reader *r, json_object *value);
bool conf_read_fragment(struct conf_reader *r, json_object *value);
/* conf_network.c */
bool conf_read_network(struct conf_reader *r, json_object *value);
bool conf_read_secrets(struct conf_reader *r, json_object *value);
/* One item for the list of lists.h with this key. */
bool conf_read_entry(struct conf_reader *r, json_object *value, const char *key);
