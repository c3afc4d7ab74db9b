#include "backend/config/conf.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/agent.h"
#include "backend/config/conf_reader.h"
#include "backend/config/outside.h"
#include "backend/config/prefs.h"
#include "backend/config/spec.h"
#include "backend/policy/policy.h"
#include "backend/rules/rule.h"

const char *const conf_project_names[] = {".abx.yaml", ".abx.yml", ".agbx.yaml", ".agbx.yml", NULL};

/* Where a key may stand. */
enum {
    IN_USER = 1,
    IN_PROJECT = 2,
    IN_PROFILE = 4,
    IN_PROVIDER = 8,
    SHARED = IN_USER | IN_PROJECT | IN_PROFILE,
    ANYWHERE = SHARED | IN_PROVIDER
};

static bool read_section(struct conf_reader *r, json_object *section, unsigned where);

struct conf_item *conf_add(struct conf_reader *r, json_object *at, enum conf_kind kind,
                           const char *name, const char *value)
{
    struct conf *conf = r->conf;
    if (conf->count == CONF_ITEMS_MAX) {
        yaml_fail(r->path, at, r->err, "more than %d entries", CONF_ITEMS_MAX);
        return NULL;
    }
    conf->items = xrealloc(conf->items, conf->count + 1, sizeof *conf->items);
    conf->items[conf->count] = (struct conf_item){.kind = kind,
                                                  .agent = xstrdup(r->agent),
                                                  .profile = xstrdup(r->profile),
                                                  .name = xstrdup(name),
                                                  .value = xstrdup(value),
                                                  .line = yaml_line(at)};
    return &conf->items[conf->count++];
}

bool conf_blame(struct conf_reader *r, json_object *at)
{
    return yaml_fail(r->path, at, r->err, "%s", r->err->text);
}

const char *conf_text(struct conf_reader *r, json_object *value, const char *key)
{
    if (json_object_is_type(value, json_type_string) && !yaml_is_empty(value))
        return json_object_get_string(value);
    yaml_fail(r->path, value, r->err, "\"%s\" takes one value", key);
    return NULL;
}

bool conf_read_each(struct conf_reader *r, json_object *list,
                    bool (*read)(struct conf_reader *r, json_object *item))
{
    if (!json_object_is_type(list, json_type_array))
        return yaml_is_empty(list) || read(r, list);
    js_each(item, list)
        if (!yaml_is_empty(item) && !read(r, item))
            return false;
    return true;
}

bool conf_read_setting(struct conf_reader *r, json_object *value, const char *name)
{
    AUTO_SPEC struct spec trial;
    spec_init(&trial);
    const char *text = conf_text(r, value, name);
    if (!text)
        return false;
    if (!spec_set(&trial, name, text, r->err))
        return yaml_fail(r->path, value, r->err, "%s: %s", name, r->err->text);
    AUTO_FREE char *normal = spec_get(&trial, name);
    return conf_add(r, value, CONF_SETTING, name, normal);
}

static bool is_digest(const char *text)
{
    return text_starts(text, "sha256:") && strspn(text + 7, "0123456789abcdef") == 64 &&
           !text[7 + 64];
}

static bool join_image(struct conf_reader *r, json_object *value, struct buf *out)
{
    static const char *const keys[] = {"name", "tag", "digest", NULL};
    AUTO_FREE char *name = NULL, *tag = NULL, *digest = NULL;
    if (!yaml_check_keys(r->path, value, keys, r->err) ||
        !yaml_text(r->path, value, "name", &name, r->err) ||
        !yaml_text(r->path, value, "tag", &tag, r->err) ||
        !yaml_text(r->path, value, "digest", &digest, r->err))
        return false;
    if (!name || !*name)
        return yaml_fail(r->path, value, r->err, "the image has no \"name\"");
    if (digest && *digest && !is_digest(digest))
        return yaml_fail(r->path, js_get(value, "digest"), r->err,
                         "a digest is \"sha256:\" and 64 hexadecimal digits");
    buf_puts(out, name);
    if (tag && *tag)
        buf_printf(out, ":%s", tag);
    if (digest && *digest)
        buf_printf(out, "@%s", digest);
    return true;
}

static bool read_image(struct conf_reader *r, json_object *value)
{
    AUTO_BUF struct buf image = {0};
    if (json_object_is_type(value, json_type_string))
        buf_puts(&image, json_object_get_string(value));
    else if (!join_image(r, value, &image))
        return false;
    return (spec_check_image(buf_str(&image), r->err) || conf_blame(r, value)) &&
           conf_add(r, value, CONF_BASE, NULL, buf_str(&image));
}

