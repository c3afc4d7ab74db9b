/* A dialog that chooses one of many lines: an ncurses menu under a field that narrows it. */
#pragma once

#include "tui/dialogs/dialog.h"
#include "tui/dialogs/field.h"

struct picker_line {
    char *text;
    uint64_t value;
    int score, order;
};

/* A kind of picker that has more to keep is allocated with this as its first member. */
struct picker {
    struct dialog dialog;
    const struct picker_type *type;
    struct field query;
    struct picker_line *lines; /* those that fit the query, best first */
    int count, most;           /* `most` is the largest count so far */
    uint64_t chosen;
    int top;
};

struct picker_type {
    const char *title, *footer, *placeholder;
    /* Calls picker_add. It is called again for each picture, unless `own_search`. */
    void (*fill)(struct picker *picker);
    /* It closes the dialog, or opens another. */
    void (*choose)(struct picker *picker, uint64_t value);
    void (*highlight)(struct picker *picker, uint64_t value); /* optional */
    void (*release)(struct picker *picker);                   /* optional */
    bool own_search;                                          /* `fill` applies the query itself */
};

void *picker_open(struct cockpit *cockpit, const struct picker_type *type, size_t size,
                  uint64_t chosen);
/* Takes over `text`. */
void picker_add(struct picker *picker, uint64_t value, char *text);
void picker_refill(struct picker *picker);
