#include "tui/dialogs/picker.h"

#include <menu.h>
#include <stdlib.h>
#include <string.h>

#include "tui/dialogs/field.h"

enum {
    LIST_ROWS_MAX = 16,
    FIELD_ROWS = 2
};

struct picker {
    struct dialog dialog;
    const struct picker_type *type;
    struct field filter;
    struct picker_lines lines; /* those that pass the filter */
    int all;                   /* how many there are without it */
    uint32_t chosen;
    int top;
};

void picker_add(struct picker_lines *lines, uint32_t value, char *text)
{
    strv_take(&lines->texts, text);
    buf_add(&lines->values, &value, sizeof value);
}

static void free_lines(struct picker_lines *lines)
{
    strv_free(&lines->texts);
    buf_free(&lines->values);
}

static uint32_t value_at(const struct picker_lines *lines, size_t index)
{
    uint32_t value;
    memcpy(&value, lines->values.data + index * sizeof value, sizeof value);
    return value;
}

static int chosen_index(const struct picker *self)
{
    for (size_t i = 0; i < self->lines.texts.len; i++)
        if (value_at(&self->lines, i) == self->chosen)
            return (int)i;
    return 0;
}

static void refill(struct picker *self)
{
    CLEANUP(free_lines) struct picker_lines all = {0};
    self->type->fill(self->dialog.cockpit, &all);
    self->all = (int)all.texts.len;
    free_lines(&self->lines);
    for (size_t i = 0; i < all.texts.len; i++)
        if (strcasestr(all.texts.items[i], field_text(&self->filter)))
            picker_add(&self->lines, value_at(&all, i), xstrdup(all.texts.items[i]));
}

static int rows(const struct dialog *dialog, int cols)
{
    (void)cols;
    return FIELD_ROWS + iclamp(((const struct picker *)dialog)->all, 1, LIST_ROWS_MAX);
}

static void post(struct picker *self, ITEM **items, WINDOW *window)
{
    int chosen = chosen_index(self), height = getmaxy(window);
    MENU *menu = new_menu(items);
    set_menu_sub(menu, window);
    set_menu_format(menu, height, 1);
    set_menu_mark(menu, ">");
    set_menu_fore(menu, COLOR_PAIR(ROLE_RAISED_STRONG));
    set_menu_back(menu, COLOR_PAIR(ROLE_TEXT));
    post_menu(menu);
    set_top_row(menu, iclamp(self->top, 0, item_count(menu) - height));
    set_current_item(menu, items[chosen]);
    self->top = top_row(menu);

    /* Unposting erases, so the picture is kept aside meanwhile. */
    WINDOW *picture = dupwin(window);
    unpost_menu(menu);
    overwrite(picture, window);
    delwin(picture);
    free_menu(menu);
}

static void draw_list(struct picker *self, struct dialog_body body)
{
    size_t count = self->lines.texts.len;
    int cols = body.pen.end - body.pen.x;
    WINDOW *window = derwin(body.pen.window, body.rows, cols, body.pen.y, body.pen.x);
    AUTO_STRV struct strv texts = {0};
    AUTO_FREE ITEM **items = xcalloc(count + 1, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        strv_take(&texts, draw_fit(self->lines.texts.items[i], cols - 1));
        if (!(items[i] = new_item(texts.items[i], "")))
            items[i] = new_item("?", "");
    }
    if (window) {
        wbkgdset(window, COLOR_PAIR(ROLE_TEXT));
        post(self, items, window);
        delwin(window);
    }
    for (size_t i = 0; i < count; i++)
        free_item(items[i]);
}

static void draw(struct dialog *dialog, struct dialog_body body)
{
    struct picker *self = (struct picker *)dialog;
    refill(self);
    int gap = imin(FIELD_ROWS, body.rows - 1);
    if (gap > 0)
        dialog_put_cursor(dialog, field_draw(&self->filter, body.pen, "type to narrow"),
                          body.pen.y);
    body.pen.y += gap;
    body.rows -= gap;
    if (self->lines.texts.len == 0)
        pen_text(&body.pen, ROLE_MUTED, self->all ? "Nothing matches." : "There are none.");
    else
        draw_list(self, body);
}

static void choose(struct picker *self, size_t index)
{
    struct cockpit *cockpit = self->dialog.cockpit;
    const struct picker_type *type = self->type;
    if (index >= self->lines.texts.len)
        return;
    uint32_t value = value_at(&self->lines, index);
    dialog_close(cockpit);
    type->choose(cockpit, value);
}

static void on_key(struct dialog *dialog, const struct vt_key *key)
{
    struct picker *self = (struct picker *)dialog;
    int count = (int)self->lines.texts.len;
    int step = key_is(key, "Down Tab C-n") - key_is(key, "Up S-Tab C-p");
    int page = (key_is(key, "PageDown") - key_is(key, "PageUp")) * LIST_ROWS_MAX;
    if (key_is(key, "Enter"))
        choose(self, chosen_index(self));
    else if (count > 0 && step)
        self->chosen = value_at(&self->lines, (chosen_index(self) + count + step) % count);
    else if (count > 0 && page)
        self->chosen = value_at(&self->lines, iclamp(chosen_index(self) + page, 0, count - 1));
    else if (field_key(&self->filter, key))
        refill(self);
}

static void on_paste(struct dialog *dialog, const char *text, size_t len)
{
    field_insert(&((struct picker *)dialog)->filter, text, len);
    refill((struct picker *)dialog);
}

static void on_click(struct dialog *dialog, int x, int y)
{
    struct picker *self = (struct picker *)dialog;
    int gap = imin(FIELD_ROWS, dialog->inside.rows - 1);
    (void)x;
    if (y >= gap)
        choose(self, self->top + y - gap);
}

static void release(struct dialog *dialog)
{
    struct picker *self = (struct picker *)dialog;
    field_free(&self->filter);
    free_lines(&self->lines);
}

void picker_open(struct cockpit *cockpit, const struct picker_type *type, uint32_t chosen)
{
    static const struct dialog_type dialog = {72, rows, draw, on_key, on_paste, on_click, release};
    struct picker *self = dialog_open(cockpit, &dialog, sizeof *self, type->title, type->footer);
    self->type = type;
    self->chosen = chosen;
    refill(self);
}
