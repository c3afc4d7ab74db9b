#include "tui/dialogs/traffic.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/remote/tunnel.h"
#include "tui/cockpit/remote.h"

enum {
    REFRESH_MS = 700,
    HEAD_ROWS = 2,
    FORWARDS_MAX = 64,
    FIGURE_COLS = 30
};

struct traffic_prompt {
    const char *key, *request_key, *placeholder;
    bool is_list;
};

static const struct traffic_prompt prompts[] = {
    {"+", "allow", "a host to allow, such as *.example.com", true},
    {"-", "deny", "a host to deny, such as *.example.com", true},
    {"p", "presets", "a preset to allow, such as npm, python, github or all", true},
    {"f", "forward", "a port of the sandbox, to offer on this machine's loopback", false},
};

/* A host that was tried, a rule that none of those stands for, a route or a forward. */
struct row {
    char *name;
    const char *host, *verdict; /* no host: it has no rule to edit */
    json_object *seen;
    int port; /* of a forward */
};

static void rows_free(struct buf *rows)
{
    for (size_t at = 0; at < rows->len; at += sizeof(struct row))
        free(((struct row *)(void *)(rows->data + at))->name);
    buf_free(rows);
}

static struct row *row_at(const struct buf *rows, int index)
{
    return (struct row *)(void *)rows->data + index;
}

static int count_of(const struct buf *rows)
{
    return (int)(rows->len / sizeof(struct row));
}

static int index_of(const struct buf *rows, const char *name)
{
    for (int i = 0; name && i < count_of(rows); i++)
        if (strcmp(row_at(rows, i)->name, name) == 0)
            return i;
    return -1;
}

static void add_rules(struct buf *rows, json_object *policy, const char *key, const char *verdict)
{
    json_object *rules = js_get(policy, key);
    js_each(rule, rules) {
        const char *text = rule ? json_object_get_string(rule) : "";
        struct row row = {.host = strchr(text, '=') ? NULL : text, .verdict = verdict};
        if (index_of(rows, text) >= 0)
            continue;
        row.name = text_cleaned(text);
        buf_add(rows, &row, sizeof row);
    }
}

/* A far host's forward ends on its own loopback, unless the user has asked for it here. */
static char *name_forward(const struct draft *draft, json_object *forward)
{
    const struct host *host = draft->host;
    int port = (int)js_int(forward, "port", 0), there = (int)js_int(forward, "host_port", 0);
    if (!host_is_far(host))
        return xasprintf("127.0.0.1:%d to %d", there, port);
    unsigned here =
        tunnel_local_port(host->cockpit->paths, &host->machine, (uint32_t)draft->session, port);
    return here ? xasprintf("127.0.0.1:%u to %d", here, port)
                : xasprintf("%s:%d to %d (f offers it here)", host_name(host), there, port);
}

static void list_rows(const struct traffic *self, struct buf *rows)
{
    json_object *hosts = js_get(self->reply, "hosts"), *policy = js_get(self->reply, "policy");
    json_object *forwards = js_get(js_get(js_get(self->reply, "session"), "network"), "forwards");
    js_each(host, hosts) {
        struct row row = {roster_host_text(host), js_str(host, "host", ""),
                          js_str(host, "verdict", ""), host, 0};
        buf_add(rows, &row, sizeof row);
    }
    js_each(forward, forwards) {
        struct row row = {.verdict = "forward", .port = (int)js_int(forward, "port", 0)};
        if (forward_at == FORWARDS_MAX)
            break;
        row.name = name_forward(self->draft, forward);
        buf_add(rows, &row, sizeof row);
    }
    add_rules(rows, policy, "deny", "deny");
    add_rules(rows, policy, "allow", "allow");
    add_rules(rows, policy, "routes", "route");
}

static void on_reply(void *context, json_object *reply)
{
    struct traffic *self = context;
    self->dialog->cockpit->chrome_stale = true;
    timer_start(self->timer, REFRESH_MS);
    if (js_get(reply, "error")) {
        free(self->error);
        self->error = text_cleaned(js_str(reply, "error", ""));
        self->lost = js_bool(reply, "lost");
        return;
    }
    if (self->lost)
        mem_free_at(&self->error);
    self->lost = false;
    json_object_put(self->reply);
    self->reply = json_object_get(reply);
    if (js_get(reply, "wish"))
        js_set(self->draft->earlier, "wish", json_object_get(js_get(reply, "wish")));
}

