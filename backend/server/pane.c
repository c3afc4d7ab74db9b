#include "backend/server/pane.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/ring.h"
#include "backend/base/stall.h"
#include "backend/base/watch.h"

enum {
    CHECKPOINT_VERSION = 1,
    HOLD_MS = 1000,         /* how long synchronized output may hold a picture back */
    TURN_NS = 200 * 1000,   /* how long one pane may keep the loop from the others */
    MORE_LIKELY = 1024,     /* after a shorter read, another would find nothing */
    DRAIN_READS = 256,      /* more than a pty can hold */
    REPLIES_MAX = 64 << 10, /* unread answers to queries */
    TRIM_AFTER = 64 << 10,  /* this much output, */
    TRIM_MS = 250,          /* and this long a pause */
};

struct pane {
    uv_loop_t *loop;
    struct vt *vt;
    const struct pane_events *events;
    void *context;
    struct watch *pty;
    struct ring ring;
    uint64_t parsed; /* a position in the ring */
    struct buf input;
    size_t written, replies; /* within `input` */
    struct timer *hold, *trim;
    uint64_t trimmed_at;
    struct vt_outer colors;
    bool printed; /* only our own text is there, and goes when the program starts */
    bool renewed;
};

static void on_reply(void *context, const char *bytes, size_t len)
{
    struct pane *pane = context;
    if (pane->pty && pane->replies + len <= REPLIES_MAX) {
        pane->replies += len;
        buf_add(&pane->input, bytes, len);
    }
}

static void on_bell(void *context)
{
    struct pane *pane = context;
    pane->events->bell(pane->context);
}

static void on_notify(void *context, const char *title, const char *body)
{
    struct pane *pane = context;
    pane->events->notify(pane->context, title, body);
}

static void on_clipboard(void *context, const char *bytes, size_t len)
{
    struct pane *pane = context;
    pane->events->clipboard(pane->context, bytes, len);
}

static void on_will_hold(void *context)
{
    struct pane *pane = context;
    timer_stop(pane->hold);
    pane->events->will_hold(pane->context);
}

static const struct vt_events live = {on_reply, on_bell, on_notify, on_clipboard, on_will_hold};

static void announce(struct pane *pane)
{
    if (!vt_modes(pane->vt)->synchronized)
        timer_stop(pane->hold);
    else if (!timer_running(pane->hold))
        timer_start(pane->hold, HOLD_MS);
    if (pane->parsed - pane->trimmed_at > TRIM_AFTER)
        timer_start(pane->trim, TRIM_MS);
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
    pane->trimmed_at = pane->parsed;
    vt_trim(pane->vt);
#ifdef __GLIBC__
    malloc_trim(0);
#endif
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
    ring_unmap(&pane->ring);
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
    watch_want(pane->pty, UV_READABLE | (pane->input.len ? UV_WRITABLE : 0));
}

/* From a private copy, because the other side of the ring could change bytes under the parser. */
static void parse_ring(struct pane *pane)
{
    char bytes[RING_READ_MAX];
    for (size_t len; (len = ring_copy(&pane->ring, pane->parsed, bytes)) > 0;) {
        pane->parsed += len;
        vt_write(pane->vt, bytes, len);
    }
}

static size_t read_output(struct pane *pane)
{
    stall_enter();
    ssize_t n = ring_fill(&pane->ring, watch_fd(pane->pty));
    if (!intact(pane))
        return 0;
    if (n > 0)
        parse_ring(pane);
    else if (n == 0 || (errno != EAGAIN && errno != EINTR))
        close_pty(pane);
    return n > 0 ? n : 0;
}

static void on_pty(void *context, int events)
{
    struct pane *pane = context;
    if (events & UV_READABLE) {
        uint64_t start = uv_hrtime();
        while (read_output(pane) >= MORE_LIKELY && uv_hrtime() - start < TURN_NS)
            continue;
        announce(pane);
    }
    write_input(pane);
}

struct pane *pane_new(uv_loop_t *loop, int cols, int rows, int history,
                      const struct pane_events *events, void *context)
{
    struct pane *pane = xcalloc(1, sizeof *pane);
    *pane = (struct pane){.loop = loop,
                          .vt = vt_new(cols, rows, history),
                          .events = events,
                          .context = context,
                          .hold = timer_new(loop, on_hold_over, pane),
                          .trim = timer_new(loop, on_quiet, pane)};
    return pane;
}

