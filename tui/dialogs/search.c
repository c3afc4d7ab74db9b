/* Search over every session's history, newest lines first. */
#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"
#include "tui/cockpit/arrange.h"
#include "tui/cockpit/copy.h"
#include "tui/cockpit/remote.h"
#include "tui/dialogs/picker.h"

enum {
    FAR_BYTES_MAX = 256 << 20, /* of one far host's histories */
    LINE_BYTES = 64,           /* what looking at a line costs, beside its text */
    HITS_PER_SESSION = 50,
    CONTEXT_BYTES = 24
};

struct haystack {
    uint64_t session;
    struct buf text; /* a NUL ends each line */
    const char *hits[HITS_PER_SESSION];
};

/* Each host is read at its own pace, so that a slow one holds up no other. */
struct reading {
    struct search *search;
    struct host *host;
    size_t next, bytes; /* in its roster; so far */
    size_t haystack;    /* the one that is awaited */
};

struct search {
    struct picker picker;
    struct reading *readings;
    size_t reading_count;
    struct haystack *haystacks;
    size_t count;
};

static void add_hits(struct search *self, size_t index, const char *name)
{
    const struct buf *text = &self->haystacks[index].text;
    const char *needle = field_text(&self->picker.query), *line = text->data + text->len;
    for (uint64_t hits = 0; line > text->data && hits < HITS_PER_SESSION;) {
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

static void choose(struct picker *picker, uint64_t value)
{
    struct cockpit *cockpit = picker->dialog.cockpit;
    const struct haystack *found = &((struct search *)picker)->haystacks[value / HITS_PER_SESSION];
    uint64_t session = found->session;
    AUTO_FREE char *line = xstrdup(found->hits[value % HITS_PER_SESSION]);
    AUTO_FREE char *needle = xstrdup(field_text(&picker->query));
    dialog_close(cockpit);
    if (!roster_find(&cockpit->roster, session))
        return;
    arrange_open(cockpit, session, OPEN_HERE);
    copy_enter_at(cockpit, needle, (int)(value % HITS_PER_SESSION) + 1, text_trim(line));
}

static void ask_next(struct reading *reading);

static void on_text(void *context, json_object *reply)
{
    struct reading *reading = context;
    struct buf *text = host_text(reading->host);
    struct buf *kept = &reading->search->haystacks[reading->haystack].text;
    if (js_bool(reply, "lost")) {
        cockpit_complain(reading->host->cockpit, "Not all of %s was searched: it is out of reach",
                         host_name(reading->host));
        return;
    }
    text_clean(buf_str(text), text->len, "\n", kept);
    size_t lines = 0;
    for (char *end = buf_str(kept); (end = strchr(end, '\n'));) {
        *end++ = '\0';
        if (++lines < TRANSCRIPT_HISTORY_MAX + VT_MAX_ROWS)
            continue;
        /* No pane has more. */
        kept->len = end - kept->data;
        break;
    }
    reading->bytes += text->len + lines * LINE_BYTES;
    buf_free(text);
    picker_refill(&reading->search->picker);
    ask_next(reading);
}

/* One at a time, so that a server never has more than one history to hold for us. */
static void ask_next(struct reading *reading)
{
    struct search *self = reading->search;
    struct host *host = reading->host;
    if (reading->next >= host->roster.count)
        return;
    if (host_is_far(host) && reading->bytes > FAR_BYTES_MAX) {
        cockpit_complain(host->cockpit, "Only the first %d MiB of %s were searched",
                         FAR_BYTES_MAX >> 20, host_name(host));
        return;
    }
    uint64_t session = host->roster.entries[reading->next++].id;
    json_object *request = remote_request("capture", session);
    js_set_int(request, "history", TRANSCRIPT_HISTORY_MAX);
    js_set_bool(request, "join", true);
    self->haystacks = xrealloc(self->haystacks, self->count + 1, sizeof *self->haystacks);
    reading->haystack = self->count++;
    self->haystacks[reading->haystack] = (struct haystack){.session = session};
    host_send(host, request, on_text, reading);
}

static void release(struct picker *picker)
{
    struct search *self = (struct search *)picker;
    for (size_t i = 0; i < self->reading_count; i++)
        host_forget(self->readings[i].host, &self->readings[i]);
    for (size_t i = 0; i < self->count; i++)
        buf_free(&self->haystacks[i].text);
    free(self->readings);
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
    struct search *self = picker_open(cockpit, &type, sizeof *self, 0);
    each_host(host, cockpit) {
        self->readings = xrealloc(self->readings, self->reading_count + 1, sizeof *self->readings);
        self->readings[self->reading_count++] = (struct reading){.search = self, .host = host};
    }
    for (size_t i = 0; i < self->reading_count; i++)
        ask_next(&self->readings[i]);
}
