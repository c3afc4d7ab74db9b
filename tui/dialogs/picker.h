/* A dialog that chooses one of many lines: an ncurses menu under a field that narrows it. */
#pragma once

#include "tui/dialogs/dialog.h"

struct picker_lines {
    struct strv texts;
    struct buf values; /* a uint32_t for each */
};

struct picker_type {
    const char *title, *footer;
    /* Called again for each picture, so the lines can follow the roster. */
    void (*fill)(const struct cockpit *cockpit, struct picker_lines *lines);
    /* The picker has closed by then. */
    void (*choose)(struct cockpit *cockpit, uint32_t value);
};

/* Takes over `text`. */
void picker_add(struct picker_lines *lines, uint32_t value, char *text);
void picker_open(struct cockpit *cockpit, const struct picker_type *type, uint32_t chosen);
