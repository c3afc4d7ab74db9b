#include "tui/term/scan.h"

#include <string.h>
#include <utf8proc.h>

#include "tui/term/sequence.h"
#include "vt/input/keys.h"

enum {
    ESC = 0x1b,
    BEL = 7,
    HEADER_MAX = 8
};

/* The helpers give a size, or one of these. */
enum {
    DOUBTFUL = -1,
    PARTIAL = -2,
    NO_SEQUENCE = 0
};

static bool between(char byte, char low, char high)
{
    return byte >= low && byte <= high;
}

static ssize_t give(struct vt_key key, ssize_t size, struct input *input)
{
    *input = (struct input){.kind = INPUT_KEY, .key = key};
    return size;
}

static struct vt_key ascii_key(uint8_t byte, unsigned mods)
{
    if (byte >= ' ' || byte == VT_KEY_TAB || byte == VT_KEY_ENTER || byte == VT_KEY_ESCAPE)
        return vt_key_of(byte, mods);
    return vt_key_of(byte == 0 ? ' ' : byte + (byte <= 26 ? 0x60 : 0x40), mods | VT_CTRL);
}

static bool is_cut_character(const uint8_t *bytes, size_t len)
{
    size_t whole = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || len >= whole)
        return false;
    for (size_t i = 1; i < len; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return false;
    return true;
}

static ssize_t scan_character(const struct scan *scan, size_t at, unsigned mods,
                              struct input *input)
{
    const uint8_t *bytes = (const uint8_t *)scan->bytes + at;
    size_t len = scan->len - at;
    if (bytes[0] < 0x80)
        return give(ascii_key(bytes[0], mods), 1, input);

    int32_t code = 0;
    ssize_t size = 1;
    if (scan->charset->legacy)
        code = (int32_t)charset_code(scan->charset, bytes[0]);
    else if (is_cut_character(bytes, len) && !scan->no_more)
        return DOUBTFUL;
    else
        size = utf8proc_iterate(bytes, (ssize_t)zmin(len, 4), &code);
    if (size <= 0 || code < 0xa0)
        return give(vt_key_of(VT_KEY_BYTE + bytes[0], mods), 1, input);
    if (vt_key_is_text(code))
        return give(vt_key_of(code, mods), size, input);
    /* A private-use character has the number of a function key, so it is bare text. */
    struct vt_key text = {0};
    utf8proc_encode_char(code, (uint8_t *)text.text);
    return mods ? NO_SEQUENCE : give(text, size, input);
}

/* ESC [ M and three bytes. */
static ssize_t scan_old_mouse(const char *bytes, size_t len, struct input *input)
{
    const uint8_t *values = (const uint8_t *)bytes + 3;
    if (len < 6)
        return PARTIAL;
    sequence_mouse(values[0] - 32u, imax(values[1] - 32, 0), imax(values[2] - 32, 0), input);
    return 6;
}

/* ESC [ [ A to E are F1 to F5 on the Linux console. */
static ssize_t scan_console_key(const char *bytes, size_t len, struct input *input)
{
    if (len < 4)
        return DOUBTFUL;
    return between(bytes[3], 'A', 'E') ? give(vt_key_of(VT_KEY_F1 + bytes[3] - 'A', 0), 4, input)
                                       : NO_SEQUENCE;
}

static ssize_t scan_csi(const char *bytes, size_t len, struct input *input)
{
    if (len == 2)
        return DOUBTFUL;
    if (bytes[2] == 'M')
        return scan_old_mouse(bytes, len, input);
    if (bytes[2] == '[')
        return scan_console_key(bytes, len, input);
    if (bytes[2] < '0')
        return NO_SEQUENCE;

    size_t at = 2;
    while (at < len && between(bytes[at], '0', '9'))
        at++;
    /* rxvt ends a key with '$', which is otherwise no final byte. */
    bool rxvt = at < len && bytes[at] == '$';
    while (!rxvt && at < len && between(bytes[at], ' ', '?'))
        at++;
    if (at == len)
        return PARTIAL;
    if (!rxvt && !between(bytes[at], '@', '~'))
        return at > 2 ? (ssize_t)at : NO_SEQUENCE;
    sequence_csi(bytes + 2, at - 1, input);
    return input->kind == INPUT_NOTHING && at == 2 ? NO_SEQUENCE : (ssize_t)at + 1;
}

