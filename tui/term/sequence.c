#include "tui/term/sequence.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "vt/input/keys.h"
#include "vt/style.h"

enum {
    FIELDS = 3,
    PARTS = 3,
    NUMBER_MAX = 1 << 24,
    PASTE_START = 200,
    OTHER_KEY = 27
};

struct csi {
    char leader, intermediate, final;
    int count;                      /* of fields */
    uint32_t number[FIELDS][PARTS]; /* by semicolon, then by colon; 0 when left out */
    const char *third, *end;        /* the third field, as text */
};

static const char *read_number(const char *at, const char *end, uint32_t *number)
{
    for (*number = 0; at < end && *at >= '0' && *at <= '9'; at++)
        *number = zmin(*number * 10 + (*at - '0'), NUMBER_MAX);
    return at;
}

static bool parse_csi(const char *at, size_t len, struct csi *csi)
{
    const char *end = at + len - 1;
    *csi = (struct csi){.final = *end};
    if (at < end && *at >= '<' && *at <= '?')
        csi->leader = *at++;
    if (at < end && end[-1] < '0')
        csi->intermediate = *--end;
    csi->third = csi->end = end;
    csi->count = at < end;
    for (int field = 0, part = 0; at < end; at++) {
        uint32_t number;
        at = read_number(at, end, &number);
        if (field < FIELDS && part < PARTS)
            csi->number[field][part] = number;
        if (at == end)
            break;
        if (*at != ':' && *at != ';')
            return false;
        part = *at == ':' ? part + 1 : 0;
        if (*at == ';' && (field = csi->count++) == 2)
            csi->third = at + 1;
    }
    return true;
}

void sequence_mouse(uint32_t code, uint32_t x, uint32_t y, struct input *input)
{
    struct vt_mouse mouse = {
        .x = imax((int)x, 1) - 1,
        .y = imax((int)y, 1) - 1,
        .button = code & 0xc3,
        .mods = code >> 2 & 7,
        .action = code & 32 ? VT_REPEAT : VT_PRESS,
    };
    if (mouse.button == VT_BUTTON_NONE && mouse.action == VT_PRESS)
        mouse.action = VT_RELEASE;
    if (code <= 0xff && vt_mouse_valid(&mouse))
        *input = (struct input){.kind = INPUT_MOUSE, .mouse = mouse};
}

void sequence_more_text(struct input *input)
{
    const char *at = input->text, *end = at + input->len;
    size_t len = 0;
    memset(input->key.text, 0, sizeof input->key.text);
    while (at < end && len + 4 < sizeof input->key.text) {
        uint32_t code;
        at = read_number(at, end, &code);
        at += at < end;
        if (utf8proc_codepoint_valid((int32_t)code) && (code >= 0xa0 || vt_key_is_text(code)))
            len += utf8proc_encode_char((int32_t)code, (uint8_t *)input->key.text + len);
    }
    input->text = at;
    input->len = end - at;
}

static unsigned mods_of(const struct csi *csi)
{
    return csi->number[1][0] ? (csi->number[1][0] - 1) & 0xff : 0;
}

static void give_key(struct vt_key key, const struct csi *csi, struct input *input)
{
    uint32_t event = csi->number[1][1];
    key.action = event ? imin((int)event - 1, VT_RELEASE + 1) : VT_PRESS;
    if (key.action == VT_RELEASE)
        memset(key.text, 0, sizeof key.text);
    input->key = key;
    if (vt_key_valid(&key))
        input->kind = INPUT_KEY;
}

/* xterm gives the character after Shift, and so does CSI u outside the kitty protocol. */
static struct vt_key shifted_key(uint32_t symbol, unsigned mods)
{
    if (symbol == '\b')
        symbol = VT_KEY_BACKSPACE;
    struct vt_key key = vt_key_of(symbol, mods & ~VT_SHIFT);
    if (mods & VT_SHIFT && vt_key_is_text(symbol)) {
        if ((uint32_t)utf8proc_toupper((int32_t)symbol) != symbol)
            return vt_key_of(symbol, mods);
        key.shifted = symbol;
    }
    /* A capital without Shift is Caps Lock's. */
    key.mods = mods & VT_CTRL ? mods : key.mods | mods;
    return key;
}

