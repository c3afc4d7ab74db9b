#include "tui/dialogs/sheet.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "tui/cockpit/keys.h"

static void add_cell(struct sheet *sheet, const struct cell_type *type)
{
    struct cell *cell = &sheet->cells[sheet->count++];
    *cell = (struct cell){.type = type};
    strv_extend(&cell->choices, type->choices);
}

static void add_cells(struct sheet *sheet)
{
    for (const struct cell_type *type = sheet->types; type->key; type++)
        add_cell(sheet, type);
}

void sheet_init(struct sheet *sheet, const struct cell_type *types, bool is_list)
{
    *sheet = (struct sheet){.types = types, .is_list = is_list};
    sheet->cells = xcalloc((size_t)SHEET_ROWS_MAX * SHEET_COLUMNS, sizeof *sheet->cells);
    add_cells(sheet);
    sheet->columns = is_list ? sheet->count : 1;
}

static void free_cells(struct cell *cells, int count)
{
    for (int i = 0; i < count; i++) {
        field_free(&cells[i].field);
        strv_free(&cells[i].choices);
        strv_free(&cells[i].completions);
    }
}

void sheet_free(struct sheet *sheet)
{
    free_cells(sheet->cells, sheet->count);
    free(sheet->cells);
    *sheet = (struct sheet){0};
}

int sheet_rows(const struct sheet *sheet)
{
    return sheet->count / sheet->columns;
}

struct cell *sheet_append(struct sheet *sheet)
{
    if (sheet_rows(sheet) == SHEET_ROWS_MAX)
        return NULL;
    add_cells(sheet);
    return &sheet->cells[sheet->count - 2 * sheet->columns];
}

struct cell *sheet_find(struct sheet *sheet, const char *key)
{
    struct cell *cell = sheet->cells;
    while (strcmp(cell->type->key, key) != 0)
        cell++;
    return cell;
}

const char *cell_value(struct cell *cell)
{
    return cell->choices.len ? cell->choices.items[cell->chosen] : field_text(&cell->field);
}

void cell_set(struct cell *cell, const char *value)
{
    if (cell->choices.len == 0) {
        field_set(&cell->field, value);
        return;
    }
    if (!strv_has(&cell->choices, value))
        strv_add(&cell->choices, value);
    for (cell->chosen = 0; strcmp(cell_value(cell), value) != 0;)
        cell->chosen++;
}

static bool note_change(struct sheet *sheet)
{
    sheet->cells[sheet->current].touched = sheet->changed = true;
    if (sheet->is_list && sheet->cells[sheet->count - sheet->columns].field.text.len > 0)
        sheet_append(sheet);
    return true;
}

bool sheet_complete(struct sheet *sheet)
{
    struct cell *cell = &sheet->cells[sheet->current];
    char **names = cell->completions.items;
    size_t typed = strlen(path_base(cell_value(cell)));
    size_t common = cell->completions.len ? strlen(names[0]) : 0;
    cell->completes = false;
    for (size_t i = 1; i < cell->completions.len; i++)
        while (strncmp(names[0], names[i], common) != 0)
            common--;
    size_t more = common > typed ? common - typed : 0;
    more -= more ? text_partial_tail(names[0] + typed, more) : 0;
    return more > 0 && field_insert(&cell->field, names[0] + typed, more) && note_change(sheet);
}

static bool remove_row(struct sheet *sheet)
{
    int first = sheet->current - sheet->current % sheet->columns;
    if (!sheet->is_list || first + sheet->columns == sheet->count)
        return false;
    free_cells(&sheet->cells[first], sheet->columns);
    sheet->count -= sheet->columns;
    memmove(&sheet->cells[first], &sheet->cells[first + sheet->columns],
            (sheet->count - first) * sizeof *sheet->cells);
    sheet->changed = true;
    return true;
}

static bool step_choice(struct sheet *sheet, int step)
{
    struct cell *cell = &sheet->cells[sheet->current];
    if (cell->choices.len == 0 || step == 0)
        return false;
    cell->chosen = (cell->chosen + cell->choices.len + step) % cell->choices.len;
    return note_change(sheet);
}

/* A letter goes to the next choice that starts with it. */
static int steps_to_letter(const struct cell *cell, uint32_t letter)
{
    for (size_t step = 1; letter && step <= cell->choices.len; step++)
        if ((uint8_t)*cell->choices.items[(cell->chosen + step) % cell->choices.len] == letter)
            return (int)step;
    return 0;
}

