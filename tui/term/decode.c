/*
 * A sequence that stops arriving cannot hold up the keyboard, but its rest may still come. So after
 * a wait its bytes are spent (given as keys if they may be, and else dropped) but kept, and what
 * follows is swallowed only if it completes them to something that a terminal sends.
 */
#include "tui/term/decode.h"

#include <string.h>

#include "tui/term/scan.h"
#include "tui/term/sequence.h"

enum {
    ESC = 0x1b,
    SEQUENCE_HEAD = 32,
    KEPT_CAPACITY = 128 << 10,
    /* Fingers do not type this many bytes in one short wait, or the next many in a paste's wait. */
    BURST = 3,
    PASTE_PROGRESS = 64,
};

static const char paste_start[] = "\033[200~", paste_end[] = "\033[201~";
#define BRACKET_LEN (sizeof paste_end - 1)

void decoder_free(struct decoder *decoder)
{
    buf_free(&decoder->bytes);
}

static size_t pending(const struct decoder *decoder)
{
    return decoder->bytes.len - decoder->at;
}

static void consume(struct decoder *decoder, size_t len)
{
    decoder->at += len;
    decoder->spent -= zmin(len, decoder->spent);
    decoder->withheld &= decoder->spent > 0;
    decoder->overlong = false;
}

/* After a link stalls in the middle of a paste, the rest must not be run as commands. */
static bool continues_paste(const char *bytes, size_t len)
{
    const char *end = memmem(bytes, len, paste_end, BRACKET_LEN);
    if (end)
        return !memmem(bytes, end - bytes, paste_start, BRACKET_LEN);
    return len >= PASTE_PROGRESS && !memchr(bytes, ESC, len);
}

void decoder_add(struct decoder *decoder, const char *bytes, size_t len, uint64_t now)
{
    buf_drop(&decoder->bytes, decoder->at);
    decoder->at = 0;
    buf_add(&decoder->bytes, bytes, len);
    if (decoder->paste_cut) {
        decoder->paste_cut = false;
        decoder->pasting = continues_paste(bytes, len);
        decoder->trickle = PASTE_PROGRESS;
    }
    /* Keys typed into a paste that will never end must not prolong it. */
    decoder->trickle += len;
    if (!decoder->pasting || decoder->trickle >= PASTE_PROGRESS) {
        decoder->last = now;
        decoder->trickle = 0;
    }
}

/* Keeps the first `head` and the last `tail` of the pending bytes. */
static void drop_middle(struct decoder *decoder, size_t head, size_t tail)
{
    struct buf *bytes = &decoder->bytes;
    memmove(bytes->data + decoder->at + head, bytes->data + bytes->len - tail, tail);
    bytes->len = decoder->at + head + tail;
    decoder->spent = zmin(decoder->spent, head);
    decoder->overlong = true;
}

static bool next_paste(struct decoder *decoder, uint64_t now, struct input *input)
{
    const char *text = decoder->bytes.data + decoder->at;
    size_t len = pending(decoder);
    const char *end = memmem(text + decoder->spent, len - decoder->spent, paste_end, BRACKET_LEN);
    if (!end && now < decoder->last + DECODER_PASTE_WAIT) {
        decoder->spent = len - zmin(len, BRACKET_LEN - 1);
        if (decoder->spent > decoder->paste_max)
            drop_middle(decoder, 0, BRACKET_LEN - 1);
        decoder->deadline = decoder->last + DECODER_PASTE_WAIT;
        return false;
    }
    *input =
        (struct input){.kind = INPUT_PASTE, .text = text, .len = end ? (size_t)(end - text) : len};
    if (decoder->overlong || input->len > decoder->paste_max)
        *input = (struct input){.kind = INPUT_PASTE};
    consume(decoder, end ? end - text + BRACKET_LEN : len);
    decoder->pasting = false;
    decoder->paste_cut = !end;
    return true;
}

static enum scan_result scan_at(const struct decoder *decoder, size_t skip, bool no_more,
                                struct input *input, size_t *used)
{
    struct scan scan = {decoder->bytes.data + decoder->at + skip, pending(decoder) - skip,
                        decoder->charset, no_more};
    return scan_input(&scan, input, used);
}

