#include "backend/server/layout.h"

#include <limits.h>
#include <stdlib.h>

#include "backend/base/log.h"
#include "backend/base/watch.h"
#include "backend/server/scribe.h"

enum {
    LAYOUT_VERSION = 1,
    WRITE_AFTER_MS = 250,
    RETRY_MS = 2000
};

struct layout_store {
    char *path;
    json_object *file;
    struct timer *timer;
    bool foreign; /* the file is a newer version's, and is left alone */
    bool writing, due, failing;
};

static void write_file(void *context);

static void on_written(void *context, const char *error)
{
    struct layout_store *store = context;
    store->writing = false;
    if (error && !store->failing)
        log_line("%s", error);
    store->failing = error != NULL;
    if (store->due)
        write_file(store);
    else if (error)
        timer_start(store->timer, RETRY_MS);
}

static void write_file(void *context)
{
    struct layout_store *store = context;
    struct buf text = {0};
    store->due = store->writing;
    if (store->writing || store->foreign)
        return;
    js_set_int(store->file, "version", LAYOUT_VERSION);
    buf_printf(&text, "%s\n", js_text(store->file, true));
    store->writing = true;
    scribe_add(SCRIBE_REPLACE, store->path, &text, on_written, store);
}

struct layout_store *layout_store_new(uv_loop_t *loop, const struct paths *paths)
{
    struct err ignored;
    struct layout_store *store = xcalloc(1, sizeof *store);
    scribe_start(loop);
    store->path = xasprintf("%s/layout.json", paths->state);
    AUTO_JS json_object *file = js_load(store->path, INT_MAX, &ignored);
    store->foreign = js_int(file, "version", 0) > LAYOUT_VERSION;
    if (store->foreign)
        log_line("%s is from a newer abx-tui, and is left alone", store->path);
    store->file = file && !store->foreign ? json_object_get(file) : json_object_new_object();
    store->timer = timer_new(loop, write_file, store);
    return store;
}

void layout_store_free(struct layout_store *store)
{
    if (timer_running(store->timer))
        write_file(store);
    scribe_flush();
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
