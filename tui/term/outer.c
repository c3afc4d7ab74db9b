#include "tui/term/outer.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "tui/term/decode.h"
#include "tui/term/handshake.h"
#include "tui/term/paint.h"
#include "tui/term/tty.h"

enum {
    READ_SIZE = 16 << 10,
    KEPT_CAPACITY = 256 << 10,
    /* In milliseconds. */
    REPLY_PATIENCE = 5000,
    CLOSE_PATIENCE = 500,
    FOREGROUND_POLL = 200,
};

static const int caught_signals[] = {SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGWINCH, SIGTSTP, SIGCONT};

struct outer {
    const struct outer_events *events;
    void *context;
    uv_poll_t readable, writable;
    uv_timer_t timer;
    uv_signal_t signals[COUNT(caught_signals)];
    int open_handles;

    struct tty tty;
    struct handshake handshake;
    struct decoder decoder;
    struct writer writer;
    struct frame *frame;
    int cols, rows;
    unsigned effects; /* of the replies so far in this round */

    /* While the terminal is busy, only the latest of each wish is kept, which bounds the queue. */
    struct buf queue, clipboard, notification;
    size_t written;
    struct vt_modes modes;
    char *title;
    bool wants_paint, wants_title, wants_bell;

    bool blocked, suspended, gone, closed;
};

static void on_writable(uv_poll_t *handle, int status, int events);
static void on_readable(uv_poll_t *handle, int status, int events);
static void on_timer(uv_timer_t *handle);

static uint64_t now_ms(void)
{
    return uv_hrtime() / 1000000;
}

/* Output */

static void queue_wishes(struct outer *outer)
{
    struct buf *queue = &outer->queue;
    handshake_follow_modes(&outer->handshake, &outer->modes, queue);
    if (outer->wants_paint)
        paint(&outer->writer, &outer->handshake.caps, outer->frame, queue);
    if (outer->wants_title)
        handshake_set_title(&outer->handshake, outer->title, queue);
    if (outer->wants_bell)
        buf_u8(queue, '\a');
    buf_add(queue, outer->clipboard.data, outer->clipboard.len);
    buf_free(&outer->clipboard);
    buf_add(queue, outer->notification.data, outer->notification.len);
    buf_free(&outer->notification);
    outer->wants_paint = outer->wants_title = outer->wants_bell = false;
}

/* True once the queue is empty. A failed write empties it too: the read reports the hang-up. */
static bool write_queue(struct outer *outer)
{
    struct buf *queue = &outer->queue;
    if (outer->written < queue->len) {
        ssize_t done = tty_write(queue->data + outer->written, queue->len - outer->written);
        outer->written = done < 0 ? queue->len : outer->written + done;
    }
    if (outer->written < queue->len)
        return false;
    outer->written = queue->len = 0;
    if (queue->cap > KEPT_CAPACITY)
        buf_free(queue);
    return true;
}

static void flush(struct outer *outer)
{
    if (outer_busy(outer) || outer->closed)
        return;
    queue_wishes(outer);
    outer->blocked = !write_queue(outer);
    if (outer->blocked)
        uv_poll_start(&outer->writable, UV_WRITABLE, on_writable);
}

static void on_writable(uv_poll_t *handle, int status, int events)
{
    struct outer *outer = handle->data;
    (void)events;
    if (!write_queue(outer) && status == 0)
        return;
    uv_poll_stop(handle);
    outer->written = outer->queue.len;
    outer->blocked = false;
    flush(outer);
    if (!outer->blocked)
        outer->events->drained(outer->context);
}

/* Input */

static void expect_replies(struct outer *outer)
{
    if (outer->handshake.unanswered)
        outer->decoder.replies_until = now_ms() + REPLY_PATIENCE;
}

static void take_reply(struct outer *outer, const struct input *reply)
{
    outer->effects |= handshake_take_reply(&outer->handshake, reply, &outer->queue);
    outer->decoder.kitty = outer->handshake.kitty;
    outer->decoder.replies_until = 0;
    expect_replies(outer);
}

static void deliver(struct outer *outer, const struct input *input)
{
    const struct outer_events *events = outer->events;
    if (input->kind == INPUT_KEY)
        events->key(outer->context, &input->key);
    else if (input->kind == INPUT_MOUSE)
        events->mouse(outer->context, &input->mouse);
    else if (input->kind == INPUT_FOCUS)
        events->focus(outer->context, input->value);
    else if (input->kind == INPUT_PASTE)
        events->paste(outer->context, input->text, input->len);
    else
        take_reply(outer, input);
}

static void apply_effects(struct outer *outer)
{
    unsigned effects = outer->effects;
    outer->effects = 0;
    if (effects & HANDSHAKE_REPAINT) {
        paint_forget(outer->frame);
        outer->wants_paint = true;
    }
    if (effects & HANDSHAKE_NEW_COLORS)
        outer->events->colors(outer->context, &outer->handshake.colors);
    flush(outer);
}

