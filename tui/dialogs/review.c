/* The review's keys. It runs "abx-tui diff", "merge" and "discard", so the two never differ. */
#include "tui/dialogs/review.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/child.h"
#include "backend/base/text.h"
#include "tui/cockpit/remote.h"

enum {
    PATCH_MAX_MIB = 32,
    SIDE_STEP = 16,
    SIDE_MAX = 4096,
    ANY_SIZE = 1000
};

#define OWN_PREFIX "abx-tui: "

/* NULL takes the message away. */
static void say(struct review *self, enum role role, const char *text)
{
    struct buf clean = {0};
    for (const char *line = text; line && *line; line += *line == '\n') {
        line += text_starts(line, OWN_PREFIX) ? strlen(OWN_PREFIX) : 0;
        buf_puts(&clean, clean.len ? "\n" : "");
        text_clean(line, strcspn(line, "\n"), "", &clean);
        line += strcspn(line, "\n");
    }
    free(self->message);
    self->message = clean.data ? buf_take(&clean) : NULL;
    self->message_role = role;
    self->dialog.cockpit->chrome_stale = true;
}

static void on_output(void *context, const char *bytes, size_t len)
{
    struct review *self = context;
    size_t room = ((size_t)PATCH_MAX_MIB << 20) - self->incoming.len;
    self->cut |= len > room;
    buf_add(&self->incoming, bytes, zmin(len, room));
}

/* A merge or a discard that has begun is left to finish. */
static void drop_child(struct review *self)
{
    if (self->child && self->step != REVIEW_BUSY)
        child_cancel(self->child);
    if (self->child)
        child_abandon(self->child);
    self->child = NULL;
    buf_free(&self->incoming);
}

static void run(struct review *self, const char *const *args,
                void (*done)(void *context, const struct child_result *result))
{
    const struct cockpit *cockpit = self->dialog.cockpit;
    AUTO_STRV struct strv argv = {0};
    drop_child(self);
    hosts_command(self->host, &argv);
    strv_add_all(&argv, args[0], self->name);
    strv_extend(&argv, args + 1);
    self->child = child_start(cockpit->loop, &(struct child_options){.argv = &argv,
                                                                     .output = on_output,
                                                                     .quiet_errors = true,
                                                                     .done = done,
                                                                     .context = self});
}

static void on_loaded(void *context, const struct child_result *result)
{
    struct review *self = context;
    self->child = NULL;
    self->dialog.cockpit->chrome_stale = true;
    patch_free(&self->patch);
    self->patch.text = self->incoming;
    self->incoming = (struct buf){0};
    patch_parse(&self->patch);
    self->line = iclamp(self->line, 0, self->patch.line_count - 1);
    self->loaded = result->status == 0;
    AUTO_FREE char *cut = xasprintf("Only the first %d MiB are shown; \"abx-tui diff %s\" has all.",
                                    PATCH_MAX_MIB, self->name);
    if (self->step == REVIEW_READING && (!self->loaded || text_starts(result->why, OWN_PREFIX)))
        say(self, self->loaded ? ROLE_WARN : ROLE_BAD, result->why);
    else if (self->step == REVIEW_READING)
        say(self, ROLE_WARN, self->cut ? cut : NULL);
}

static void load(struct review *self)
{
    self->cut = false;
    say(self, ROLE_MUTED, "Comparing...");
    run(self, (const char *const[]){"diff", NULL}, on_loaded);
}

static void on_merged(void *context, const struct child_result *result)
{
    struct review *self = context;
    const char *offer = strstr(result->why, "\n" PATCH_HAND_BACK);
    bool has_notes = text_starts(result->why, OWN_PREFIX);
    AUTO_FREE char *text = result->status == 0
                               ? xasprintf("%s%s", result->out, has_notes ? result->why : "")
                           : offer ? xstrndup(result->why, offer - result->why)
                                   : xstrdup(result->why);
    self->child = NULL;
    self->step = result->status != 0 && offer ? REVIEW_CONFLICT : REVIEW_READING;
    say(self, result->status == 0 && !has_notes ? ROLE_GOOD : ROLE_WARN, text);
}

static void merge(struct review *self, bool hand_back)
{
    AUTO_STRV struct strv args = {0};
    AUTO_FREE char *target = xstrdup(field_text(&self->target));
    strv_add_all(&args, "merge", "--reviewed");
    strv_addf(&args, "--into=%s", text_trim(target));
    if (self->squash)
        strv_add(&args, "--squash");
    if (hand_back)
        strv_add(&args, "--hand-back");
    run(self, (const char *const *)args.items, on_merged);
    self->step = REVIEW_BUSY;
    say(self, ROLE_MUTED, "Merging...");
}

