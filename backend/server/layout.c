#include "backend/server/layout.h"

#include <stdlib.h>

#include "backend/base/log.h"
#include "backend/base/watch.h"

enum {
    LAYOUT_VERSION = 1,
    WRITE_AFTER_MS = 250
};

struct layout_store {
    char *path;
    json_object *file;
    struct timer *timer;
};

static void write_file(void *context)
{
    struct layout_store *store = context;
    struct err err;
    if (!js_store(store->path, LAYOUT_VERSION, store->file, &err))
        log_line("%s", err.text);
}

struct layout_store *layout_store_new(uv_loop_t *loop, const struct paths *paths)
{
    struct err ignored;
    struct layout_store *store = xcalloc(1, sizeof *store);
    store->path = xasprintf("%s/layout.json", paths->state);
    store->file = js_load(store->path, LAYOUT_VERSION, &ignored);
    if (!store->file)
        store->file = json_object_new_object();
    store->timer = timer_new(loop, write_file, store);
    return store;
}

void layout_store_free(struct layout_store *store)
{
    if (timer_running(store->timer))
        write_file(store);
    timer_free(store->timer);
    json_object_put(store->file);
    free(store->path);
    free(store);
}

json_object *layout_store_get(const struct layout_store *store)
{
    return js_get(store->file, "layout");
}

void layout_store_set(struct layout_store *store, json_object *layout)
{
    if (!layout || json_object_equal(layout, layout_store_get(store)))
        return;
    js_set(store->file, "layout", json_object_get(layout));
    timer_start(store->timer, WRITE_AFTER_MS);
}