bool sheet_key(struct sheet *sheet, const struct vt_key *key)
{
    struct cell *cell = &sheet->cells[sheet->current];
    AUTO_FREE char *before = xstrdup(cell_value(cell));
    int step = key_is(key, "Tab") - key_is(key, "S-Tab") +
               sheet->columns * (key_is(key, "Down C-n") - key_is(key, "Up C-p"));
    cell->completes = false;
    if (step) {
        sheet->current = (sheet->current + sheet->count + step) % sheet->count;
        return false;
    }
    if (key_is(key, "C-x"))
        return remove_row(sheet);
    if (cell->choices.len > 0)
        return step_choice(sheet, key_is(key, "Right Space") - key_is(key, "Left") +
                                      steps_to_letter(cell, vt_key_char(key)));
    if (cell->type->is_folder && key_is(key, "Right") && cell->field.cursor == cell->field.text.len)
        return cell->completes = true;
    field_key(&cell->field, key);
    return strcmp(before, cell_value(cell)) != 0 && note_change(sheet);
}

bool sheet_paste(struct sheet *sheet, const char *text, size_t len)
{
    struct cell *cell = &sheet->cells[sheet->current];
    return cell->choices.len == 0 && field_insert(&cell->field, text, len) && note_change(sheet);
}

/* Where a cell of a row begins, from the row's left; the one past the last gives its end. */
static int column_start(const struct sheet *sheet, int column, int cols)
{
    if (!sheet->is_list)
        return column ? cols + 1 : imin(SHEET_LABEL_COLS, cols / 2);
    int x = cols + 1;
    for (int i = sheet->columns - 1; i >= column && i > 0; i--)
        x -= imin(sheet->types[i].cols, cols / 4) + 1;
    return column ? x : 0;
}

bool sheet_click(struct sheet *sheet, int x, int y, int cols)
{
    int column = sheet->columns - 1, was = sheet->current;
    while (column > 0 && x < column_start(sheet, column, cols))
        column--;
    if (y < 0 || sheet->top + y >= sheet_rows(sheet))
        return false;
    sheet->current = (sheet->top + y) * sheet->columns + column;
    return sheet->current == was && step_choice(sheet, 1);
}

static int draw_cell(struct cell *cell, struct pen pen)
{
    if (cell->choices.len == 0)
        return field_draw(&cell->field, pen, cell->type->placeholder);
    bool risky =
        strcmp(cell->type->key, "sandbox") == 0 && strcmp(cell_value(cell), "required") != 0;
    pen_fill(&pen, ROLE_TEXT, " ");
    pen_printf(&pen, ROLE_MUTED, "%s ", pen.symbols->left);
    pen_text(&pen, risky ? ROLE_BAD : ROLE_TEXT, cell_value(cell));
    pen_printf(&pen, ROLE_MUTED, " %s", pen.symbols->right);
    return -1;
}

struct vt_cursor sheet_draw(struct sheet *sheet, struct pen pen, int rows)
{
    struct vt_cursor cursor = {0};
    int row = sheet->current / sheet->columns, cols = pen.end - pen.x;
    sheet->top = iclamp(iclamp(sheet->top, row - rows + 1, row), 0, sheet_rows(sheet) - rows);
    for (int i = sheet->top * sheet->columns;
         i < imin(sheet->count, (sheet->top + rows) * sheet->columns); i++) {
        struct cell *cell = &sheet->cells[i];
        int column = i % sheet->columns;
        struct pen at = pen_at(pen, pen.x, pen.y + i / sheet->columns - sheet->top);
        at.end = pen.x + column_start(sheet, column, cols);
        if (!sheet->is_list)
            pen_text(&at, i == sheet->current ? ROLE_ACCENT : ROLE_MUTED, cell->type->label);
        at.x = at.end;
        at.end = pen.x + column_start(sheet, column + 1, cols) - 1;
        at.raised = i == sheet->current;
        bool blank_row = sheet->is_list && i > sheet->count - sheet->columns;
        int x = blank_row && !at.raised ? -1 : draw_cell(cell, at);
        if (at.raised && x >= 0)
            cursor = (struct vt_cursor){x, at.y, .visible = true};
    }
    return cursor;
}