static bool read_prepare(struct conf_reader *r, json_object *value)
{
    static const char *const keys[] = {"dockerfiles", "network", NULL};
    static const char *const modes[] = {"private", "host", "none"};
    static const struct value_type mode_type = {VALUE_CHOICE, .choices = "private|host|off"};
    if (!yaml_check_keys(r->path, value, keys, r->err) ||
        !conf_read_each(r, js_get(value, "dockerfiles"), conf_read_fragment))
        return false;
    json_object *network = js_get(value, "network");
    if (yaml_is_empty(network))
        return true;
    int64_t mode;
    const char *text = conf_text(r, network, "network");
    return text && (value_parse(&mode_type, text, &mode, r->err) || conf_blame(r, network)) &&
           conf_add(r, network, CONF_BUILD_NETWORK, NULL, modes[mode]);
}

static bool read_variable(struct conf_reader *r, json_object *value)
{
    const char *name = conf_text(r, value, "variables");
    return name && (variable_check_name(name, r->err) || conf_blame(r, value)) &&
           conf_add(r, value, CONF_VARIABLE, name, NULL);
}

static bool read_rule(struct conf_reader *r, json_object *value)
{
    if (json_object_is_type(value, json_type_object))
        return yaml_fail(r->path, value, r->err,
                         "a rule that ends in a colon needs quotes: \"curl:\"");
    const char *text = conf_text(r, value, "block_cmd");
    return text && (rule_check(text, r->err) || conf_blame(r, value)) &&
           conf_add(r, value, CONF_RULE, NULL, text);
}

static bool read_copy(struct conf_reader *r, json_object *value)
{
    return conf_read_entry(r, value, "copy");
}

static bool read_allowed_key(struct conf_reader *r, json_object *value)
{
    return conf_read_entry(r, value, "allowed_keys");
}

static bool read_environment(struct conf_reader *r, json_object *mapping)
{
    AUTO_STRV struct strv assignments = {0};
    if (!yaml_assignments(r->path, mapping, &assignments, r->err))
        return false;
    json_object_object_foreach(mapping, name, value)
        if (!conf_add(r, value, CONF_ENVIRONMENT, name, json_object_get_string(value)))
            return false;
    return true;
}

static bool read_providers(struct conf_reader *r, json_object *mapping)
{
    AUTO_STRV struct strv agents = {0};
    agent_names(r->context->paths, &agents);
    strv_add(&agents, AGENT_RUN);
    if (!yaml_check_keys(r->path, mapping, (const char *const *)agents.items, r->err))
        return false;
    bool ok = true;
    json_object_object_foreach(mapping, name, section) {
        r->agent = name;
        ok = ok && read_section(r, section, IN_PROVIDER);
    }
    r->agent = NULL;
    return ok;
}

static bool read_profiles(struct conf_reader *r, json_object *mapping)
{
    const struct conf_context *context = r->context;
    bool ok = yaml_check_keys(r->path, mapping, NULL, r->err), has_policy = r->has_policy;
    if (!ok)
        return false;
    json_object_object_foreach(mapping, name, section) {
        ok = ok && (spec_check_name(name, r->err) || conf_blame(r, section));
        strv_add(&r->conf->profiles, name);
        r->profile = name;
        r->has_policy = has_policy;
        if (context->all_profiles || (context->profile && strcmp(context->profile, name) == 0))
            ok = ok && read_section(r, section, IN_PROFILE);
    }
    r->profile = NULL;
    return ok;
}

/* In the order of reading: a provider's rules and mounts are checked against the shared ones. */
static const struct key {
    const char *name;
    bool (*read)(struct conf_reader *r, json_object *value);
    unsigned where;
    bool list; /* `read` takes each item */
} keys[] = {
    {"version", NULL, IN_USER | IN_PROJECT, false},
    {"image", read_image, ANYWHERE, false},
    {"prepare", read_prepare, SHARED, false},
    {"dockerfiles", conf_read_fragment, IN_PROVIDER, true},
    {"mounts", conf_read_mount, ANYWHERE, true},
    {"dirs", conf_read_dir, ANYWHERE, true},
    {"block_cmd", read_rule, ANYWHERE, true},
    {"variables", read_variable, ANYWHERE, true},
    {"environment", read_environment, ANYWHERE, false},
    {"copy", read_copy, ANYWHERE, true},
    {"secrets", conf_read_secrets, ANYWHERE, false},
    {"allow_keys", read_allowed_key, ANYWHERE, true},
    {"network", conf_read_network, ANYWHERE, false},
    {"providers", read_providers, SHARED, false},
    {"profiles", read_profiles, IN_USER, false},
};

/* Any launch option is a key too, unless it names one session or has a richer form above. */
static bool is_plain_setting(const struct spec_option *option)
{
    for (size_t i = 0; i < COUNT(keys); i++)
        if (strcmp(keys[i].name, option->name) == 0)
            return false;
    return !option->nested && option->offset != offsetof(struct spec, name);
}

static char *with_underscores(const char *name)
{
    char *key = xstrdup(name);
    for (char *dash = key; (dash = strchr(dash, '-'));)
        *dash = '_';
    return key;
}