static void on_discarded(void *context, const struct child_result *result)
{
    struct review *self = context;
    const char *advice = strstr(result->why, ". See it with ");
    self->child = NULL;
    if (result->status == 0) {
        cockpit_notify(self->dialog.cockpit, "Discarded %s", self->label);
        dialog_close(self->dialog.cockpit);
        return;
    }
    AUTO_FREE char *text = advice ? xasprintf("%.*s. Discard that too? It cannot be had back.",
                                              (int)(advice - result->why), result->why)
                                  : xstrdup(result->why);
    self->step = advice ? REVIEW_FORCE : REVIEW_READING;
    say(self, ROLE_BAD, text);
}

static void discard(struct review *self, bool force)
{
    run(self, (const char *const[]){"discard", force ? "--force" : NULL, NULL}, on_discarded);
    self->step = REVIEW_BUSY;
    say(self, ROLE_MUTED, "Discarding...");
}

static void ask_discard(struct review *self)
{
    AUTO_FREE char *text = xasprintf("Discard %s, with its checkout and its branch?", self->label);
    self->step = REVIEW_DISCARD;
    say(self, ROLE_WARN, text);
}

/* The comment stays in its field until it can be sent. */
static void send_comment(struct review *self)
{
    struct cockpit *cockpit = self->dialog.cockpit;
    const struct entry *entry = roster_find_name(&cockpit->roster, self->label);
    if (self->entry.text.len == 0 || self->patch.line_count == 0) {
        self->step = REVIEW_READING;
    } else if (!entry || entry->state == STATE_EXITED) {
        say(self, ROLE_WARN, "Not sent: the session has ended. Restart it first.");
    } else if (entry->stale) {
        say(self, ROLE_WARN, "Not sent: its host is out of reach.");
    } else if (entry->state == STATE_BLOCKED) {
        /* The Enter would take whatever the question has preselected. */
        say(self, ROLE_WARN, "Not sent: the agent is asking a question.");
    } else {
        AUTO_FREE char *prompt = patch_prompt(&self->patch, self->line, field_text(&self->entry));
        remote_input(cockpit, PROTO_PASTE, entry->id, prompt, strlen(prompt));
        remote_key(cockpit, entry->id, &(struct vt_key){.code = VT_KEY_ENTER});
        field_free(&self->entry);
        self->step = REVIEW_READING;
        say(self, ROLE_GOOD, "The comment was sent.");
    }
}

static void go_to_file(struct review *self, int file)
{
    if (file >= 0 && file < self->patch.file_count)
        self->top = self->line = self->patch.files[file].first_line;
}

static void go_to_hunk(struct review *self, int step)
{
    for (int at = self->line + step; at >= 0 && at < self->patch.line_count; at += step) {
        if (self->patch.lines[at].kind == LINE_HUNK) {
            self->line = at;
            self->top = at - 1;
            return;
        }
    }
}

static void navigate(struct review *self, const struct vt_key *key)
{
    int page = imax(1, self->rows - 1), last = self->patch.line_count - 1;
    int pages = key_is(key, "PageDown Space C-f") - key_is(key, "PageUp b C-b");
    int files = key_is(key, "n Tab") - key_is(key, "p S-Tab");
    int hunks = key_is(key, "]") - key_is(key, "[");
    int sideways = key_is(key, "Right l") - key_is(key, "Left h");
    self->top += pages * page;
    self->line += pages * page + key_is(key, "Down j C-n") - key_is(key, "Up k C-p");
    self->line = key_is(key, "Home g") ? 0 : key_is(key, "End G") ? last : self->line;
    self->line = iclamp(self->line, 0, last);
    self->left = iclamp(self->left + sideways * SIDE_STEP, 0, SIDE_MAX);
    if (files && last >= 0)
        go_to_file(self, self->patch.lines[self->line].file + files);
    if (hunks)
        go_to_hunk(self, hunks);
}

static void on_reading_key(struct review *self, const struct vt_key *key)
{
    if (self->loaded && !self->child)
        say(self, ROLE_TEXT, NULL);
    if (key_is(key, "q")) {
        dialog_close(self->dialog.cockpit);
    } else if (key_is(key, "c Enter") && self->patch.line_count > 0 && !self->child) {
        self->step = REVIEW_COMMENT;
    } else if (key_is(key, "m s") && self->loaded) {
        self->squash = key_is(key, "s");
        self->step = REVIEW_TARGET;
    } else if (key_is(key, "x")) {
        ask_discard(self);
    } else if (key_is(key, "r")) {
        load(self);
    } else {
        navigate(self, key);
    }
}