static ssize_t scan_ss3(const char *bytes, size_t len, struct input *input)
{
    size_t at = 2;
    while (at < len && at < HEADER_MAX && (between(bytes[at], '0', '9') || bytes[at] == ';'))
        at++;
    if (at == len)
        return DOUBTFUL;
    sequence_ss3(bytes + 2, at - 1, input);
    return input->kind == INPUT_NOTHING ? NO_SEQUENCE : (ssize_t)at + 1;
}

/*
 * The introducers are also Alt+], Alt+P and Alt+_, so a string has to start as replies do: digits,
 * and then one byte from each of these sets.
 */
static ssize_t scan_string_header(const char *bytes, size_t len)
{
    static const char *const osc[] = {";", NULL}, *const dcs[] = {">!$+=", "|~rus", NULL},
                             *const apc[] = {"G", NULL};
    const char *const *sets = bytes[1] == ']' ? osc : bytes[1] == 'P' ? dcs : apc;
    size_t at = 2;
    while (sets != apc && at < len && at < HEADER_MAX && between(bytes[at], '0', '9'))
        at++;
    if (sets == osc && at == 2 && at < len)
        return NO_SEQUENCE;
    for (; *sets; sets++, at++) {
        if (at == len)
            return DOUBTFUL;
        if (!bytes[at] || !strchr(*sets, bytes[at]))
            return NO_SEQUENCE;
    }
    return (ssize_t)at;
}

static ssize_t scan_string(const char *bytes, size_t len, struct input *input)
{
    ssize_t header = scan_string_header(bytes, len);
    if (header <= 0)
        return header;
    size_t at = header;
    while (at < len && (uint8_t)bytes[at] >= ' ' && bytes[at] != 0x7f)
        at++;
    if (at == len || (bytes[at] == ESC && at + 1 == len))
        return PARTIAL;
    size_t terminator = bytes[at] == BEL ? 1 : bytes[at] == ESC && bytes[at + 1] == '\\' ? 2 : 0;
    /* Any other control ends a broken string, and is a key. */
    if (terminator)
        sequence_string(bytes[1], bytes + 2, at - 2, input);
    return (ssize_t)(at + terminator);
}

static ssize_t scan_sequence(const char *bytes, size_t len, struct input *input)
{
    switch (len > 1 ? bytes[1] : 0) {
    case '[':
        return scan_csi(bytes, len, input);
    case 'O':
        return scan_ss3(bytes, len, input);
    case ']':
    case 'P':
    case '_':
        return scan_string(bytes, len, input);
    default:
        return len > 1 ? NO_SEQUENCE : DOUBTFUL;
    }
}

/* rxvt puts an ESC before a function key for Alt. Before anything else, it is the Escape key. */
static ssize_t scan_double_escape(const char *bytes, size_t len, struct input *input)
{
    ssize_t size = scan_sequence(bytes + 1, len - 1, input);
    if (size < 0)
        return size;
    if (size == NO_SEQUENCE || input->kind != INPUT_KEY || !vt_key_form(input->key.code))
        return NO_SEQUENCE;
    input->key.mods |= VT_ALT;
    return size + 1;
}

static ssize_t scan_escape(const struct scan *scan, struct input *input)
{
    bool doubled = scan->len > 1 && scan->bytes[1] == ESC;
    ssize_t size = (doubled ? scan_double_escape : scan_sequence)(scan->bytes, scan->len, input);
    if (size != NO_SEQUENCE && !(size == DOUBTFUL && scan->no_more))
        return size;
    size = scan->len > 1 && !doubled ? scan_character(scan, 1, VT_ALT, input) : NO_SEQUENCE;
    if (size == NO_SEQUENCE)
        return give(vt_key_of(VT_KEY_ESCAPE, 0), 1, input);
    return size < 0 ? size : size + 1;
}

enum scan_result scan_input(const struct scan *scan, struct input *input, size_t *used)
{
    *input = (struct input){0};
    ssize_t size =
        scan->bytes[0] == ESC ? scan_escape(scan, input) : scan_character(scan, 0, 0, input);
    *used = size > 0 ? size : 0;
    return size > 0 ? SCAN_WHOLE : size == DOUBTFUL ? SCAN_DOUBTFUL : SCAN_PARTIAL;
}
