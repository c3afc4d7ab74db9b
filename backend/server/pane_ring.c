/* From the ring to the terminal, with no byte lost or repeated from one server to the next. */
#include <string.h>

#include "backend/server/pane_state.h"

enum {
    REPLIES_WITHIN = 16 << 10 /* of the newest output */
};

void pane_draw_line(struct pane *pane, const char *before, const char *line, const char *after)
{
    AUTO_BUF struct buf text = {0};
    bool was_silent = pane->silent;
    /* Leaving the alternate screen also restores the cursor, so only where it is needed. */
    buf_printf(&text, "\030%s%s\0337\033[r\0338\033[m\r\n\033[J\033[2m[%s]\033[m",
               vt_modes(pane->vt)->alt_screen ? "\033[?1049l" : "", before, line);
    for (int y = 0; y < vt_rows(pane->vt); y++)
        buf_u8(&text, '\n');
    buf_puts(&text, after);
    pane->silent = true;
    vt_write(pane->vt, text.data, text.len);
    pane->silent = was_silent;
}

static void save(struct pane *pane)
{
    fault_enter(&pane->suspect, FAULT_SCREEN);
    journal_checkpoint(&pane->journal, pane->vt, pane->parsed);
    fault_leave();
    pane->saved = pane->parsed;
}

void pane_checkpoint(struct pane *pane)
{
    if (!pane_has_journal(pane))
        return;
    save(pane);
    journal_tidy(&pane->journal);
    timer_stop(pane->overdue);
}

/* In the history, where no repainting can wipe it out. */
void pane_ring_skip(struct pane *pane, uint64_t to)
{
    pane_draw_line(pane, "", "abx-tui: some output is missing here",
                   vt_modes(pane->vt)->alt_screen ? "\033[H\033[?1049h" : "\033[H");
    pane->parsed = to;
    pane->cut = true;
}

/* To the start of a line if one is near, and far enough that a writer does not lap us at once. */
static void skip_to_tail(struct pane *pane)
{
    char bytes[RING_READ_MAX];
    const struct ring *ring = &pane->journal.ring;
    uint64_t from = ring_tail(ring);
    from += (ring->head - from) / 256;
    const char *end = memchr(bytes, '\n', ring_copy(ring, from, bytes));
    pane_ring_skip(pane, end ? from + (end + 1 - bytes) : from);
}

/* From a private copy, because the other side of the ring could change bytes under the parser. */
static void parse_some(struct pane *pane, uint64_t end)
{
    char bytes[RING_READ_MAX];
    struct ring *ring = &pane->journal.ring;
    size_t len = zmin(ring_copy(ring, pane->parsed, bytes), end - pane->parsed);
    ring_look(ring);
    fault_enter(&pane->suspect, FAULT_OUTPUT);
    if (pane->parsed < ring_tail(ring) || pane->parsed > ring->head) {
        skip_to_tail(pane);
    } else {
        pane->silent = pane->parsed < pane->handled;
        pane->parsed += len;
        pane->stale = ring->head - pane->parsed > REPLIES_WITHIN;
        vt_write(pane->vt, bytes, len);
        pane->silent = pane->stale = false;
    }
    fault_leave();
}

bool pane_ring_parse(struct pane *pane, uint64_t until)
{
    const struct ring *ring = &pane->journal.ring;
    if (pane->suspect.level >= FAULT_TERMINAL)
        pane->parsed = ring->head;
    while (pane->parsed != ring->head) {
        /* What the last server got through is safe, and the fault lies somewhere after it. */
        if (pane->cure == FAULT_OUTPUT && pane->parsed >= pane->handled)
            pane_ring_skip(pane, ring->head);
        else
            parse_some(pane, pane->parsed < pane->handled ? pane->handled : UINT64_MAX);
        if (pane->parsed != ring->head && uv_hrtime() >= until)
            return false;
    }
    if (pane->cure || pane->cut)
        pane_checkpoint(pane);
    else if (pane->parsed - pane->saved >= ring->size / 4)
        save(pane);
    pane->cure = FAULT_NONE;
    return true;
}

static void begin_blank(struct pane *pane)
{
    static const char *const texts[] = {
        "\033[2m[abx-tui: the screen and the history are set aside]\033[m\r\n",
        "\033[2m[abx-tui: this session's output is discarded; restart it or stop it]\033[m\r\n"};
    const char *text = texts[pane->cure >= FAULT_TERMINAL];
    vt_write(pane->vt, text, strlen(text));
    pane->parsed = pane->journal.ring.head;
    pane->cut = true;
}

/* False if it is damaged. */
static bool restore(struct pane *pane)
{
    fault_enter(&pane->suspect, FAULT_SCREEN);
    struct vt *vt = journal_restore(&pane->journal, pane->history);
    pane->parsed = journal_position(&pane->journal);
    if (vt)
        pane_restore(pane, vt);
    else
        pane_ring_skip(pane, pane->handled); /* the pane has what the disk had */
    fault_leave();
    return vt != NULL;
}

void pane_ring_begin(struct pane *pane)
{
    uint64_t head = pane->journal.ring.head, handled = journal_handled(&pane->journal);
    bool sound = true, is_new = journal_is_new(&pane->journal);
    pane->handled = handled < head ? handled : head;
    pane->parsed = 0;
    pane->replayed = false;
    if (pane->cure >= FAULT_SCREEN)
        begin_blank(pane);
    else if (is_new)
        pane_checkpoint(pane);
    else
        sound = restore(pane);
    pane->saved = pane->trimmed = pane->parsed;
    if (pane->keeping && !is_new)
        pane->keeping->restored(pane->keeper, !sound);
}

void pane_restore(struct pane *pane, struct vt *vt)
{
    vt_limit_history(vt, pane->history);
    vt_replace(&pane->vt, vt);
}

bool pane_has_journal(const struct pane *pane)
{
    return pane->journal.ring.header != NULL;
}

void pane_note(const struct pane *pane, struct buf *out)
{
    if (pane_has_journal(pane))
        journal_note(&pane->journal, out);
}

void pane_set_note(struct pane *pane, const struct buf *note)
{
    if (pane_has_journal(pane))
        journal_set_note(&pane->journal, note);
}

void pane_set_keeper(struct pane *pane, const struct pane_keeping *keeping, void *keeper)
{
    pane->keeping = keeping;
    pane->keeper = keeper;
}

void *pane_keeper(const struct pane *pane)
{
    return pane->keeper;
}

struct suspect *pane_suspect(struct pane *pane)
{
    return &pane->suspect;
}

void pane_cure(struct pane *pane, enum fault_level cure)
{
    pane->cure = cure;
}