static bool go_back(struct dialog *dialog)
{
    struct review *self = (struct review *)dialog;
    if (self->step == REVIEW_READING || self->step == REVIEW_BUSY)
        return false;
    self->step = REVIEW_READING;
    say(self, ROLE_TEXT, NULL);
    return true;
}

static void on_key(struct dialog *dialog, const struct vt_key *key)
{
    struct review *self = (struct review *)dialog;
    enum review_step step = self->step;
    if (step == REVIEW_READING) {
        on_reading_key(self, key);
    } else if (step == REVIEW_COMMENT) {
        if (!field_key(&self->entry, key) && key_is(key, "Enter"))
            send_comment(self);
    } else if (step == REVIEW_TARGET) {
        if (!field_key(&self->target, key) && key_is(key, "Enter"))
            merge(self, false);
    } else if (step == REVIEW_CONFLICT && key_is(key, "y")) {
        merge(self, true);
    } else if (step != REVIEW_BUSY && key_is(key, step == REVIEW_FORCE ? "!" : "y")) {
        discard(self, step == REVIEW_FORCE);
    } else if (key_is(key, "n q")) {
        go_back(dialog);
    }
}

static void on_paste(struct dialog *dialog, const char *text, size_t len)
{
    struct review *self = (struct review *)dialog;
    if ((self->step == REVIEW_COMMENT || self->step == REVIEW_TARGET) &&
        !field_insert(self->step == REVIEW_COMMENT ? &self->entry : &self->target, text, len))
        say(self, ROLE_WARN, "Nothing was pasted: that is more than the field holds.");
}

static void on_click(struct dialog *dialog, int x, int y)
{
    struct review *self = (struct review *)dialog;
    int row = y - 2; /* below the heading and its rule */
    if (self->step != REVIEW_READING || row < 0 || row >= self->rows)
        return;
    if (x < self->list_cols)
        go_to_file(self, self->list_top + row);
    else if (self->top + row < self->patch.line_count)
        self->line = self->top + row;
}

static const char *footer(const struct dialog *dialog)
{
    static const char *const footers[] = {
        [REVIEW_READING] = "c comment   n next file   m merge   s squash   x discard   r reload",
        [REVIEW_COMMENT] = "Enter send to the agent   Esc back",
        [REVIEW_TARGET] = "Enter go ahead   Esc back",
        [REVIEW_CONFLICT] = "y hand it back to the agent   n leave it",
        [REVIEW_DISCARD] = "y discard   n keep",
        [REVIEW_FORCE] = "! lose the work   n keep",
        [REVIEW_BUSY] = "Esc close; it carries on"};
    return footers[((const struct review *)dialog)->step];
}

static int rows(const struct dialog *dialog, int cols)
{
    (void)dialog, (void)cols;
    return ANY_SIZE;
}

static void release(struct dialog *dialog)
{
    struct review *self = (struct review *)dialog;
    drop_child(self);
    patch_free(&self->patch);
    field_free(&self->entry);
    field_free(&self->target);
    free(self->message);
    free(self->name);
    free(self->label);
    free(self->title);
}

static struct review *open_review(struct cockpit *cockpit, const struct entry *entry)
{
    static const struct dialog_type type = {ANY_SIZE, rows,    review_draw, on_key, on_paste,
                                            on_click, release, footer,      go_back};
    if (entry->unheard) {
        cockpit_notify(cockpit, "%s is out of reach", entry->name);
        return NULL;
    }
    if (!entry->work.exists) {
        cockpit_notify(cockpit, "%s has no checkout of its own; the Worktree field gives one",
                       entry->name);
        return NULL;
    }
    struct review *self = dialog_open(cockpit, &type, sizeof *self, NULL, "");
    self->name = xstrdup(entry->work.owner);
    self->host = host_of(cockpit, entry->id);
    self->label = host_label(self->host, self->name);
    self->dialog.title = self->title = xasprintf("Review %s", self->label);
    field_set(&self->target, entry->work.integration);
    load(self);
    return self;
}

void dialog_open_review(struct cockpit *cockpit, const struct entry *entry)
{
    open_review(cockpit, entry);
}

void dialog_open_discard(struct cockpit *cockpit, const struct entry *entry)
{
    struct review *self = open_review(cockpit, entry);
    if (self)
        ask_discard(self);
}
