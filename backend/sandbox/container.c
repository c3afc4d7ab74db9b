#include "backend/sandbox/container.h"

#include <stdlib.h>

#include "backend/sandbox/argv.h"

enum {
    TIMEOUT_S = 30
};

static struct child *ask(uv_loop_t *loop, const struct paths *paths, const char *const *words,
                         container_done *done, void *context)
{
    struct facts facts;
    AUTO_STRV struct strv argv = {0};
    facts_load(paths, &facts);
    facts_podman(&facts, &argv);
    strv_extend(&argv, words);
    return child_start(
        loop, &(struct child_options){
                  .argv = &argv, .timeout_s = TIMEOUT_S, .done = done, .context = context});
}

struct child *container_remove(uv_loop_t *loop, const struct paths *paths, const char *container,
                               container_done *done, void *context)
{
    const char *const words[] = {"rm", "--force", "--ignore", "--time=0", container, NULL};
    return ask(loop, paths, words, done, context);
}

struct child *container_list(uv_loop_t *loop, const struct paths *paths, container_done *done,
                             void *context)
{
    AUTO_FREE char *filter = xasprintf("label=" LABEL_HOME "=%s", paths->id);
    const char *const words[] = {"ps", "--all", "--filter", filter, "--format", "json", NULL};
    return ask(loop, paths, words, done, context);
}

uint32_t container_session(json_object *entry)
{
    return (uint32_t)strtoul(js_str(js_get(entry, "Labels"), LABEL_SESSION, "0"), NULL, 16);
}
