#include "backend/config/spec.h"
#include "tui/cockpit/remote.h"
#include "tui/dialogs/dialog.h"
#include "tui/dialogs/field.h"

struct rename {
    struct dialog dialog;
    uint64_t session;
    struct field name;
};

static bool check(struct rename *self, struct err *err)
{
    const char *name = field_text(&self->name);
    AUTO_FREE char *label = host_label(host_of(self->dialog.cockpit, self->session), name);
    const struct entry *other = roster_find_name(&self->dialog.cockpit->roster, label);
    return spec_check_name(name, err) && (!other || other->id == self->session ||
                                          fail(err, "a session named %s already exists", name));
}

static int rows(const struct dialog *dialog, int cols)
{
    (void)dialog, (void)cols;
    return 3;
}

static void draw(struct dialog *dialog, struct dialog_body body)
{
    struct rename *self = (struct rename *)dialog;
    struct pen pen = body.pen;
    struct err err;
    pen.raised = true;
    dialog_put_cursor(dialog, field_draw(&self->name, pen, "a new name"), pen.y);
    if (self->name.text.len > 0 && !check(self, &err))
        pen_paragraph(pen_at(body.pen, pen.x, pen.y + 1), ROLE_WARN, err.text, body.rows - 1);
}

static void on_key(struct dialog *dialog, const struct vt_key *key)
{
    struct rename *self = (struct rename *)dialog;
    struct err err;
    if (field_key(&self->name, key) || !key_is(key, "Enter") || !check(self, &err))
        return;
    json_object *request = remote_request("rename", self->session);
    js_set_str(request, "name", field_text(&self->name));
    remote_ask(dialog->cockpit, self->session, request);
    dialog_close(dialog->cockpit);
}

static void on_paste(struct dialog *dialog, const char *text, size_t len)
{
    field_insert(&((struct rename *)dialog)->name, text, len);
}

static void release(struct dialog *dialog)
{
    field_free(&((struct rename *)dialog)->name);
}

void dialog_open_rename(struct cockpit *cockpit, const struct entry *entry)
{
    static const struct dialog_type type = {66, rows, draw, on_key, on_paste, .release = release};
    struct rename *self =
        dialog_open(cockpit, &type, sizeof *self, "Rename", "Enter rename   Esc cancel");
    self->session = entry->id;
    field_set(&self->name, entry->own_name);
}