static void deliver_input(struct outer *outer)
{
    uint64_t now = now_ms();
    struct input input;
    while (!outer->closed && decoder_next(&outer->decoder, now, &input))
        deliver(outer, &input);
    if (outer->closed)
        return;
    if (outer->decoder.deadline)
        uv_timer_start(&outer->timer, on_timer, outer->decoder.deadline - now, 0);
    else
        uv_timer_stop(&outer->timer);
    apply_effects(outer);
}

/* False when the terminal is gone. */
static bool read_input(struct outer *outer)
{
    char bytes[READ_SIZE];
    ssize_t len = tty_read(bytes, sizeof bytes);
    if (len > 0)
        decoder_add(&outer->decoder, bytes, len, now_ms());
    return len >= 0;
}

static void on_readable(uv_poll_t *handle, int status, int events)
{
    struct outer *outer = handle->data;
    (void)events;
    if (status == 0 && read_input(outer)) {
        deliver_input(outer);
        return;
    }
    outer->gone = true;
    uv_poll_stop(&outer->readable);
    uv_timer_stop(&outer->timer);
    outer->events->ended(outer->context, 0);
}

/* Entering and leaving */

static void enter(struct outer *outer)
{
    outer->suspended = outer->blocked = false;
    outer->writer = (struct writer){0};
    outer->wants_title = outer->title != NULL;
    paint_forget(outer->frame);
    handshake_greet(&outer->handshake, &outer->queue);
    expect_replies(outer);
    tty_enter(outer->handshake.farewell);
    uv_poll_start(&outer->readable, UV_READABLE, on_readable);
    flush(outer);
}

/* What is on its way from the terminal would otherwise be typed into the user's shell. */
static void swallow_replies(struct outer *outer)
{
    uint64_t now = now_ms(), end = now + CLOSE_PATIENCE;
    for (struct input input; now < end; now = now_ms()) {
        while (decoder_next(&outer->decoder, now, &input))
            outer->handshake.unanswered -= input.kind == INPUT_ATTRIBUTES;
        if (outer->handshake.unanswered <= 0)
            break;
        poll(&(struct pollfd){outer->tty.in, POLLIN, 0}, 1, (int)(end - now));
        if (!read_input(outer))
            break;
    }
}

static void leave(struct outer *outer)
{
    struct handshake *handshake = &outer->handshake;
    if (outer->suspended)
        return;
    outer->suspended = true;
    uv_poll_stop(&outer->readable);
    uv_poll_stop(&outer->writable);
    uv_timer_stop(&outer->timer);

    outer->queue.len = outer->written = 0;
    buf_puts(&outer->queue, handshake->farewell);
    if (now_ms() >= outer->decoder.replies_until)
        handshake->unanswered = 0;
    /* The release of the key that ended the program is as good as a reply. */
    if (handshake->answers && handshake->kitty && handshake->kitty_flags & VT_KITTY_EVENTS)
        handshake_fence(handshake, &outer->queue);
    tty_write_last(outer->queue.data, outer->queue.len);
    outer->queue.len = 0;
    if (handshake->unanswered && !outer->gone && !tty_in_background())
        swallow_replies(outer);
    handshake->unanswered = 0;
    tty_leave();
}

static bool update_size(struct outer *outer)
{
    int cols, rows;
    tty_size(&cols, &rows);
    cols = imin(cols, FRAME_MAX_COLS);
    rows = imin(rows, FRAME_MAX_ROWS);
    bool changed = cols != outer->cols || rows != outer->rows;
    outer->cols = cols;
    outer->rows = rows;
    return changed;
}

/* Even at the same size the screen may be damaged: it may have shrunk and grown again. */
static void follow_size(struct outer *outer)
{
    bool changed = update_size(outer);
    outer->wants_paint = !changed;
    paint_forget(outer->frame);
    if (changed) {
        frame_resize(outer->frame, outer->cols, outer->rows);
        outer->events->resized(outer->context, outer->cols, outer->rows);
    }
    flush(outer);
}

static void resume(struct outer *outer)
{
    /* No signal tells a running job that it is in the foreground again. */
    if (tty_in_background()) {
        uv_timer_start(&outer->timer, on_timer, FOREGROUND_POLL, 0);
        return;
    }
    outer->wants_paint = false;
    enter(outer);
    follow_size(outer);
    if (!outer->closed && !outer->blocked)
        outer->events->drained(outer->context);
}

static void on_timer(uv_timer_t *handle)
{
    struct outer *outer = handle->data;
    if (outer->suspended)
        resume(outer);
    else
        /* Bytes that came while the loop was busy came in time. */
        on_readable(&outer->readable, 0, UV_READABLE);
}

