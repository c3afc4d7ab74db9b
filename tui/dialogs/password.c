/* The password that sudo wants for abx-guard. It goes to the server once, and is kept nowhere. */
#include <string.h>

#include "backend/config/spec.h"
#include "tui/cockpit/remote.h"
#include "tui/dialogs/field.h"
#include "tui/dialogs/rules.h"

struct password {
    struct dialog dialog;
    uint64_t session;
    char *title, *text;
    struct field secret;
    bool again, given;
};

static int text_rows(const struct password *self, struct pen pen, int max)
{
    return pen_paragraph(pen, self->again ? ROLE_WARN : ROLE_TEXT, self->text, max);
}

static int rows(const struct dialog *dialog, int cols)
{
    return text_rows((const struct password *)dialog, (struct pen){.end = cols}, 8) + 2;
}

static void draw(struct dialog *dialog, struct dialog_body body)
{
    struct password *self = (struct password *)dialog;
    struct pen pen = pen_at(body.pen, body.pen.x, body.pen.y + body.rows - 1);
    text_rows(self, body.pen, body.rows - 1);
    pen.raised = true;
    pen_fill(&pen, ROLE_TEXT, " ");
    /* Not even its length shows. */
    pen_text(&pen, ROLE_MUTED, self->secret.text.len ? "(hidden)" : "");
    dialog_put_cursor(dialog, pen.x, pen.y);
}

static void on_key(struct dialog *dialog, const struct vt_key *key)
{
    struct password *self = (struct password *)dialog;
    if (field_key(&self->secret, key) || !key_is(key, "Enter") || self->secret.text.len == 0)
        return;
    json_object *request = remote_request("password", self->session);
    js_set_str(request, "password", field_text(&self->secret));
    self->given = true;
    remote_ask(dialog->cockpit, self->session, request);
    dialog_close(dialog->cockpit);
}

static void on_paste(struct dialog *dialog, const char *text, size_t len)
{
    /* A password manager may add a line break, which the field would make a space. */
    while (len > 0 && (text[len - 1] == '\n' || text[len - 1] == '\r'))
        len--;
    field_insert(&((struct password *)dialog)->secret, text, len);
}

static void release(struct dialog *dialog)
{
    struct password *self = (struct password *)dialog;
    if (!self->given)
        remote_send(dialog->cockpit, self->session, remote_request("password", self->session), NULL,
                    NULL);
    if (self->secret.text.data)
        explicit_bzero(self->secret.text.data, self->secret.text.cap);
    field_free(&self->secret);
    mem_free_at(&self->text);
    mem_free_at(&self->title);
}

void dialog_defer_password(struct host *host, json_object *event)
{
    json_object *request = link_request("password", js_int(js_get(event, "about"), "id", 0));
    js_set_bool(request, "later", true);
    host_send(host, request, NULL, NULL);
}

/* The words are ours alone: a far host could otherwise ask for another machine's password. */
static void word_prompt(struct password *self, const struct host *host, const char *name)
{
    const char *again = self->again ? "That was not accepted. " : "";
    struct err ignored;
    self->title = hosts_any_far(host->cockpit)
                      ? xasprintf("Password for sudo on %s",
                                  host_is_far(host) ? host_name(host) : "this machine")
                      : xstrdup("Password for sudo");
    AUTO_FREE char *label = host_label(host, spec_check_name(name, &ignored) ? name : "unnamed");
    AUTO_FREE char *where = xasprintf(
        "\nWhat you type goes to %s, so give no password but the one that you have there.",
        host_name(host));
    self->text =
        xasprintf("%sThe block rules of %s are enforced by abx-guard, which runs as root.%s", again,
                  label, host_is_far(host) ? where : "");
}

void dialog_open_password(struct host *host, json_object *event)
{
    static const struct dialog_type type = {66, rows, draw, on_key, on_paste, .release = release};
    json_object *about = js_get(event, "about");
    uint64_t session = host_session(host, js_int(about, "id", 0));
    /* Never in place of a dialog that the user is typing in, which may be another such. */
    if (host->cockpit->dialog || !session) {
        dialog_defer_password(host, event);
        return;
    }
    struct password *self =
        dialog_open(host->cockpit, &type, sizeof *self, NULL,
                    js_bool(event, "optional") ? "Enter send   Esc use seccomp instead"
                                               : "Enter send   Esc cancel");
    self->session = session;
    self->again = js_bool(event, "again");
    word_prompt(self, host, js_str(about, "name", ""));
    self->dialog.title = self->title;
}

void dialog_open_waiting_password(struct cockpit *cockpit)
{
    struct host *host = hosts_wanting_password(cockpit);
    if (!host) {
        cockpit_notify(cockpit, "No host waits for a password");
        return;
    }
    AUTO_JS json_object *event = host->password;
    host->password = NULL;
    dialog_open_password(host, event);
}
