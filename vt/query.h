/* Answers to a program's questions. They hold our own words and numbers, never a pane's text. */
#pragma once

#include "vt/gate.h"
#include "vt/mem.h"

enum {
    VT_REPLIES_MAX = 64 << 10, /* bytes for one write; further questions go unanswered */
};

void vt_reply(struct vt *vt, const char *format, ...) PRINTF(2, 3);

/* `name` is made by VT_CSI. Anything that is not a known question is ignored. */
void vt_query_csi(struct vt *vt, const struct vt_csi *csi, int name);
void vt_query_dcs(struct vt *vt, const char *text);
void vt_query_palette(struct vt *vt, int index, const char *terminator);
/* OSC 10, 11 or 12. */
void vt_query_color(struct vt *vt, int command, const char *terminator);

/* Numbered as in the report. */
enum vt_scheme {
    VT_SCHEME_UNKNOWN,
    VT_SCHEME_DARK,
    VT_SCHEME_LIGHT
};
enum vt_scheme vt_query_scheme(const struct vt *vt);
void vt_query_report_scheme(struct vt *vt);