static bool check_section(struct conf_reader *r, json_object *section, unsigned where)
{
    AUTO_STRV struct strv known = {0};
    if (where == IN_USER)
        strv_add_all(&known, PREFS_KEYS);
    if (where & (IN_USER | IN_PROJECT))
        strv_add_all(&known, POLICY_KEYS);
    for (size_t i = 0; i < COUNT(keys); i++)
        if (keys[i].where & where)
            strv_add(&known, keys[i].name);
    for (const struct spec_option *option = spec_options; option->name; option++) {
        if (is_plain_setting(option)) {
            strv_take(&known, with_underscores(option->name));
            strv_add(&known, option->name);
        }
    }
    return yaml_check_keys(r->path, section, (const char *const *)known.items, r->err);
}

static bool read_section(struct conf_reader *r, json_object *section, unsigned where)
{
    if (!check_section(r, section, where))
        return false;
    for (const struct spec_option *option = spec_options; option->name; option++) {
        AUTO_FREE char *key = with_underscores(option->name);
        json_object *value = js_get(section, key), *dashed = js_get(section, option->name);
        if (value && dashed && strcmp(key, option->name) != 0)
            return yaml_fail(r->path, dashed, r->err, "\"%s\" is given twice", key);
        value = value ? value : dashed;
        if (is_plain_setting(option) && !yaml_is_empty(value) &&
            !conf_read_setting(r, value, option->name))
            return false;
    }
    for (const struct key *key = keys; key < keys + COUNT(keys); key++) {
        json_object *value = js_get(section, key->name);
        if (key->read && !yaml_is_empty(value) &&
            !(key->list ? conf_read_each(r, value, key->read) : key->read(r, value)))
            return false;
    }
    return true;
}

static bool parse(const struct conf_context *context, unsigned where, struct conf *conf,
                  struct err *err)
{
    AUTO_FREE char *folder = xstrndup(conf->path, path_base(conf->path) - conf->path);
    struct conf_reader reader = {
        .context = context, .conf = conf, .path = conf->path, .folder = folder, .err = err};
    AUTO_JS json_object *file = yaml_parse(conf->path, buf_str(&conf->text), conf->text.len, err);
    return file && yaml_check_version(conf->path, file, CONF_VERSION, err) &&
           read_section(&reader, file, where);
}

bool conf_load_user(const struct conf_context *context, struct conf *conf, struct err *err)
{
    AUTO_FREE char *path = xasprintf("%s/config.yaml", context->paths->config);
    *conf = (struct conf){0};
    if (!file_exists(path))
        return true;
    conf->path = xstrdup(path);
    return file_read(path, YAML_FILE_MAX, &conf->text, err) && parse(context, IN_USER, conf, err);
}

bool conf_check_user(const struct paths *paths, struct err *err)
{
    CLEANUP(conf_free) struct conf conf = {0};
    AUTO_STRV struct strv variables = {0};
    strv_extend(&variables, (const char *const *)environ);
    return conf_load_user(&(struct conf_context){paths, &variables, NULL, false}, &conf, err);
}

char *conf_find_project(const char *dir)
{
    for (const char *const *name = conf_project_names; *name; name++) {
        struct stat info;
        char *path = xasprintf("%s/%s", strcmp(dir, "/") == 0 ? "" : dir, *name);
        if (lstat(path, &info) == 0)
            return path;
        free(path);
    }
    return NULL;
}

/* An agent can write here, so a link to somewhere else is not followed. */
static bool read_in_place(const char *path, struct buf *out, struct err *err)
{
    struct stat info;
    AUTO_CLOSE int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &info) < 0)
        return fail_errno(err, "cannot read %s", path);
    if (S_ISLNK(info.st_mode))
        return fail(
            err, "%s is a symbolic link, which is not followed; name the file with --config", path);
    AUTO_FREE char *opened = xasprintf("/proc/self/fd/%d", fd);
    struct err why;
    return file_read(opened, YAML_FILE_MAX, out, &why) ||
           fail(err, "%s must be a regular file of at most 1 MiB that you can read", path);
}

bool conf_load_project(const struct conf_context *context, const char *dir, const char *given,
                       struct conf *conf, struct err *err)
{
    *conf = (struct conf){0};
    if (given) {
        AUTO_FREE char *path = paths_expand(context->paths, ".", given);
        if (!(conf->path = realpath(path, NULL)))
            return fail_errno(err, "cannot read %s", given);
    } else if (!(conf->path = conf_find_project(dir))) {
        return true;
    }
    return read_in_place(conf->path, &conf->text, err) && parse(context, IN_PROJECT, conf, err);
}

void conf_free(struct conf *conf)
{
    conf_each(item, conf) {
        char *owned[] = {item->agent, item->profile, item->name, item->value, item->content};
        for (size_t i = 0; i < COUNT(owned); i++)
            free(owned[i]);
    }
    free(conf->items);
    free(conf->path);
    buf_free(&conf->text);
    strv_free(&conf->profiles);
    *conf = (struct conf){0};
}

static bool same_name(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool conf_item_in(const struct conf_item *item, const char *profile, const char *agent)
{
    return same_name(item->profile, profile) && same_name(item->agent, agent);
}
