#include "backend/config/agent.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/config/conversation.h"
#include "backend/config/lists.h"
#include "backend/config/outside.h"
#include "backend/config/spec.h"
#include "backend/config/yaml.h"
#include "backend/policy/permission.h"
#include "backend/status/rules.h"

#define AT(field) offsetof(struct agent, field)

enum {
    AGENT_VERSION = 1,
    EXTENDS_MAX = 8
};

const char *const agent_options[] = {"model", "base-url", NULL};

static bool check_home_path(const char *text, struct err *err)
{
    AUTO_FREE char *rooted = xasprintf("/%s", text);
    AUTO_FREE char *clean = path_clean(rooted);
    return (*text && strcmp(rooted, clean) == 0 && *text != '~') ||
           fail(err, "\"%s\" is not a path below the home folder, such as .config/name", text);
}

/* One with a variable in it can only be checked at a launch. */
static bool check_host(const char *text, struct err *err)
{
    AUTO_SPEC struct spec trial = {0};
    return strstr(text, "${") || list_add(&trial, "allow", text, err);
}

static const struct field {
    const char *key;
    size_t offset;
    enum {
        TEXT,
        LIST,
        ASSIGNMENTS
    } form;
    bool (*check)(const char *text, struct err *err); /* for the text, or for each item */
} fields[] = {
    {"description", AT(description), TEXT, NULL},
    {"image", AT(image), TEXT, spec_check_image},
    {"command", AT(command), LIST, NULL},
    {"sandbox_arguments", AT(sandbox_arguments), LIST, NULL},
    {"mount_arguments", AT(mount_arguments), LIST, NULL},
    {"first_words", AT(first_words), LIST, NULL},
    {"setup", AT(setup), TEXT, NULL},
    {"keys", AT(keys), LIST, variable_check_name},
    {"key_hosts", AT(key_hosts), LIST, check_host},
    {"model_hosts", AT(model_hosts), LIST, check_host},
    {"hosts", AT(hosts), LIST, check_host},
    {"unwanted_hosts", AT(unwanted_hosts), LIST, check_host},
    {"startup_hosts", AT(startup_hosts), LIST, check_host},
    {"variables", AT(variables), LIST, variable_check_name},
    {"required", AT(required), LIST, variable_check_name},
    {"advice", AT(advice), TEXT, NULL},
    {"host_variables", AT(host_variables), LIST, NULL},
    {"environment", AT(environment), ASSIGNMENTS, NULL},
    {"sandbox_environment", AT(sandbox_environment), ASSIGNMENTS, NULL},
    {"state", AT(state), LIST, check_home_path},
    {"host_folders", AT(host_folders), LIST, check_home_path},
    {"sign_in_files", AT(sign_in_files), LIST, check_home_path},
    {"sign_in_setup", AT(sign_in_setup), TEXT, NULL},
};

static char *existing(const char *root, const char *kind, const char *name, const char *file)
{
    char *path = xasprintf("%s/%s/%s/%s", root, kind, name, file);
    if (file_exists(path))
        return path;
    free(path);
    return NULL;
}

static char *find_file(const struct paths *paths, const char *name, bool own_too)
{
    struct err ignored;
    if (!spec_check_name(name, &ignored))
        return NULL;
    char *own = own_too ? existing(paths->config, "agents", name, AGENT_FILE) : NULL;
    return own ? own : existing(paths->data, "images", name, AGENT_FILE);
}

void agent_names(const struct paths *paths, struct strv *names)
{
    AUTO_FREE char *own = xasprintf("%s/agents", paths->config);
    AUTO_FREE char *shipped = xasprintf("%s/images", paths->data);
    AUTO_STRV struct strv folders = {0};
    file_list(own, &folders);
    file_list(shipped, &folders);
    strv_sort(&folders);
    for (size_t i = 0; i < folders.len; i++) {
        AUTO_FREE char *path = find_file(paths, folders.items[i], true);
        if (path && !strv_has(names, folders.items[i]))
            strv_add(names, folders.items[i]);
    }
}

static void clear_field(struct agent *agent, const struct field *field)
{
    void *at = (char *)agent + field->offset;
    if (field->form != TEXT) {
        strv_free(at);
        return;
    }
    free(*(char **)at);
    *(char **)at = NULL;
}

/* A key that is given replaces the whole of what was inherited. */
static bool read_field(const char *path, json_object *file, const struct field *field,
                       struct agent *agent, struct err *err)
{
    json_object *value = js_get(file, field->key);
    void *at = (char *)agent + field->offset;
    if (value)
        clear_field(agent, field);
    if (yaml_is_empty(value))
        return true;
    if (field->form == ASSIGNMENTS)
        return yaml_assignments(path, value, at, err);
    if (!(field->form == TEXT ? yaml_text(path, file, field->key, at, err)
                              : yaml_list(path, file, field->key, at, err)))
        return false;
    const struct strv *texts = field->form == TEXT ? &(struct strv){at, 1} : at;
    for (size_t i = 0; field->check && i < texts->len; i++)
        if (!field->check(texts->items[i], err))
            return yaml_fail(path, value, err, "%s: %s", field->key, err->text);
    return true;
}