static void kitty_key(const struct csi *csi, struct input *input)
{
    const uint32_t *codes = csi->number[0];
    unsigned mods = mods_of(csi);
    struct vt_key key = shifted_key(codes[0], mods);
    if (codes[1] && mods & VT_SHIFT)
        key = (struct vt_key){.code = codes[0], .shifted = codes[1], .mods = mods};
    else if (mods & VT_SHIFT && strchr("`1234567890-=[]\\;',./", imin((int)codes[0], 0x7f)))
        key = vt_key_of(codes[0], mods);
    key.base = codes[2];

    input->key = key;
    input->text = csi->third;
    input->len = csi->end - csi->third;
    if (input->len) {
        sequence_more_text(input);
        key = input->key;
        int32_t first;
        utf8proc_iterate((const uint8_t *)key.text, -1, &first);
        /* Option on a Mac types another character, and is then no modifier. */
        if (first && (uint32_t)utf8proc_tolower(first) != key.code &&
            (uint32_t)first != key.shifted && !(mods & VT_CTRL))
            key.mods &= ~VT_ALT;
    }
    give_key(key, csi, input);
}

/* rxvt marks modifiers with the final byte. */
static void function_key(const struct csi *csi, struct input *input)
{
    unsigned mods = mods_of(csi);
    uint32_t number = csi->number[0][0];
    char final = csi->final;
    if (final == '$' || final == '^' || final == '@') {
        mods = (final != '^' ? VT_SHIFT : 0) | (final != '$' ? VT_CTRL : 0);
        final = '~';
    }
    uint32_t code = vt_key_from_form(final == '~' || number ? number : 1, final);
    if (final == '~' && number == VT_KEY_KP_BEGIN)
        code = number;
    if (final == 'Z' && number <= 1) {
        code = VT_KEY_TAB;
        mods |= VT_SHIFT;
    }
    give_key(vt_key_of(code, mods), csi, input);
}

static void reply(enum input_kind kind, uint32_t which, uint32_t value, struct input *input)
{
    *input = (struct input){.kind = kind, .which = which, .value = value};
}

static void private_csi(const struct csi *csi, struct input *input)
{
    uint32_t first = csi->number[0][0], second = csi->number[1][0];
    if (csi->leader == '<') {
        if (csi->count == 3 && (csi->final == 'M' || csi->final == 'm'))
            sequence_mouse(first, second, csi->number[2][0], input);
        if (csi->final == 'm')
            input->mouse.action = VT_RELEASE;
    } else if (csi->leader == '?' && csi->final == 'c') {
        reply(INPUT_ATTRIBUTES, 0, 0, input);
    } else if (csi->leader == '?' && csi->final == 'u') {
        reply(INPUT_KITTY_FLAGS, 0, first, input);
    } else if (csi->leader == '?' && csi->final == 'y') {
        reply(INPUT_MODE, first, second, input);
    } else if (csi->leader == '?' && csi->final == 'n' && first == 997) {
        reply(INPUT_SCHEME, 0, 0, input);
    } else if (csi->count) {
        reply(INPUT_OTHER_REPLY, 0, 0, input);
    }
}

/* A cursor report from the first eight columns of the first row is also F3 with modifiers. */
static bool is_report(const struct csi *csi)
{
    if (csi->final == 'R')
        return csi->count == 2 &&
               (csi->number[0][0] != 1 || csi->number[1][0] < 2 || csi->number[1][0] > 8);
    return csi->count && strchr("ntxy", csi->final);
}