static void take_whole(struct decoder *decoder, struct input *input, size_t used)
{
    enum input_kind least = decoder->withheld ? INPUT_KEY : INPUT_MOUSE;
    if (decoder->spent && (used <= decoder->spent || input->kind < least)) {
        consume(decoder, zmin(used, decoder->spent));
        input->kind = INPUT_NOTHING;
        return;
    }
    if (decoder->overlong)
        input->kind = INPUT_NOTHING;
    consume(decoder, used);
    if (input->kind == INPUT_PASTE) {
        decoder->pasting = true;
        input->kind = INPUT_NOTHING;
    } else if (input->kind == INPUT_KEY && input->len) {
        decoder->more = (struct input){.kind = INPUT_KEY, .text = input->text, .len = input->len};
    }
}

static uint64_t wait_for_rest(const struct decoder *decoder, enum scan_result result)
{
    if (decoder->last < decoder->replies_until)
        return DECODER_LONG_WAIT;
    if (decoder->spent)
        return DECODER_SHORT_WAIT;
    const uint8_t *bytes = (const uint8_t *)decoder->bytes.data + decoder->at;
    size_t len = pending(decoder);
    bool under_way = result == SCAN_PARTIAL || len > 2 || bytes[len - 1] >= 0x80;
    return under_way || decoder->kitty ? DECODER_LONG_WAIT : DECODER_SHORT_WAIT;
}

/* Whether the bytes that have stopped coming are the terminal's own, and not the user's. */
static bool is_cut_sequence(const struct decoder *decoder, enum scan_result result)
{
    const char *bytes = decoder->bytes.data + decoder->at;
    bool string_header =
        pending(decoder) > 2 && bytes[0] == ESC && (bytes[1] == ']' || bytes[1] == 'P');
    if (result != SCAN_PARTIAL && !string_header)
        return false;
    return !decoder->spent || pending(decoder) - decoder->spent >= BURST ||
           decoder->last < decoder->replies_until;
}

/* The wait is over. Spends the next key, or all of what is clearly part of a sequence. */
static void give_up(struct decoder *decoder, enum scan_result result, struct input *input)
{
    size_t used;
    if (is_cut_sequence(decoder, result) ||
        scan_at(decoder, decoder->spent, true, input, &used) != SCAN_WHOLE) {
        *input = (struct input){0};
        decoder->spent = pending(decoder);
        decoder->withheld = true;
        return;
    }
    decoder->spent += used;
    decoder->withheld = false;
    /* Someone is typing, then: the terminal is not going to answer. */
    decoder->replies_until = 0;
    if (result == SCAN_PARTIAL || input->key.code >= 0x80)
        consume(decoder, decoder->spent);
}

/* False when it needs more bytes, or more time. */
static bool step(struct decoder *decoder, uint64_t now, struct input *input)
{
    if (decoder->more.len) {
        sequence_more_text(&decoder->more);
        *input = decoder->more;
        input->kind = input->key.text[0] ? INPUT_KEY : INPUT_NOTHING;
        return true;
    }
    if (decoder->pasting)
        return next_paste(decoder, now, input);
    if (pending(decoder) == decoder->spent)
        return false;
    if (!decoder->withheld && decoder->spent &&
        decoder->bytes.data[decoder->at + decoder->spent] == ESC)
        consume(decoder, decoder->spent);

    size_t used;
    enum scan_result result = scan_at(decoder, 0, false, input, &used);
    if (result == SCAN_WHOLE) {
        take_whole(decoder, input, used);
        return true;
    }
    if (pending(decoder) > DECODER_SEQUENCE_MAX)
        drop_middle(decoder, SEQUENCE_HEAD, 1);
    uint64_t deadline = decoder->last + wait_for_rest(decoder, result);
    if (now < deadline) {
        decoder->deadline = deadline;
        return false;
    }
    give_up(decoder, result, input);
    return true;
}

bool decoder_next(struct decoder *decoder, uint64_t now, struct input *input)
{
    decoder->deadline = 0;
    while (step(decoder, now, input))
        if (input->kind != INPUT_NOTHING)
            return true;
    if (!pending(decoder) && !decoder->pasting && decoder->bytes.cap > KEPT_CAPACITY) {
        buf_free(&decoder->bytes);
        decoder->at = 0;
    }
    return false;
}