static bool read_option(const char *path, json_object *option, const char *name,
                        struct agent *agent, struct err *err)
{
    static const char *const keys[] = {"variable", "default", NULL};
    const char *variable = js_str(option, "variable", "");
    const char *fallback = js_str(option, "default", "");
    AUTO_SPEC struct spec trial;
    spec_init(&trial);
    if (!yaml_check_keys(path, option, keys, err))
        return false;
    if (!variable_check_name(variable, err) ||
        (*fallback && !spec_set(&trial, name, fallback, err)))
        return yaml_fail(path, option, err, "%s: %s", name, err->text);
    strv_setenv(&agent->option_variables, name, variable);
    strv_setenv(&agent->option_defaults, name, fallback);
    return true;
}

static bool read_sections(const char *path, json_object *file, struct agent *agent, struct err *err)
{
    static const char *const sections[] = {"status", "conversation", "permissions"};
    CLEANUP(status_rules_free) struct status_rules rules = {0};
    bool ok = status_rules_read(path, js_get(file, "status"), &rules, err) &&
              permission_check_section(path, js_get(file, "permissions"), err) &&
              conversation_check_section(path, js_get(file, "conversation"), err);
    if (!agent->file)
        agent->file = json_object_new_object();
    for (size_t i = 0; i < COUNT(sections); i++)
        if (js_get(file, sections[i]))
            js_set(agent->file, sections[i], json_object_get(js_get(file, sections[i])));
    return ok;
}

static bool read_fields(const char *path, json_object *file, struct agent *agent, struct err *err)
{
    AUTO_STRV struct strv keys = {0};
    strv_add_all(&keys, "version", "extends", "options", "status", "conversation", "permissions");
    for (size_t i = 0; i < COUNT(fields); i++)
        strv_add(&keys, fields[i].key);
    json_object *options = js_get(file, "options");
    bool ok = yaml_check_keys(path, file, (const char *const *)keys.items, err) &&
              yaml_check_keys(path, options, agent_options, err);
    for (size_t i = 0; ok && i < COUNT(fields); i++)
        ok = read_field(path, file, &fields[i], agent, err);
    for (const char *const *name = agent_options; ok && *name; name++)
        ok =
            !js_get(options, *name) || read_option(path, js_get(options, *name), *name, agent, err);
    return ok && read_sections(path, file, agent, err);
}

/* An override that says nothing of the image keeps the shipped Containerfile. */
static void find_build(const struct paths *paths, const char *name, const char *path,
                       json_object *file, struct agent *agent)
{
    if (js_get(file, "image"))
        return;
    AUTO_FREE char *folder = xstrndup(path, path_base(path) - path - 1);
    AUTO_FREE char *beside = xasprintf("%s/" AGENT_CONTAINERFILE, folder);
    AUTO_FREE char *shipped = existing(paths->data, "images", name, AGENT_CONTAINERFILE);
    const char *found = file_exists(beside) ? beside : js_get(file, "extends") ? NULL : shipped;
    if (!found)
        return;
    free(agent->image);
    free(agent->build);
    agent->image = NULL;
    agent->build = xstrndup(found, path_base(found) - found - 1);
}

static bool load_file(const struct paths *paths, const char *name, const char *path, int depth,
                      struct agent *agent, struct err *err)
{
    AUTO_JS json_object *file = yaml_load(path, err);
    AUTO_FREE char *parent = NULL;
    if (!file || !yaml_check_version(path, file, AGENT_VERSION, err) ||
        !yaml_text(path, file, "extends", &parent, err))
        return false;
    if (parent) {
        /* Under its own name, it extends the shipped one. */
        AUTO_FREE char *parent_path = find_file(paths, parent, strcmp(parent, name) != 0);
        if (!parent_path || depth == EXTENDS_MAX)
            return yaml_fail(path, js_get(file, "extends"), err, "cannot extend \"%s\": %s", parent,
                             parent_path ? "the chain does not end" : "there is no such agent");
        if (!load_file(paths, parent, parent_path, depth + 1, agent, err))
            return false;
    }
    find_build(paths, name, path, file, agent);
    return read_fields(path, file, agent, err) &&
           (agent->command.len > 0 || yaml_fail(path, file, err, "\"command\" is missing"));
}

bool agent_load(const struct paths *paths, const char *name, struct agent *agent, struct err *err)
{
    *agent = (struct agent){.path = find_file(paths, name, true)};
    if (!agent->path)
        return fail_usage(err, "there is no agent named \"%s\" in %s/agents or %s/images", name,
                          paths->config, paths->data);
    return load_file(paths, name, agent->path, 0, agent, err);
}

void agent_free(struct agent *agent)
{
    json_object_put(agent->file);
    for (size_t i = 0; i < COUNT(fields); i++)
        clear_field(agent, &fields[i]);
    free(agent->path);
    free(agent->build);
    strv_free(&agent->option_variables);
    strv_free(&agent->option_defaults);
    *agent = (struct agent){0};
}