void sequence_csi(const char *body, size_t len, struct input *input)
{
    struct csi csi;
    if (!parse_csi(body, len, &csi))
        return;
    uint32_t first = csi.number[0][0], second = csi.number[1][0], third = csi.number[2][0];
    if (csi.leader)
        private_csi(&csi, input);
    else if (csi.final == 't' && first == 6)
        reply(INPUT_CELL_SIZE, third, second, input);
    else if (is_report(&csi))
        reply(INPUT_OTHER_REPLY, 0, 0, input);
    else if (csi.intermediate)
        return;
    else if (csi.final == 'u')
        kitty_key(&csi, input);
    else if (csi.final == '~' && first == OTHER_KEY)
        give_key(shifted_key(third, mods_of(&csi)), &csi, input);
    else if (csi.final == '~' && first == PASTE_START)
        input->kind = INPUT_PASTE;
    else if (csi.final == 'M' && csi.count == 3)
        sequence_mouse(first - 32, second, third, input);
    else if (!csi.count && (csi.final == 'I' || csi.final == 'O'))
        reply(INPUT_FOCUS, 0, csi.final == 'I', input);
    else if (!csi.count && csi.final >= 'a' && csi.final <= 'd')
        give_key(vt_key_of(vt_key_from_form(1, (char)toupper(csi.final)), VT_SHIFT), &csi, input);
    else
        function_key(&csi, input);
}

void sequence_ss3(const char *body, size_t len, struct input *input)
{
    struct csi csi;
    if (!parse_csi(body, len, &csi))
        return;
    /* Older terminals send the modifiers alone. */
    if (csi.count == 1)
        csi.number[1][0] = csi.number[0][0];
    unsigned mods = mods_of(&csi);
    uint32_t code = vt_keypad_from_final(csi.final);
    if (csi.final >= 'a' && csi.final <= 'd') {
        code = vt_key_from_form(1, (char)toupper(csi.final));
        mods = VT_CTRL;
    } else if (!code && csi.final != '~' && csi.final != 'G') {
        code = vt_key_from_form(1, csi.final);
    }
    give_key(vt_key_of(code, mods), &csi, input);
}

/* "rgb:R/G/B", with one to four digits for each. Some terminals add an alpha. */
static uint32_t parse_color(const char *text)
{
    if (strncmp(text, "rgb:", 4) != 0 && strncmp(text, "rgba:", 5) != 0)
        return VT_DEFAULT;
    const char *at = strchr(text, ':');
    uint32_t rgb = 0;
    for (int i = 0; i < 3; i++) {
        size_t digits = *at == (i ? '/' : ':') ? strspn(++at, "0123456789abcdefABCDEF") : 0;
        if (digits < 1 || digits > 4)
            return VT_DEFAULT;
        unsigned long full = (1ul << 4 * digits) - 1;
        rgb = rgb << 8 | (uint8_t)((strtoul(at, NULL, 16) * 255 + full / 2) / full);
        at += digits;
    }
    return VT_RGB(rgb);
}

static void osc_color(const char *at, const char *end, struct input *input)
{
    uint32_t command, index = 0;
    at = read_number(at, end, &command);
    if (command == 4 && at < end)
        at = read_number(at + 1, end, &index);
    if (at == end)
        return;
    char text[32];
    snprintf(text, sizeof text, "%.*s", (int)(end - at - 1), at + 1);
    uint32_t color = parse_color(text);
    if (color && command == 4)
        reply(INPUT_PALETTE, index, color, input);
    else if (color && command >= 10 && command <= 12)
        reply(INPUT_COLOR, command, color, input);
}

void sequence_string(char introducer, const char *body, size_t len, struct input *input)
{
    reply(INPUT_OTHER_REPLY, 0, 0, input);
    if (introducer == ']')
        osc_color(body, body + len, input);
    else if (introducer == 'P' && len >= 2 && memcmp(body, ">|", 2) == 0)
        *input = (struct input){.kind = INPUT_NAME, .text = body + 2, .len = len - 2};
}
