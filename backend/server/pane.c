#include "backend/server/pane.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/stall.h"
#include "backend/server/pane_state.h"

enum {
    HOLD_MS = 1000,         /* how long synchronized output may hold a picture back */
    TURN_NS = 200 * 1000,   /* how long one pane may keep the loop from the others */
    MORE_LIKELY = 1024,     /* after a shorter read, another would find nothing */
    REST_MS = 2,            /* of a flood, for the answer to a key in another pane */
    REST_EVERY_MS = 10,     /* at most */
    DRAIN_READS = 256,      /* more than a pty can hold */
    REPLIES_MAX = 64 << 10, /* unread answers to queries */
    TRIM_AFTER = 64 << 10,  /* this much output, */
    TRIM_MS = 250,          /* and this long a pause */
    OVERDUE_MS = 1000,      /* from output to its checkpoint */
    /* How long a replay may keep the loop: in each turn, and when it is cut short. */
    REPLAY_MS = 2,
    LAST_REPLAY_MS = 200,
    LAST_BYTES = 16 << 10, /* what is still parsed after that */
};

static void on_reply(void *context, const char *bytes, size_t len)
{
    struct pane *pane = context;
    if (pane->pty && !pane->silent && !pane->stale && pane->replies + len <= REPLIES_MAX) {
        pane->replies += len;
        buf_add(&pane->input, bytes, len);
    }
}

static void on_bell(void *context)
{
    struct pane *pane = context;
    if (!pane->silent)
        pane->events->bell(pane->context);
}

static void on_notify(void *context, const char *title, const char *body)
{
    struct pane *pane = context;
    if (!pane->silent)
        pane->events->notify(pane->context, title, body);
}

static void on_clipboard(void *context, const char *bytes, size_t len)
{
    struct pane *pane = context;
    if (!pane->silent)
        pane->events->clipboard(pane->context, bytes, len);
}

static void on_will_hold(void *context)
{
    struct pane *pane = context;
    timer_stop(pane->hold);
    if (!pane->silent)
        pane->events->will_hold(pane->context);
}

static const struct vt_events live = {on_reply, on_bell, on_notify, on_clipboard, on_will_hold};

static void announce(struct pane *pane)
{
    if (!vt_modes(pane->vt)->synchronized)
        timer_stop(pane->hold);
    else if (!timer_running(pane->hold))
        timer_start(pane->hold, HOLD_MS);
    if (pane->parsed - pane->trimmed > TRIM_AFTER)
        timer_start(pane->quiet, TRIM_MS);
    if (pane->parsed != pane->saved && pane->pty && !timer_running(pane->overdue))
        timer_start(pane->overdue, OVERDUE_MS);
    if (pane->keeping && pane->pty)
        pane->keeping->changed(pane->keeper);
    pane->events->changed(pane->context);
}

static void on_hold_over(void *context)
{
    struct pane *pane = context;
    vt_release_hold(pane->vt);
    announce(pane);
}

