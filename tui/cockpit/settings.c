#include "tui/cockpit/settings.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/conf.h"
#include "backend/config/yaml.h"
#include "tui/cockpit/action.h"
#include "tui/cockpit/hosts.h"

enum {
    SETTLE_MS = 50,
    FOLDERS = 3
}; /* an editor saves in several steps */

struct settings_watch {
    struct cockpit *cockpit;
    struct timer *timer;
    uv_fs_event_t folders[FOLDERS];
    int open_handles;
};

static bool load(const struct paths *paths, uint32_t background, struct prefs *prefs,
                 struct theme *theme, struct err *err)
{
    if (!prefs_load(paths, prefs, err) || !action_check_bindings(prefs, err) ||
        !conf_check_user(paths, err))
        return false;
    const char *name = prefs->theme && *prefs->theme ? prefs->theme : THEME_AUTO;
    if (theme_load(paths, name, background, theme, err))
        return true;
    return err->usage && yaml_fail(prefs->path, js_get(prefs->file, "theme"), err, "%s", err->text);
}

bool settings_check(const struct paths *paths, struct err *err)
{
    CLEANUP(prefs_free) struct prefs prefs = {0};
    struct theme theme;
    CLEANUP(machines_free) struct machines machines = {0};
    return load(paths, VT_DEFAULT, &prefs, &theme, err) && machines_load(paths, &machines, err);
}

void settings_load(struct cockpit *cockpit)
{
    struct prefs prefs = {0};
    struct err err, ignored;
    bool was_broken = cockpit->config_error != NULL;
    free(cockpit->config_error);
    cockpit->config_error = NULL;
    cockpit->chrome_stale = cockpit->tiles_stale = true;
    bool hosts_ok = hosts_follow_configuration(cockpit, &err);
    if (load(cockpit->paths, cockpit->colors.bg, &prefs, &cockpit->theme, &err) && hosts_ok) {
        prefs_free(&cockpit->prefs);
        cockpit->prefs = prefs;
        if (was_broken)
            cockpit_notify(cockpit, "The configuration is good again");
        return;
    }
    prefs_free(&prefs);
    /* The status bar is short of room, and the folder is always the same. */
    size_t folder =
        text_starts(err.text, cockpit->paths->config) ? strlen(cockpit->paths->config) + 1 : 0;
    cockpit->config_error = text_cleaned(err.text + folder);
    if (!cockpit->prefs.path)
        theme_load(cockpit->paths, THEME_AUTO, cockpit->colors.bg, &cockpit->theme, &ignored);
}

static void on_change(uv_fs_event_t *handle, const char *name, int events, int status)
{
    (void)name, (void)events, (void)status;
    timer_start(((struct settings_watch *)handle->data)->timer, SETTLE_MS);
}

/* Folders, since editors replace files; and the one that config.yaml may be a link into. */
static void aim(struct settings_watch *watch)
{
    const char *config = watch->cockpit->paths->config;
    struct err ignored;
    AUTO_FREE char *themes = xasprintf("%s/themes", config);
    AUTO_FREE char *file = xasprintf("%s/" PREFS_FILE, config);
    AUTO_FREE char *real = realpath(file, NULL);
    AUTO_FREE char *linked = real ? xstrndup(real, path_base(real) - real) : xstrdup(config);
    const char *folders[FOLDERS] = {config, themes, linked};
    file_make_dirs(config, &ignored);
    for (int i = 0; i < FOLDERS; i++) {
        uv_fs_event_stop(&watch->folders[i]);
        uv_fs_event_start(&watch->folders[i], on_change, folders[i], 0);
    }
}

static void on_settled(void *context)
{
    struct settings_watch *watch = context;
    aim(watch);
    settings_load(watch->cockpit);
}

struct settings_watch *settings_watch_start(struct cockpit *cockpit)
{
    struct settings_watch *watch = xcalloc(1, sizeof *watch);
    watch->cockpit = cockpit;
    watch->timer = timer_new(cockpit->loop, on_settled, watch);
    for (; watch->open_handles < FOLDERS; watch->open_handles++) {
        uv_fs_event_init(cockpit->loop, &watch->folders[watch->open_handles]);
        watch->folders[watch->open_handles].data = watch;
    }
    aim(watch);
    return watch;
}

static void on_closed(uv_handle_t *handle)
{
    struct settings_watch *watch = handle->data;
    if (--watch->open_handles == 0)
        free(watch);
}

void settings_watch_stop(struct settings_watch *watch)
{
    timer_free(watch->timer);
    for (int i = 0; i < FOLDERS; i++)
        uv_close((uv_handle_t *)&watch->folders[i], on_closed);
}
