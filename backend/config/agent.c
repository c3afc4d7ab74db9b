#include "backend/config/agent.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/config/yaml.h"

enum {
    AGENT_VERSION = 1
};

static char *find_file(const struct paths *paths, const char *name)
{
    if (strchr(name, '/'))
        return NULL;
    char *path = xasprintf("%s/agents/%s/agent.yaml", paths->config, name);
    if (file_exists(path))
        return path;
    free(path);
    path = xasprintf("%s/images/%s/agent.yaml", paths->data, name);
    if (file_exists(path))
        return path;
    free(path);
    return NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void agent_names(const struct paths *paths, struct strv *names)
{
    AUTO_FREE char *own = xasprintf("%s/agents", paths->config);
    AUTO_FREE char *shipped = xasprintf("%s/images", paths->data);
    AUTO_STRV struct strv folders = {0};
    file_list(own, &folders);
    file_list(shipped, &folders);
    if (folders.len > 0)
        qsort(folders.items, folders.len, sizeof *folders.items, compare_names);
    for (size_t i = 0; i < folders.len; i++) {
        AUTO_FREE char *path = find_file(paths, folders.items[i]);
        if (path && !strv_has(names, folders.items[i]))
            strv_add(names, folders.items[i]);
    }
}

bool agent_load(const struct paths *paths, const char *name, struct agent *agent, struct err *err)
{
    static const char *const keys[] = {"version", "description",    "image",
                                       "command", "host_variables", NULL};
    *agent = (struct agent){0};
    AUTO_FREE char *path = find_file(paths, name);
    if (!path)
        return fail_usage(err, "there is no agent named \"%s\" in %s/agents or %s/images", name,
                          paths->config, paths->data);
    AUTO_JS json_object *file = yaml_load(path, err);
    if (!file || !yaml_check_version(path, file, AGENT_VERSION, err) ||
        !yaml_check_keys(path, file, keys, err) ||
        !yaml_text(path, file, "description", &agent->description, err) ||
        !yaml_text(path, file, "image", &agent->image, err) ||
        !yaml_list(path, file, "command", &agent->command, err) ||
        !yaml_list(path, file, "host_variables", &agent->host_variables, err))
        return false;
    return agent->command.len > 0 || yaml_fail(path, file, err, "\"command\" is missing");
}

void agent_free(struct agent *agent)
{
    free(agent->description);
    free(agent->image);
    strv_free(&agent->command);
    strv_free(&agent->host_variables);
    *agent = (struct agent){0};
}