static json_object *new_request(const struct traffic *self)
{
    return remote_request("network", self->draft->session);
}

static void renew(void *context)
{
    struct traffic *self = context;
    host_send(self->draft->host, new_request(self), on_reply, self);
}

static void edit(struct traffic *self, const char *key, const char *text, bool is_list, bool always)
{
    json_object *request = new_request(self);
    if (is_list)
        js_set_strv(request, key, &(struct strv){(char **)&text, 1});
    else
        js_set_str(request, key, text);
    js_set_bool(request, "always", always);
    host_send(self->draft->host, request, on_reply, self);
}

void traffic_open(struct traffic *self, struct dialog *dialog, struct draft *draft)
{
    if (self->dialog)
        return;
    *self = (struct traffic){dialog, draft, .timer = timer_new(dialog->cockpit->loop, renew, self)};
    renew(self);
}

void traffic_close(struct traffic *self)
{
    if (!self->dialog)
        return;
    host_forget(self->draft->host, self);
    timer_free(self->timer);
    json_object_put(self->reply);
    free(self->error);
    free(self->chosen);
    field_free(&self->entry);
    *self = (struct traffic){0};
}

static void choose(struct traffic *self, const struct buf *rows, int index)
{
    if (index < 0 || index >= count_of(rows))
        return;
    free(self->chosen);
    self->chosen = xstrdup(row_at(rows, index)->name);
}

static void on_prompt_key(struct traffic *self, const struct vt_key *key)
{
    if (field_key(&self->entry, key) || !key_is(key, "Enter"))
        return;
    bool tunnels =
        host_is_far(self->draft->host) && strcmp(self->prompt->request_key, "forward") == 0;
    if (self->entry.text.len > 0 && tunnels)
        host_forward(self->draft->host, self->draft->session, field_text(&self->entry));
    else if (self->entry.text.len > 0)
        edit(self, self->prompt->request_key, field_text(&self->entry), self->prompt->is_list,
             false);
    field_free(&self->entry);
    self->prompt = NULL;
}

static bool edit_row(struct traffic *self, const struct row *row, const struct vt_key *key)
{
    AUTO_FREE char *port = xasprintf("%d", row->port);
    if (row->port && key_is(key, "x"))
        edit(self, "unforward", port, false, false);
    else if (row->host && key_is(key, "a A"))
        edit(self, "allow", row->host, true, key_is(key, "A"));
    else if (row->host && key_is(key, "d D"))
        edit(self, "deny", row->host, true, key_is(key, "D"));
    else if (row->host && key_is(key, "x X"))
        edit(self, "forget", row->host, true, key_is(key, "X"));
    else
        return false;
    return true;
}

bool traffic_key(struct traffic *self, const struct vt_key *key)
{
    CLEANUP(rows_free) struct buf rows = {0};
    list_rows(self, &rows);
    int chosen = index_of(&rows, self->chosen);
    int step = key_is(key, "Down Tab j C-n") - key_is(key, "Up S-Tab k C-p");
    const char *fallback = js_str(js_get(self->reply, "policy"), "default", "");
    if (self->reply)
        mem_free_at(&self->error);
    if (self->prompt) {
        on_prompt_key(self, key);
        return true;
    }
    for (size_t i = 0; self->reply && i < COUNT(prompts); i++)
        self->prompt = key_is(key, prompts[i].key) ? &prompts[i] : self->prompt;
    if (step && rows.len > 0)
        choose(self, &rows, chosen < 0 ? 0 : (chosen + count_of(&rows) + step) % count_of(&rows));
    else if (key_is(key, "o") && self->reply) /* never through "allow" on the way to "deny" */
        edit(self, "policy", strcmp(fallback, "ask") == 0 ? "deny" : "ask", false, false);
    else if (key_is(key, "O") && self->reply)
        edit(self, "policy", "allow", false, false);
    else if (!self->prompt)
        return chosen >= 0 && edit_row(self, row_at(&rows, chosen), key);
    return true;
}

void traffic_paste(struct traffic *self, const char *text, size_t len)
{
    if (self->prompt)
        field_insert(&self->entry, text, len);
}

void traffic_click(struct traffic *self, int y)
{
    CLEANUP(rows_free) struct buf rows = {0};
    list_rows(self, &rows);
    if (y >= HEAD_ROWS)
        choose(self, &rows, self->top + y - HEAD_ROWS);
}

