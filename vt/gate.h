/* Cuts a pane's output into text, controls, sequences and strings, however it arrives. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "vt/buf.h"
#include "vt/term.h"

enum {
    VT_PARAMS_MAX = 64,
    VT_PARAM_MAX = 65535,
    VT_STRING_MAX = 8 << 10,
    VT_CLIPBOARD_STRING_MAX = VT_CLIPBOARD_MAX / 3 * 4 + 64,
};

/* A control sequence. A parameter that was left out is 0. */
struct vt_csi {
    uint8_t leader, intermediate; /* 0 when there is none */
    int count;                    /* at least 1 */
    uint64_t colons;              /* bit n: parameter n follows a colon */
    int params[VT_PARAMS_MAX + 1];
};

static inline int vt_param(const struct vt_csi *csi, int index, int otherwise)
{
    return index < csi->count && csi->params[index] ? csi->params[index] : otherwise;
}

/* Checkpoints hold these numbers. */
enum vt_gate_state {
    VT_GATE_TEXT,
    VT_GATE_UTF8,
    VT_GATE_ESCAPE,
    VT_GATE_CSI_START,
    VT_GATE_CSI,
    VT_GATE_STRING,
    VT_GATE_STRING_ESCAPE,
};

struct vt_gate {
    uint8_t state;
    bool spoiled; /* malformed or too long: it is read to its end and dropped */
    uint8_t utf8[4], utf8_len;
    struct vt_csi csi; /* an escape sequence keeps its intermediate here too */
    uint8_t opener;    /* the byte after ESC that began the string */
    struct buf string;
};

void vt_gate_write(struct vt *vt, const uint8_t *bytes, size_t len);
