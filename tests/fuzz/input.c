/* A terminal's bytes through the decoder, the wire form and every encoder. */
#include <stdlib.h>
#include <string.h>

#include "tui/term/decode.h"
#include "tui/term/handshake.h"
#include "vt/input/encode.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    PASTE_MAX = 300
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

static struct vt_modes read_modes(struct reader *in)
{
    unsigned flags = reader_u8(in), keys = reader_u8(in), mouse = reader_u8(in);
    return (struct vt_modes){
        .app_cursor = flags & 1,
        .app_keypad = flags & 2,
        .newline = flags & 4,
        .alt_scroll = flags & 8,
        .alt_screen = flags & 16,
        .bracketed_paste = flags & 32,
        .focus_events = flags & 64,
        .kitty_flags = keys & 31,
        .other_keys = (keys >> 5) % 3,
        .mouse = (mouse & 15) % 5,
        .mouse_format = mouse >> 4 & 3,
    };
}

static void check_paste(const struct vt_modes *modes, const char *text, size_t len)
{
    AUTO_BUF struct buf out = {0};
    vt_encode_paste(modes, text, len, &out);
    size_t bracket = modes->bracketed_paste ? strlen("\033[200~") : 0;
    require(!memchr(out.data + bracket, '\033', out.len - 2 * bracket));
    require(!memmem(out.data, out.len, "\302\233", 2));
}

static void check_key(const struct vt_modes *modes, const struct vt_key *key, struct buf *out)
{
    AUTO_BUF struct buf wire = {0};
    struct vt_key copy;
    vt_key_write(key, &wire);
    struct reader in = reader_of(wire.data, wire.len);
    vt_key_read(&in, &copy);
    require(!in.bad && !in.left && copy.code == key->code && strcmp(copy.text, key->text) == 0);
    require(vt_key_matches(key, &copy) == (key->action != VT_RELEASE));
    vt_encode_key(modes, &copy, out);
}

static void check_mouse(const struct vt_modes *modes, const struct vt_mouse *mouse, struct buf *out)
{
    AUTO_BUF struct buf wire = {0};
    struct vt_mouse copy;
    vt_mouse_write(mouse, &wire);
    struct reader in = reader_of(wire.data, wire.len);
    vt_mouse_read(&in, &copy);
    require(!in.bad && copy.x == mouse->x && copy.y == mouse->y && copy.button == mouse->button);
    vt_encode_mouse(modes, &copy, out);
}

static void drain(struct decoder *decoder, struct handshake *handshake, uint64_t now,
                  const struct vt_modes *modes, struct buf *out)
{
    for (struct input input; decoder_next(decoder, now, &input);) {
        require(input.kind != INPUT_PASTE || input.len <= PASTE_MAX);
        if (input.kind == INPUT_KEY)
            check_key(modes, &input.key, out);
        else if (input.kind == INPUT_MOUSE)
            check_mouse(modes, &input.mouse, out);
        else if (input.kind == INPUT_FOCUS)
            vt_encode_focus(modes, input.value, out);
        else if (input.kind == INPUT_PASTE && input.text)
            check_paste(modes, input.text, input.len);
        else
            handshake_take_reply(handshake, &input, out);
    }
    require(!decoder->deadline || decoder->deadline > now);
}

/* `pace` picks the size of each read and the time between them. */
static void decode(struct reader in, const struct vt_modes *modes, unsigned setup, unsigned pace,
                   struct buf *out)
{
    static const unsigned gaps[] = {0, DECODER_SHORT_WAIT, DECODER_LONG_WAIT, DECODER_PASTE_WAIT};
    struct charset charset = {.legacy = setup & 1, .high = {0xa0, 0x416, 0xe9}};
    struct decoder decoder = {.charset = &charset,
                              .paste_max = PASTE_MAX,
                              .kitty = setup & 2,
                              .replies_until = setup & 4 ? UINT64_MAX : 0};
    struct handshake handshake = {.caps = {.colors = 256, .xterm_like = true}};
    uint64_t now = 1;
    for (unsigned random = pace; in.left;) {
        random = random * 1103515245 + 12345;
        size_t len = pace ? zmin(in.left, 1 + (random >> 16) % pace) : in.left;
        decoder_add(&decoder, reader_bytes(&in, len), len, now);
        drain(&decoder, &handshake, now, modes, out);
        now += gaps[random >> 24 & setup >> 3 & 3];
        drain(&decoder, &handshake, now, modes, out);
    }
    /* Whatever came, time brings the keyboard back. */
    drain(&decoder, &handshake, now + DECODER_PASTE_WAIT, modes, out);
    require(!decoder.deadline && !decoder.pasting);
    decoder_free(&decoder);
}

/* The same bytes as a client's messages, and as a key's name. */
static void read_as_wire(struct reader in, const struct vt_modes *modes)
{
    AUTO_BUF struct buf out = {0};
    AUTO_FREE char *name = xstrndup((const char *)in.at, in.left);
    struct vt_key key;
    struct vt_mouse mouse;
    check_paste(modes, (const char *)in.at, in.left);
    if (vt_key_parse(name, &key))
        check_key(modes, &key, &out);
    vt_key_read(&in, &key);
    if (!in.bad)
        check_key(modes, &key, &out);
    vt_mouse_read(&in, &mouse);
    if (!in.bad)
        check_mouse(modes, &mouse, &out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUF struct buf cut = {0};
    AUTO_BUF struct buf whole = {0};
    struct reader in = reader_of(data, size);
    struct vt_modes modes = read_modes(&in);
    unsigned setup = reader_u8(&in), pace = reader_u8(&in);
    if (in.bad)
        return 0;
    read_as_wire(in, &modes);
    decode(in, &modes, setup, pace, &cut);
    /* Without delays, the cuts make no difference, short of the limit on a sequence's length. */
    if (!(setup >> 3 & 3) && size < DECODER_SEQUENCE_MAX) {
        decode(in, &modes, setup, 0, &whole);
        require(cut.len == whole.len && memcmp(buf_str(&cut), buf_str(&whole), cut.len) == 0);
    }
    return 0;
}