static void draw_summary(const struct traffic *self, struct pen pen)
{
    json_object *session = js_get(self->reply, "session"), *tokens = js_get(session, "tokens");
    json_object *credentials = js_get(session, "credentials");
    pen_text(&pen, ROLE_MUTED, "Other hosts: ");
    pen_text(&pen, ROLE_STRONG, js_str(js_get(self->reply, "policy"), "default", ""));
    if (tokens) {
        AUTO_FREE char *in = roster_count_text(js_int(tokens, "input", 0));
        AUTO_FREE char *out = roster_count_text(js_int(tokens, "output", 0));
        pen_printf(&pen, ROLE_MUTED, "   Tokens: %s in, %s out", in, out);
    }
    js_each(credential, credentials) {
        bool inside = js_bool(credential, "inside");
        AUTO_FREE char *name = text_cleaned(js_str(credential, "name", ""));
        pen_printf(&pen, inside ? ROLE_WARN : ROLE_MUTED, "   %s: %s", name,
                   inside ? "allowed in" : "stand-in");
    }
}

static void draw_row(const struct row *row, struct pen pen)
{
    enum role role = text_starts(row->verdict, "den")   ? ROLE_BAD
                     : text_starts(row->verdict, "ask") ? ROLE_WARN
                     : row->seen                        ? ROLE_GOOD
                                                        : ROLE_MUTED;
    AUTO_FREE char *sent = roster_size_text(js_int(row->seen, "sent", 0));
    AUTO_FREE char *received = roster_size_text(js_int(row->seen, "received", 0));
    AUTO_FREE char *figures = xasprintf("%6d %5d %7s %8s", (int)js_int(row->seen, "requests", 0),
                                        (int)js_int(row->seen, "open", 0), sent, received);
    AUTO_FREE char *verdict = text_cleaned(row->verdict);
    pen_fill(&pen, ROLE_TEXT, " ");
    if (row->seen)
        pen_right(&pen, ROLE_TEXT, figures, FIGURE_COLS);
    pen_printf(&pen, role, "%-8s", verdict);
    pen_tail(&pen, row->seen ? ROLE_TEXT : ROLE_MUTED, row->name);
}

static void draw_last_rows(struct traffic *self, const struct row *chosen, struct pen pen)
{
    AUTO_FREE char *why = text_cleaned(js_str(chosen ? chosen->seen : NULL, "why", ""));
    struct pen last = pen_at(pen, pen.x, pen.y + 1);
    if (self->error) {
        pen_paragraph(pen, ROLE_WARN, self->error, 2);
        return;
    }
    pen_text(&pen, ROLE_TEXT, why);
    last.raised = self->prompt != NULL;
    if (self->prompt)
        dialog_put_cursor(self->dialog, field_draw(&self->entry, last, self->prompt->placeholder),
                          last.y);
    else
        pen_text(&last, ROLE_MUTED, "A, D, X: from now on   o others ask or deny   O allow all");
}

void traffic_draw(struct traffic *self, struct pen pen, int rows)
{
    CLEANUP(rows_free) struct buf list = {0};
    if (!self->reply) {
        pen_paragraph(pen, ROLE_MUTED, self->error ? self->error : "", rows);
        return;
    }
    list_rows(self, &list);
    if (!self->chosen)
        choose(self, &list, 0);
    int count = count_of(&list), chosen = index_of(&list, self->chosen);
    int room = imax(1, rows - HEAD_ROWS - 2);
    self->top = iclamp(iclamp(self->top, chosen - room + 1, chosen), 0, imax(0, count - room));
    draw_summary(self, pen);
    struct pen head = pen_at(pen, pen.x, pen.y + 1);
    pen_right(&head, ROLE_MUTED, " tries  open    sent received", FIGURE_COLS);
    pen_text(&head, ROLE_MUTED, count ? "verdict host" : "No host has been tried yet.");
    for (int i = self->top; i < imin(count, self->top + room); i++) {
        struct pen row = pen_at(pen, pen.x, pen.y + HEAD_ROWS + i - self->top);
        row.raised = i == chosen;
        draw_row(row_at(&list, i), row);
    }
    if (rows > HEAD_ROWS + 2)
        draw_last_rows(self, chosen < 0 ? NULL : row_at(&list, chosen),
                       pen_at(pen, pen.x, pen.y + rows - 2));
}

const char *traffic_footer(const struct traffic *self)
{
    return self->prompt  ? "Enter apply   Esc close"
           : self->reply ? "a allow  d deny  x forget  + - add  p preset  f forward  Esc close"
                         : "PgDn page   Esc close";
}
