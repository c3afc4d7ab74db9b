/* One line of editable text, by graphemes, with readline's keys. */
#pragma once

#include "tui/views/draw.h"
#include "vt/input/event.h"

enum {
    FIELD_MAX = 4096
};

/* All zeros is empty. The text is always clean. */
struct field {
    struct buf text;
    size_t cursor; /* in bytes */
};

void field_free(struct field *field);
const char *field_text(struct field *field);
void field_set(struct field *field, const char *text);
/* Line breaks become spaces. False, with nothing inserted, past FIELD_MAX. */
bool field_insert(struct field *field, const char *text, size_t len);
/* Whether the key was one for editing. */
bool field_key(struct field *field, const struct vt_key *key);
/* Fills the pen's row, scrolled so that the cursor shows, and returns the cursor's column. */
int field_draw(struct field *field, struct pen pen, const char *placeholder);
