/* Every host with the state of its link, and in full, why the chosen one is down. */
#include "tui/cockpit/hosts.h"

#include "tui/dialogs/dialog.h"

enum {
    LIST_ROWS = 8,
    TEXT_ROWS = 14
};

struct hosts_dialog {
    struct dialog dialog;
    int chosen, top, listed;
};

static int count_hosts(const struct cockpit *cockpit)
{
    int count = 0;
    each_host(host, cockpit)
        count++;
    return count;
}

/* Past the end, the last. */
static struct host *host_at(const struct cockpit *cockpit, int index)
{
    struct host *found = cockpit->hosts;
    each_host(host, cockpit)
        found = index-- >= 0 ? host : found;
    return found;
}

static char *describe(const struct host *host)
{
    struct buf text = {0};
    const char *note = host_is_far(host) && host->link ? dial_version_note(host->link) : NULL;
    if (host->why || note)
        buf_printf(&text, "%s\n", host->why ? host->why : note);
    if (host->failure)
        buf_printf(&text, "What last failed there: %s\n", host->failure);
    if (!hosts_any_far(host->cockpit))
        buf_puts(&text, "Other machines are listed under \"hosts\" in " PREFS_FILE ".");
    return buf_take(&text);
}

static int rows(const struct dialog *dialog, int cols)
{
    int most = 1;
    each_host(host, dialog->cockpit) {
        AUTO_FREE char *text = describe(host);
        most = imax(most, pen_paragraph((struct pen){.end = cols}, ROLE_TEXT, text, TEXT_ROWS));
    }
    return imin(count_hosts(dialog->cockpit), LIST_ROWS) + 1 + most;
}

static void draw_host(const struct host *host, struct pen pen)
{
    size_t count = host->roster.count;
    AUTO_FREE char *sessions = xasprintf(" %zu session%s", count, count == 1 ? "" : "s");
    bool retries = host->state == HOST_CONNECTING && host->brief;
    pen_fill(&pen, ROLE_TEXT, " ");
    if (!host->stale)
        pen_right(&pen, ROLE_MUTED, sessions, 0);
    pen_text(&pen, ROLE_ACCENT, pen.raised ? "> " : "  ");
    pen_printf(&pen, ROLE_STRONG, "%-20s ", host_name(host));
    pen_text(&pen, host->state == HOST_UP ? ROLE_GOOD : ROLE_WARN, host_state_text(host));
    pen_text(&pen, ROLE_MUTED, retries ? ", trying again" : "");
}

static void draw(struct dialog *dialog, struct dialog_body body)
{
    struct hosts_dialog *self = (struct hosts_dialog *)dialog;
    int count = count_hosts(dialog->cockpit), y = 0;
    self->chosen = iclamp(self->chosen, 0, count - 1);
    self->listed = imin(imin(count, LIST_ROWS), imax(1, body.rows - 2));
    self->top = iclamp(iclamp(self->top, self->chosen - self->listed + 1, self->chosen), 0,
                       count - self->listed);
    for (; y < self->listed; y++) {
        struct pen pen = pen_at(body.pen, body.pen.x, body.pen.y + y);
        pen.raised = self->top + y == self->chosen;
        draw_host(host_at(dialog->cockpit, self->top + y), pen);
    }
    struct pen pen = pen_at(body.pen, body.pen.x, body.pen.y + y);
    AUTO_FREE char *text = describe(host_at(dialog->cockpit, self->chosen));
    if (y++ < body.rows)
        pen_fill(&pen, ROLE_LINE, pen.symbols->across);
    pen_paragraph(pen_at(pen, pen.x, pen.y + 1), ROLE_TEXT, text, body.rows - y);
}

static void on_key(struct dialog *dialog, const struct vt_key *key)
{
    struct hosts_dialog *self = (struct hosts_dialog *)dialog;
    int step = key_is(key, "Down Tab j C-n") - key_is(key, "Up S-Tab k C-p");
    self->chosen = iclamp(self->chosen + step, 0, count_hosts(dialog->cockpit) - 1);
    if (key_is(key, "r Enter"))
        host_connect(host_at(dialog->cockpit, self->chosen));
    else if (key_is(key, "q"))
        dialog_close(dialog->cockpit);
}

static void on_click(struct dialog *dialog, int x, int y)
{
    struct hosts_dialog *self = (struct hosts_dialog *)dialog;
    (void)x;
    if (y < self->listed)
        self->chosen = self->top + y;
}

/* It opens at the host that has most to say: one that is down, and then the focused pane's. */
void dialog_open_hosts(struct cockpit *cockpit)
{
    static const struct dialog_type type = {72, rows, draw, on_key, .click = on_click};
    struct hosts_dialog *self =
        dialog_open(cockpit, &type, sizeof *self, "Hosts", "r try now   Esc close");
    int index = 0, best = 0;
    each_host(host, cockpit) {
        int score =
            2 * (host->why || host->failure) + (host->tag == roster_tag(cockpit->tab->focus));
        self->chosen = score > best ? index : self->chosen;
        best = imax(best, score);
        index++;
    }
}