static void on_quiet(void *context)
{
    struct pane *pane = context;
    pane->trimmed = pane->parsed;
    fault_enter(&pane->suspect, FAULT_SCREEN);
    vt_trim(pane->vt);
    fault_leave();
    pane_checkpoint(pane);
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

static void on_overdue(void *context)
{
    pane_checkpoint(context);
}

static void forget_input(struct pane *pane)
{
    pane->input.len = pane->written = pane->replies = 0;
    if (pane->input.cap > RING_READ_MAX)
        buf_free(&pane->input);
}

static void close_pty(struct pane *pane)
{
    watch_free(pane->pty);
    pane->pty = NULL;
    journal_close(&pane->journal);
    timer_stop(pane->again);
    pane->behind = false;
    forget_input(pane);
}

static bool intact(struct pane *pane)
{
    if (stall_leave(watch_fd(pane->pty)))
        return true;
    close_pty(pane);
    pane->events->broken(pane->context);
    return false;
}

static void write_input(struct pane *pane)
{
    if (!pane->pty)
        return;
    if (pane->written < pane->input.len) {
        stall_enter();
        ssize_t n = write(watch_fd(pane->pty), pane->input.data + pane->written,
                          pane->input.len - pane->written);
        if (!intact(pane))
            return;
        pane->written += n > 0 ? n : 0;
        if (pane->written == pane->input.len || (n < 0 && errno != EAGAIN && errno != EINTR)) {
            forget_input(pane);
        } else if (pane->written > pane->input.len / 2) {
            buf_drop(&pane->input, pane->written);
            pane->written = 0;
        }
    }
    if (pane->replies == 0 && pane->parsed > pane->handled) {
        pane->handled = pane->parsed;
        journal_set_handled(&pane->journal, pane->handled);
    }
    watch_want(pane->pty, (timer_running(pane->again) ? 0 : UV_READABLE) |
                              (pane->input.len ? UV_WRITABLE : 0));
}

static void tell_size(struct pane *pane)
{
    int cols = vt_cols(pane->vt), rows = vt_rows(pane->vt);
    if (!pane->pty)
        return;
    /* New pixel sizes alone raise SIGWINCH too, so they wait until it is wanted. */
    struct winsize size = {0};
    ioctl(watch_fd(pane->pty), TIOCGWINSZ, &size);
    if (size.ws_col != cols || size.ws_row != rows)
        size = (struct winsize){.ws_row = rows,
                                .ws_col = cols,
                                .ws_xpixel = cols * pane->colors.cell_width,
                                .ws_ypixel = rows * pane->colors.cell_height};
    else if (pane->cut)
        size.ws_ypixel ^= 1;
    else
        return;
    pane->cut = false;
    ioctl(watch_fd(pane->pty), TIOCSWINSZ, &size);
}

/* A checkpoint follows at once, so that no replay ever runs across a change of size. */
static bool take_size(struct pane *pane)
{
    if (!pane->cols || (pane->cols == vt_cols(pane->vt) && pane->rows == vt_rows(pane->vt)))
        return false;
    fault_enter(&pane->suspect, FAULT_SCREEN);
    vt_resize(pane->vt, pane->cols, pane->rows);
    fault_leave();
    pane_checkpoint(pane);
    return true;
}

static uint64_t after_ms(uint64_t milliseconds)
{
    return uv_hrtime() + milliseconds * 1000 * 1000;
}

static void fall_behind(struct pane *pane)
{
    pane->behind = true;
    timer_start(pane->again, 1);
}

static size_t read_output(struct pane *pane, uint64_t until)
{
    stall_enter();
    ssize_t n = ring_fill(&pane->journal.ring, watch_fd(pane->pty));
    if (!intact(pane))
        return 0;
    bool busy = n < 0 && errno == EBUSY;
    bool ended = n == 0 || (n < 0 && errno != EAGAIN && errno != EINTR && !busy);
    if (!pane_ring_parse(pane, until) || busy)
        fall_behind(pane);
    else if (ended)
        close_pty(pane);
    return n > 0 && !pane->behind ? n : 0;
}

static void on_pty(void *context, int events)
{
    struct pane *pane = context;
    if ((events & UV_READABLE) && !pane->behind) {
        uint64_t until = uv_hrtime() + TURN_NS, before = pane->parsed;
        while (read_output(pane, until) >= MORE_LIKELY && uv_hrtime() < until)
            continue;
        if (pane->parsed - before >= MORE_LIKELY)
            pane->flooded_at = uv_now(pane->loop);
        announce(pane);
    }
    write_input(pane);
}

static void catch_up(void *context)
{
    struct pane *pane = context;
    if (!pane->pty)
        return;
    ring_look(&pane->journal.ring);
    pane->behind = false;
    if (pane_ring_parse(pane, after_ms(REPLAY_MS))) {
        take_size(pane);
        tell_size(pane);
    } else {
        fall_behind(pane);
    }
    /* The states that a replay passes through are over, and must call nobody. */
    if (pane->replayed || !pane->behind)
        announce(pane);
    if (!pane->behind && !pane->replayed && pane->keeping)
        pane->keeping->caught_up(pane->keeper);
    pane->replayed |= !pane->behind;
    write_input(pane);
}

void pane_catch_up(struct pane *pane)
{
    if (pane->pty && !pane->behind)
        fall_behind(pane);
}

void pane_give_way(struct pane *pane)
{
    uint64_t now = uv_now(pane->loop);
    if (!pane->pty || pane->behind || now > pane->flooded_at + REST_MS ||
        now < pane->rested_at + REST_EVERY_MS)
        return;
    pane->rested_at = now;
    timer_start(pane->again, REST_MS);
    write_input(pane);
}

bool pane_is_replaying(const struct pane *pane)
{
    return pane->behind;
}

struct pane *pane_new(uv_loop_t *loop, int cols, int rows, int history,
                      const struct pane_events *events, void *context)
{
    struct pane *pane = xcalloc(1, sizeof *pane);
    *pane = (struct pane){.loop = loop,
                          .vt = vt_new(cols, rows, history),
                          .history = history,
                          .events = events,
                          .context = context,
                          .hold = timer_new(loop, on_hold_over, pane),
                          .quiet = timer_new(loop, on_quiet, pane),
                          .overdue = timer_new(loop, on_overdue, pane),
                          .again = timer_new(loop, catch_up, pane)};
    return pane;
}

void pane_free(struct pane *pane)
{
    if (pane->keeping)
        pane->keeping->freed(pane->keeper);
    close_pty(pane);
    free(pane->suspect.folder);
    buf_free(&pane->input);
    timer_free(pane->hold);
    timer_free(pane->quiet);
    timer_free(pane->overdue);
    timer_free(pane->again);
    vt_free(pane->vt);
    free(pane);
}

struct vt *pane_vt(const struct pane *pane)
{
    return pane->vt;
}

bool pane_connect(struct pane *pane, int master, int ring)
{
    static const char reset[] = "\033c\033[3J";
    static const struct vt_outer unknown;
    AUTO_CLOSE int master_fd = master, ring_fd = pane_replace_first_ring(pane, ring);
    unsigned number;
    if (ioctl(master, TIOCGPTN, &number) < 0 || !journal_open(&pane->journal, fd_take(&ring_fd)))
        return false;
    pane->pty = watch_new(pane->loop, fd_take(&master_fd), on_pty, pane);
    if (!pane->pty) {
        journal_close(&pane->journal);
        return false;
    }
    if (pane->printed)
        vt_write(pane->vt, reset, sizeof reset - 1);
    pane->printed = false;
    pane_ring_begin(pane);
    vt_set_events(pane->vt, &live, pane);
    if (memcmp(&pane->colors, &unknown, sizeof unknown) != 0)
        vt_set_outer(pane->vt, &pane->colors);
    catch_up(pane);
    return true;
}

void pane_disconnect(struct pane *pane)
{
    uint64_t until = after_ms(LAST_REPLAY_MS);
    const struct ring *ring = &pane->journal.ring;
    pane->behind = false;
    for (int reads = 0; pane->pty && reads < DRAIN_READS && read_output(pane, until) > 0; reads++)
        continue;
    if (pane->pty && ring->head > pane->parsed + LAST_BYTES) {
        pane_ring_skip(pane, ring->head - LAST_BYTES);
        pane_ring_parse(pane, after_ms(LAST_REPLAY_MS));
    }
    close_pty(pane);
    take_size(pane);
    on_hold_over(pane);
}

void pane_renew(struct pane *pane, const char *line)
{
    vt_set_events(pane->vt, NULL, NULL);
    pane_draw_line(pane, "\033]7501;state=clear\a\033]0;\a", line, "\033c");
    pane->parsed = pane->trimmed = pane->saved = 0;
    pane->renewed = true;
    pane->cut = false;
    pane->cure = FAULT_NONE;
    if (pane->keeping)
        pane->keeping->renewed(pane->keeper);
    announce(pane);
}

pid_t pane_leader(const struct pane *pane)
{
    pid_t leader = 0;
    if (pane->pty)
        ioctl(watch_fd(pane->pty), TIOCGSID, &leader);
    return leader;
}

bool pane_input(struct pane *pane, const char *bytes, size_t len)
{
    if (pane->input.len - pane->written + len > PANE_INPUT_MAX)
        return false;
    buf_add(&pane->input, bytes, len);
    write_input(pane);
    return true;
}

void pane_resize(struct pane *pane, int cols, int rows)
{
    pane->cols = iclamp(cols, 1, VT_MAX_COLS);
    pane->rows = iclamp(rows, 1, VT_MAX_ROWS);
    if (pane->behind || !take_size(pane))
        return;
    tell_size(pane);
    announce(pane);
    write_input(pane);
}

void pane_set_colors(struct pane *pane, const struct vt_outer *colors)
{
    static const struct vt_outer unknown;
    if (memcmp(colors, &pane->colors, sizeof *colors) == 0 ||
        memcmp(colors, &unknown, sizeof *colors) == 0)
        return;
    pane->colors = *colors;
    vt_set_outer(pane->vt, colors);
    pane_checkpoint(pane);
    write_input(pane);
}

void pane_print(struct pane *pane, const char *text, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        if (text[i] == '\n')
            vt_write(pane->vt, "\r", 1);
        vt_write(pane->vt, text + i, 1);
    }
    pane->printed = !pane->renewed;
    announce(pane);
}
