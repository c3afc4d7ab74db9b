#include "vt/gate.h"

#include "vt/control.h"
#include "vt/cursor.h"
#include "vt/osc.h"
#include "vt/print.h"
#include "vt/query.h"
#include "vt/sgr.h"
#include "vt/state.h"
#include "vt/unicode.h"

enum {
    BEL = 0x07,
    CAN = 0x18,
    SUB = 0x1a,
    ESC = 0x1b,
    DEL = 0x7f
};

#define PASSTHROUGH "tmux;"

/* Each read_ function takes at least a byte or changes the state, and returns where it stopped. */

static void begin_escape(struct vt_gate *gate)
{
    gate->state = VT_GATE_ESCAPE;
    gate->spoiled = false;
    gate->csi.intermediate = 0;
}

static void begin_csi(struct vt_gate *gate)
{
    gate->state = VT_GATE_CSI_START;
    gate->csi.leader = 0;
    gate->csi.count = 1;
    gate->csi.colons = 0;
    gate->csi.params[0] = 0;
}

/* A control character acts even in the middle of a sequence. */
static void control(struct vt *vt, uint8_t byte)
{
    if (byte == ESC)
        begin_escape(&vt->gate);
    else if (byte == CAN || byte == SUB)
        vt->gate.state = VT_GATE_TEXT;
    else
        vt_control(vt, byte);
}

static void add_intermediate(struct vt_gate *gate, uint8_t byte)
{
    gate->spoiled |= gate->csi.intermediate != 0;
    gate->csi.intermediate = byte;
}

static const uint8_t *read_params(struct vt_gate *gate, const uint8_t *at, const uint8_t *end)
{
    struct vt_csi *csi = &gate->csi;
    int last = csi->count - 1;
    int value = csi->params[last];

    for (; at < end; at++) {
        unsigned digit = *at - '0';
        if (digit < 10) {
            value = imin(value * 10 + (int)digit, VT_PARAM_MAX);
            continue;
        }
        if (digit > ';' - '0')
            break;
        csi->params[last] = value;
        value = 0;
        if (last == VT_PARAMS_MAX - 1)
            gate->spoiled = true;
        else
            last++;
        if (*at == ':')
            csi->colons |= UINT64_C(1) << last;
    }
    csi->params[last] = value;
    csi->count = last + 1;
    return at;
}

static inline void end_csi(struct vt *vt, uint8_t final)
{
    const struct vt_csi *csi = &vt->gate.csi;
    if (final == 'm' && !csi->leader && !csi->intermediate)
        vt_sgr(vt, csi);
    else if (!csi->colons)
        vt_control_csi(vt, csi, final);
}

/*
 * Most sequences are whole, with short numbers and semicolons. Those numbers are converted with
 * no branch on their length, which cannot be predicted. For any other sequence it returns NULL.
 */
static inline const uint8_t *read_common_csi(struct vt *vt, const uint8_t *at, const uint8_t *end)
{
    struct vt_csi *csi = &vt->gate.csi;

    csi->leader = csi->intermediate = 0;
    csi->colons = 0;
    if (*at == '?')
        csi->leader = *at++;
    for (int count = 0; count < VT_PARAMS_MAX && end - at > 4;) {
        uint32_t word;
        memcpy(&word, at, 4);
        word = le32toh(word) ^ 0x30303030;
        uint64_t others = ((word + 0x76767676) | word) & 0x80808080;
        int bits = __builtin_ctzll(others | UINT64_C(1) << 39) & ~7;
        word = (uint32_t)((uint64_t)word << 32 >> bits);
        word = (word * 10 + (word >> 8)) & 0x00ff00ff;
        csi->params[count++] = (int)(word * (100 << 16 | 1) >> 16);
        at += bits / 8 + 1;
        if (at[-1] == ';')
            continue;
        if (at[-1] < '@' || at[-1] >= DEL)
            break;
        csi->count = count;
        end_csi(vt, at[-1]);
        return at;
    }
    return NULL;
}

static const uint8_t *read_csi(struct vt *vt, const uint8_t *at, const uint8_t *end)
{
    struct vt_gate *gate = &vt->gate;
    struct vt_csi *csi = &gate->csi;

    if (gate->state == VT_GATE_CSI_START && *at >= '<' && *at <= '?')
        csi->leader = *at++;
    if (csi->leader || *at >= ' ')
        gate->state = VT_GATE_CSI;
    if (!csi->intermediate)
        at = read_params(gate, at, end);
    if (at == end)
        return at;

    uint8_t byte = *at;
    if (byte >= '@' && byte < DEL) {
        gate->state = VT_GATE_TEXT;
        if (!gate->spoiled)
            end_csi(vt, byte);
    } else if (byte < ' ') {
        control(vt, byte);
    } else if (byte < '0') {
        add_intermediate(gate, byte);
    } else if (byte != DEL) {
        gate->spoiled = true;
    }
    return at + 1;
}

static const uint8_t *read_escape(struct vt *vt, const uint8_t *at)
{
    struct vt_gate *gate = &vt->gate;
    uint8_t byte = *at;
    bool bare = !gate->csi.intermediate;

    if (byte < ' ' || byte == DEL) {
        control(vt, byte);
    } else if (byte < '0') {
        add_intermediate(gate, byte);
    } else if (byte > DEL) {
        gate->state = VT_GATE_TEXT;
        return at;
    } else if (bare && byte == '[') {
        begin_csi(gate);
    } else if (bare && strchr("]PX^_", byte)) {
        gate->state = VT_GATE_STRING;
        gate->opener = byte;
        gate->string.len = 0;
    } else {
        gate->state = VT_GATE_TEXT;
        if (!gate->spoiled)
            vt_control_escape(vt, gate->csi.intermediate, byte);
    }
    return at + 1;
}

