/* Each theme is tried on as it is highlighted. */
#include <string.h>

#include "backend/config/edit.h"
#include "tui/cockpit/settings.h"
#include "tui/dialogs/picker.h"

struct themes {
    struct picker picker;
    struct strv names;
};

static bool load(const struct themes *self, size_t index, struct theme *theme, struct err *err)
{
    const struct cockpit *cockpit = self->picker.dialog.cockpit;
    return theme_load(cockpit->paths, self->names.items[index], cockpit->colors.bg, theme, err);
}

static void fill(struct picker *picker)
{
    struct themes *self = (struct themes *)picker;
    if (self->names.len == 0)
        theme_names(picker->dialog.cockpit->paths, &self->names);
    for (size_t i = 0; i < self->names.len; i++) {
        struct theme theme;
        struct err ignored;
        const char *about = i == 0                            ? "Dark or light, as the terminal is"
                            : load(self, i, &theme, &ignored) ? theme.description
                                                              : "(its file has an error)";
        picker_add(picker, i, xasprintf(" %-16s %s", self->names.items[i], about));
    }
}

static void highlight(struct picker *picker, uint64_t index)
{
    struct err ignored;
    load((struct themes *)picker, index, &picker->dialog.cockpit->theme, &ignored);
}

static void choose(struct picker *picker, uint64_t index)
{
    struct themes *self = (struct themes *)picker;
    struct cockpit *cockpit = picker->dialog.cockpit;
    AUTO_FREE char *path = xasprintf("%s/" PREFS_FILE, cockpit->paths->config);
    AUTO_JS json_object *changes = js_new("theme", self->names.items[index]);
    struct err err;
    if (load(self, index, &cockpit->theme, &err) && edit_file(path, true, changes, &err))
        dialog_close(cockpit);
    else
        dialog_open_message(cockpit, "The theme was not saved", err.text);
}

static void release(struct picker *picker)
{
    strv_free(&((struct themes *)picker)->names);
    settings_load(picker->dialog.cockpit);
}

void dialog_open_themes(struct cockpit *cockpit)
{
    static const struct picker_type type = {
        "Theme",   "Enter keep   Esc cancel", "type to narrow", fill, choose,
        highlight, .release = release};
    struct themes *self = picker_open(cockpit, &type, sizeof *self, 0);
    for (size_t i = 0; cockpit->prefs.theme && i < self->names.len; i++)
        if (strcmp(self->names.items[i], cockpit->prefs.theme) == 0)
            self->picker.chosen = i;
}
