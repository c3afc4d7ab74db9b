/* Search over every session's history, newest lines first. */
#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"
#include "tui/cockpit/arrange.h"
#include "tui/cockpit/copy.h"
#include "tui/dialogs/picker.h"

enum {
    ROWS_MAX = 100000,
    HITS_PER_SESSION = 50,
    CONTEXT_BYTES = 24
};

struct haystack {
    uint32_t session;
    struct buf text; /* a NUL ends each line */
    const char *hits[HITS_PER_SESSION];
};

struct search {
    struct picker picker;
    struct haystack *haystacks;
    size_t count;
};

static void add_hits(struct search *self, size_t index, const char *name)
{
    const struct buf *text = &self->haystacks[index].text;
    const char *needle = field_text(&self->picker.query), *line = text->data + text->len;
    for (uint32_t hits = 0; line > text->data && hits < HITS_PER_SESSION;) {
        for (line--; line > text->data && line[-1];)
            line--;
        const char *match = transcript_match(line, needle), *from = line + strspn(line, " ");
        if (!match)
            continue;
        from = match - from > CONTEXT_BYTES ? match - CONTEXT_BYTES : from;
        while ((*from & 0xc0) == 0x80)
            from++;
        self->haystacks[index].hits[hits] = line;
        picker_add(&self->picker, index * HITS_PER_SESSION + hits++,
                   xasprintf(" %-14s %.300s", name, from));
    }
}

static void fill(struct picker *picker)
{
    struct search *self = (struct search *)picker;
    for (size_t i = 0; i < self->count && picker->query.text.len > 0; i++) {
        const struct entry *entry =
            roster_find(&picker->dialog.cockpit->roster, self->haystacks[i].session);
        if (entry)
            add_hits(self, i, entry->name);
    }
}

static void choose(struct picker *picker, uint32_t value)
{
    struct cockpit *cockpit = picker->dialog.cockpit;
    const struct haystack *found = &((struct search *)picker)->haystacks[value / HITS_PER_SESSION];
    uint32_t session = found->session;
    AUTO_FREE char *line = xstrdup(found->hits[value % HITS_PER_SESSION]);
    AUTO_FREE char *needle = xstrdup(field_text(&picker->query));
    dialog_close(cockpit);
    if (!roster_find(&cockpit->roster, session))
        return;
    arrange_open(cockpit, session, OPEN_HERE);
    copy_enter_at(cockpit, needle, (int)(value % HITS_PER_SESSION) + 1, text_trim(line));
}

static void ask_next(struct search *self);

static void on_text(void *context, json_object *reply)
{
    struct search *self = context;
    struct buf *text = link_text(self->picker.dialog.cockpit->link);
    struct buf *kept = &self->haystacks[self->count - 1].text;
    (void)reply;
    text_clean(buf_str(text), text->len, "\n", kept);
    buf_free(text);
    for (char *end = buf_str(kept); (end = strchr(end, '\n'));)
        *end++ = '\0';
    picker_refill(&self->picker);
    ask_next(self);
}

/* One at a time, so that the server never has more than one history to hold for us. */
static void ask_next(struct search *self)
{
    struct cockpit *cockpit = self->picker.dialog.cockpit;
    if (self->count >= cockpit->roster.count)
        return;
    uint32_t session = cockpit->roster.entries[self->count].id;
    json_object *request = link_request("capture", session);
    js_set_int(request, "history", ROWS_MAX);
    js_set_bool(request, "join", true);
    self->haystacks = xrealloc(self->haystacks, self->count + 1, sizeof *self->haystacks);
    self->haystacks[self->count++] = (struct haystack){.session = session};
    link_send(cockpit->link, request, on_text, self);
}

static void release(struct picker *picker)
{
    struct search *self = (struct search *)picker;
    for (size_t i = 0; i < self->count; i++)
        buf_free(&self->haystacks[i].text);
    free(self->haystacks);
}

void dialog_open_search(struct cockpit *cockpit)
{
    static const struct picker_type type = {"Search all sessions",
                                            "Enter go there   Esc close",
                                            "text on any screen, or in any history",
                                            fill,
                                            choose,
                                            .release = release,
                                            .own_search = true};
    ask_next(picker_open(cockpit, &type, sizeof(struct search), 0));
}