void pane_free(struct pane *pane)
{
    close_pty(pane);
    buf_free(&pane->input);
    timer_free(pane->hold);
    timer_free(pane->trim);
    vt_free(pane->vt);
    free(pane);
}

struct vt *pane_vt(const struct pane *pane)
{
    return pane->vt;
}

static void tell_size(struct pane *pane)
{
    int cols = vt_cols(pane->vt), rows = vt_rows(pane->vt);
    if (!pane->pty)
        return;
    /* New pixel sizes alone would raise SIGWINCH too, so they wait for the next real resize. */
    struct winsize size = {0};
    ioctl(watch_fd(pane->pty), TIOCGWINSZ, &size);
    if (size.ws_col == cols && size.ws_row == rows)
        return;
    size = (struct winsize){.ws_row = rows,
                            .ws_col = cols,
                            .ws_xpixel = cols * pane->colors.cell_width,
                            .ws_ypixel = rows * pane->colors.cell_height};
    ioctl(watch_fd(pane->pty), TIOCSWINSZ, &size);
}

static void replay(struct pane *pane)
{
    /* CAN first, since the gap may have cut a sequence. */
    static const char gap[] = "\030\033[m\r\n[abx-tui: some output is missing here]\r\n";
    if (pane->parsed < ring_tail(&pane->ring) || pane->parsed > pane->ring.head) {
        vt_write(pane->vt, gap, sizeof gap - 1);
        pane->parsed = ring_tail(&pane->ring);
    }
    parse_ring(pane);
}

bool pane_connect(struct pane *pane, int master, int ring)
{
    static const char reset[] = "\033c\033[3J";
    AUTO_CLOSE int master_fd = master, ring_fd = ring;
    unsigned number;
    if (ioctl(master, TIOCGPTN, &number) < 0 || !ring_map(&pane->ring, ring_fd))
        return false;
    pane->pty = watch_new(pane->loop, fd_take(&master_fd), on_pty, pane);
    if (!pane->pty)
        return false;
    if (pane->printed)
        vt_write(pane->vt, reset, sizeof reset - 1);
    pane->printed = false;
    replay(pane);
    vt_set_events(pane->vt, &live, pane);
    tell_size(pane);
    announce(pane);
    write_input(pane);
    return true;
}

void pane_disconnect(struct pane *pane)
{
    for (int reads = 0; pane->pty && reads < DRAIN_READS && read_output(pane) > 0; reads++)
        continue;
    close_pty(pane);
    on_hold_over(pane);
}

void pane_renew(struct pane *pane, const char *line)
{
    AUTO_BUF struct buf text = {0};
    vt_set_events(pane->vt, NULL, NULL);
    /* Leaving the alternate screen also restores the cursor, so only where it is needed. */
    buf_printf(
        &text,
        "\030%s\033]7501;state=clear\a\033]0;\a\0337\033[r\0338\033[m\r\n\033[J\033[2m[%s]\033[m",
        vt_modes(pane->vt)->alt_screen ? "\033[?1049l" : "", line);
    for (int y = 0; y < vt_rows(pane->vt); y++)
        buf_u8(&text, '\n');
    buf_puts(&text, "\033c");
    vt_write(pane->vt, text.data, text.len);
    pane->parsed = pane->trimmed_at = 0;
    pane->renewed = true;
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
    if (cols == vt_cols(pane->vt) && rows == vt_rows(pane->vt))
        return;
    vt_resize(pane->vt, cols, rows);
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

void pane_save(struct pane *pane, struct buf *out)
{
    buf_varint(out, CHECKPOINT_VERSION);
    buf_varint(out, pane->parsed);
    vt_save(pane->vt, out);
}

bool pane_restore(struct pane *pane, const void *bytes, size_t len)
{
    struct reader in = reader_of(bytes, len);
    reader_varint(&in, CHECKPOINT_VERSION);
    uint64_t parsed = reader_varint(&in, INT64_MAX);
    struct vt *vt = in.bad ? NULL : vt_restore(in.at, in.left);
    if (!vt)
        return false;
    vt_free(pane->vt);
    pane->vt = vt;
    pane->parsed = parsed;
    return true;
}
