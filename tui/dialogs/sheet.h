/* One page of a form: rows of cells, each a text field or a choice. */
#pragma once

#include "backend/base/strv.h"
#include "tui/dialogs/field.h"

enum {
    SHEET_COLUMNS = 3,
    SHEET_ROWS_MAX = 65,
    SHEET_LABEL_COLS = 10
};

struct cell_type {
    const char *label, *key, *placeholder, *note;
    const char *choices[7];
    int cols; /* 0 takes what is left */
    bool is_folder;
};

struct cell {
    const struct cell_type *type;
    struct field field;
    struct strv choices;
    size_t chosen;
    struct strv
        completions; /* of a folder: the names that its text could go on to, each with "/" */
    bool completes;  /* the user has asked for that, and it waits for the names */
    bool touched;    /* one that was left alone follows the configuration */
};

/* Either fixed rows of one labelled cell, or a list whose last row is always blank. */
struct sheet {
    const struct cell_type *types; /* ends with one that has no key */
    bool is_list;
    int columns, count, current, top; /* the last three count cells, cells and rows */
    struct cell *cells;
    bool changed;
};

/* The first cell of each row. */
#define each_cell(name, sheet)                                                            \
    for (struct cell * (name) = (sheet)->cells; (name) < (sheet)->cells + (sheet)->count; \
         (name) += (sheet)->columns)

void sheet_init(struct sheet *sheet, const struct cell_type *types, bool is_list);
void sheet_free(struct sheet *sheet);
int sheet_rows(const struct sheet *sheet);
/* Of a list: the cells of its last, blank row, after which it grows another. NULL when it is full.
 */
struct cell *sheet_append(struct sheet *sheet);
struct cell *sheet_find(struct sheet *sheet, const char *key);

const char *cell_value(struct cell *cell);
/* A choice that it lacks is added. */
void cell_set(struct cell *cell, const char *value);

/* Adds to the current cell as much as all its completions have in common, if there is any. */
bool sheet_complete(struct sheet *sheet);

/* True when a value may have changed, or completions are wanted. */
bool sheet_key(struct sheet *sheet, const struct vt_key *key);
bool sheet_paste(struct sheet *sheet, const char *text, size_t len);
bool sheet_click(struct sheet *sheet, int x, int y, int cols);
/* Gives the place of the cursor in the pen's window, if a text field has it. */
struct vt_cursor sheet_draw(struct sheet *sheet, struct pen pen, int rows);