static bool string_starts(const struct vt_gate *gate, uint8_t opener, const char *prefix)
{
    size_t len = strlen(prefix);
    return gate->opener == opener && gate->string.len >= len &&
           memcmp(gate->string.data, prefix, len) == 0;
}

static bool is_passthrough(const struct vt_gate *gate)
{
    return string_starts(gate, 'P', PASSTHROUGH);
}

static void add_to_string(struct vt_gate *gate, const uint8_t *bytes, size_t len)
{
    if (gate->spoiled || (gate->opener != ']' && gate->opener != 'P'))
        return;
    /* What fits under the common limit goes in first, since the start decides the real one. */
    size_t first =
        gate->string.len < VT_STRING_MAX ? zmin(len, VT_STRING_MAX - gate->string.len) : 0;
    buf_add(&gate->string, bytes, first);
    if (first == len)
        return;
    bool clipboard =
        string_starts(gate, ']', "52;") || string_starts(gate, 'P', PASSTHROUGH "\033]52;");
    if (clipboard && gate->string.len + (len - first) <= VT_CLIPBOARD_STRING_MAX)
        buf_add(&gate->string, bytes + first, len - first);
    else
        gate->spoiled = true;
}

static void end_string(struct vt *vt, const char *terminator)
{
    struct vt_gate *gate = &vt->gate;
    gate->state = VT_GATE_TEXT;
    if (gate->spoiled)
        return;
    if (gate->opener == ']')
        vt_osc(vt, buf_str(&gate->string), terminator);
    else if (is_passthrough(gate))
        vt_osc_passthrough(vt, buf_str(&gate->string) + strlen(PASSTHROUGH));
    else if (gate->opener == 'P')
        vt_query_dcs(vt, buf_str(&gate->string));
}

static const uint8_t *read_string(struct vt *vt, const uint8_t *at, const uint8_t *end)
{
    struct vt_gate *gate = &vt->gate;
    const uint8_t *start = at;

    while (at < end && *at >= ' ')
        at += imax(1, (int)vt_ascii_span(at, zmin(end - at, VT_STRING_MAX)));
    add_to_string(gate, start, at - start);
    if (at == end)
        return at;
    if (*at == ESC)
        gate->state = VT_GATE_STRING_ESCAPE;
    else if (*at == CAN || *at == SUB)
        gate->state = VT_GATE_TEXT;
    else if (*at == BEL && gate->opener == ']')
        end_string(vt, "\a");
    return at + 1;
}

static const uint8_t *read_string_escape(struct vt *vt, const uint8_t *at)
{
    struct vt_gate *gate = &vt->gate;
    if (*at == '\\') {
        end_string(vt, "\033\\");
        return at + 1;
    }
    if (*at == ESC && is_passthrough(gate)) {
        add_to_string(gate, at, 1);
        gate->state = VT_GATE_STRING;
        return at + 1;
    }
    begin_escape(gate);
    return at;
}

/* The rest of a code point that the last write cut short. */
static const uint8_t *read_utf8(struct vt *vt, const uint8_t *at)
{
    struct vt_gate *gate = &vt->gate;
    uint32_t code;

    gate->utf8[gate->utf8_len++] = *at;
    int size = vt_utf8_decode(gate->utf8, gate->utf8_len, &code);
    if (size == 0)
        return at + 1;
    gate->state = VT_GATE_TEXT;
    gate->utf8_len = 0;
    vt_print(vt, size > 0 ? code : VT_REPLACEMENT);
    return size > 0 ? at + 1 : at;
}

static const uint8_t *read_code_point(struct vt *vt, const uint8_t *at, const uint8_t *end)
{
    uint32_t code;
    int size = vt_utf8_decode(at, end - at, &code);
    if (size == 0) {
        vt->gate.state = VT_GATE_UTF8;
        vt->gate.utf8_len = end - at;
        memcpy(vt->gate.utf8, at, end - at);
        return end;
    }
    vt_print(vt, size > 0 ? code : VT_REPLACEMENT);
    return size > 0 ? at + size : at - size;
}

static const uint8_t *read_text(struct vt *vt, const uint8_t *at, const uint8_t *end)
{
    while (at < end) {
        uint8_t byte = *at;
        const uint8_t *next;
        if (vt_is_printable_ascii(byte)) {
            at = vt_print_ascii(vt, at, end);
        } else if (byte == ESC) {
            next = end - at > 2 && at[1] == '[' ? read_common_csi(vt, at + 2, end) : NULL;
            if (!next) {
                begin_escape(&vt->gate);
                return at + 1;
            }
            at = next;
        } else if (byte == '\r') {
            vt_cursor_return(vt);
            at++;
        } else if (byte <= DEL) {
            vt_control(vt, *at++);
        } else {
            next = vt_print_run(vt, at, end);
            at = next > at ? next : read_code_point(vt, at, end);
        }
    }
    return at;
}

void vt_gate_write(struct vt *vt, const uint8_t *bytes, size_t len)
{
    for (const uint8_t *at = bytes, *end = bytes + len; at < end;) {
        switch (vt->gate.state) {
        case VT_GATE_TEXT:
            at = read_text(vt, at, end);
            break;
        case VT_GATE_UTF8:
            at = read_utf8(vt, at);
            break;
        case VT_GATE_ESCAPE:
            at = read_escape(vt, at);
            break;
        case VT_GATE_STRING:
            at = read_string(vt, at, end);
            break;
        case VT_GATE_STRING_ESCAPE:
            at = read_string_escape(vt, at);
            break;
        default:
            at = read_csi(vt, at, end);
        }
    }
}
