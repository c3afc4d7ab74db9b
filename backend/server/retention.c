#include "backend/server/retention.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/config/prefs.h"
#include "backend/server/trouble.h"

enum {
    SETTLE_MS = 100 /* for an editor to finish with the file */
};

static struct {
    enum retention value;
    struct server *server;
    void (*changed)(struct server *server);
    struct timer *timer;
    uv_fs_event_t *watch;
    size_t users;
} setting;

static void on_folder_changed(uv_fs_event_t *handle, const char *name, int events, int status)
{
    (void)handle, (void)name, (void)events, (void)status;
    timer_start(setting.timer, SETTLE_MS);
}

/* An error leaves the value as it was. */
static void read_setting(void *context)
{
    struct server *server = context;
    CLEANUP(prefs_free) struct prefs prefs = {0};
    AUTO_FREE char *trouble = NULL;
    enum retention was = setting.value;
    struct err err;
    uv_fs_event_stop(setting.watch);
    uv_fs_event_start(setting.watch, on_folder_changed, server->paths->config, 0);
    if (prefs_load(server->paths, &prefs, &err))
        setting.value = prefs.history_on_disk ? RETENTION_ON : RETENTION_OFF;
    if (setting.value == RETENTION_UNKNOWN)
        trouble = xasprintf("history is not kept on disk until this is mended: %s", err.text);
    trouble_set(server, TROUBLE_SETTINGS, trouble);
    if (setting.value != was)
        setting.changed(server);
}

void retention_join(struct server *server, void (*changed)(struct server *server))
{
    if (setting.users++ == 0) {
        setting.server = server;
        setting.changed = changed;
        setting.timer = timer_new(server->loop, read_setting, server);
        setting.watch = xmalloc(sizeof *setting.watch);
        uv_fs_event_init(server->loop, setting.watch);
    }
    struct err ignored;
    file_make_dirs(server->paths->config, &ignored); /* so that it can be watched */
    read_setting(server);
}

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

void retention_leave(void)
{
    if (--setting.users > 0)
        return;
    trouble_set(setting.server, TROUBLE_SETTINGS, NULL);
    timer_free(setting.timer);
    uv_close((uv_handle_t *)setting.watch, free_handle);
    memset(&setting, 0, sizeof setting);
}

enum retention retention_now(void)
{
    return setting.value;
}