/* The real SIGTSTP, unlike SIGSTOP, does not stop a process that no shell could continue. */
static void stop_process(void)
{
    struct sigaction caught, by_default = {.sa_handler = SIG_DFL};
    sigaction(SIGTSTP, &by_default, &caught);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &caught, NULL);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct outer *outer = handle->data;
    if (number == SIGTSTP || number == SIGCONT) {
        leave(outer);
        if (number == SIGTSTP)
            stop_process();
        /* From the timer, so that the SIGCONT that is now pending does not make it happen twice. */
        uv_timer_start(&outer->timer, on_timer, number == SIGTSTP ? FOREGROUND_POLL : 0, 0);
    } else if (number != SIGWINCH) {
        outer->events->ended(outer->context, number);
    } else if (!outer->suspended) {
        handshake_ask_cell_size(&outer->handshake, &outer->queue);
        expect_replies(outer);
        follow_size(outer);
    }
}

static void adopt(struct outer *outer, void *handle)
{
    ((uv_handle_t *)handle)->data = outer;
    outer->open_handles++;
}

struct outer *outer_open(uv_loop_t *loop, const struct outer_events *events, void *context,
                         const char **why)
{
    struct tty tty;
    struct caps caps;
    *why = tty_open(&tty);
    if (*why)
        return NULL;
    *why = caps_detect(&caps);
    if (*why) {
        tty_close();
        return NULL;
    }
    struct outer *outer = xcalloc(1, sizeof *outer);
    *outer =
        (struct outer){.events = events, .context = context, .tty = tty, .handshake.caps = caps};
    outer->decoder.charset = &outer->handshake.caps.charset;
    outer->decoder.paste_max = OUTER_PASTE_MAX;

    /* These fail only for a descriptor that epoll refuses, and a terminal is not one. */
    if (uv_poll_init(loop, &outer->readable, tty.in) ||
        uv_poll_init(loop, &outer->writable, tty.out))
        abort();
    tty_unshare_flags();
    uv_timer_init(loop, &outer->timer);
    adopt(outer, &outer->readable);
    adopt(outer, &outer->writable);
    adopt(outer, &outer->timer);
    for (size_t i = 0; i < COUNT(caught_signals); i++) {
        uv_signal_init(loop, &outer->signals[i]);
        adopt(outer, &outer->signals[i]);
        uv_signal_start(&outer->signals[i], on_signal, caught_signals[i]);
    }
    update_size(outer);
    outer->frame = frame_new(outer->cols, outer->rows);
    enter(outer);
    return outer;
}

static void on_closed(uv_handle_t *handle)
{
    struct outer *outer = handle->data;
    if (--outer->open_handles)
        return;
    decoder_free(&outer->decoder);
    frame_free(outer->frame);
    buf_free(&outer->queue);
    buf_free(&outer->clipboard);
    buf_free(&outer->notification);
    free(outer->title);
    free(outer);
}

void outer_close(struct outer *outer)
{
    if (!outer || outer->closed)
        return;
    outer->closed = true;
    leave(outer);
    uv_close((uv_handle_t *)&outer->readable, on_closed);
    uv_close((uv_handle_t *)&outer->writable, on_closed);
    uv_close((uv_handle_t *)&outer->timer, on_closed);
    for (size_t i = 0; i < COUNT(caught_signals); i++)
        uv_close((uv_handle_t *)&outer->signals[i], on_closed);
    tty_close();
}

void outer_size(const struct outer *outer, int *cols, int *rows)
{
    *cols = outer->cols;
    *rows = outer->rows;
}

bool outer_unicode(const struct outer *outer)
{
    return outer->handshake.caps.charset.utf8;
}

int outer_color_count(const struct outer *outer)
{
    return outer->handshake.caps.colors;
}

struct frame *outer_frame(struct outer *outer)
{
    return outer->frame;
}

void outer_paint(struct outer *outer)
{
    outer->wants_paint = true;
    flush(outer);
}

bool outer_busy(const struct outer *outer)
{
    return outer->blocked || outer->suspended;
}

void outer_invalidate(struct outer *outer)
{
    paint_forget(outer->frame);
}

void outer_follow_modes(struct outer *outer, const struct vt_modes *modes)
{
    outer->modes = modes ? *modes : (struct vt_modes){0};
    flush(outer);
}

void outer_bell(struct outer *outer)
{
    outer->wants_bell = true;
    flush(outer);
}

void outer_notify(struct outer *outer, unsigned ways, const char *title, const char *body)
{
    outer->notification.len = 0;
    handshake_notify(&outer->handshake, ways, title, body, &outer->notification);
    flush(outer);
}

void outer_set_title(struct outer *outer, const char *title)
{
    if (outer->title && strcmp(title, outer->title) == 0)
        return;
    free(outer->title);
    outer->title = xstrdup(title);
    outer->wants_title = true;
    flush(outer);
}

void outer_set_clipboard(struct outer *outer, const char *bytes, size_t len)
{
    outer->clipboard.len = 0;
    handshake_set_clipboard(&outer->handshake, bytes, len, &outer->clipboard);
    flush(outer);
}
