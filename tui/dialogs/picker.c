#include "tui/dialogs/picker.h"

#include <menu.h>
#include <stdlib.h>
#include <string.h>

#include "tui/dialogs/fuzzy.h"

enum {
    LIST_ROWS_MAX = 16,
    FIELD_ROWS = 2
};

void picker_add(struct picker *picker, uint64_t value, char *text)
{
    int score = picker->type->own_search ? 0 : fuzzy_score(field_text(&picker->query), text);
    if (score < 0) {
        free(text);
        return;
    }
    picker->lines = xrealloc(picker->lines, picker->count + 1, sizeof *picker->lines);
    picker->lines[picker->count] = (struct picker_line){text, value, score, picker->count};
    picker->count++;
}

static void free_lines(struct picker *self)
{
    while (self->count > 0)
        free(self->lines[--self->count].text);
}

static int by_fit(const void *a, const void *b)
{
    const struct picker_line *one = a, *other = b;
    return one->score != other->score ? other->score - one->score : one->order - other->order;
}

void picker_refill(struct picker *picker)
{
    free_lines(picker);
    picker->type->fill(picker);
    if (picker->count > 0)
        qsort(picker->lines, picker->count, sizeof *picker->lines, by_fit);
    picker->most = imax(picker->most, picker->count);
    picker->dialog.cockpit->chrome_stale = true;
}

static int chosen_index(const struct picker *self)
{
    for (int i = 0; i < self->count; i++)
        if (self->lines[i].value == self->chosen)
            return i;
    return 0;
}

static int rows(const struct dialog *dialog, int cols)
{
    (void)cols;
    return FIELD_ROWS + iclamp(((const struct picker *)dialog)->most, 1, LIST_ROWS_MAX);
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
    size_t count = self->count;
    int cols = body.pen.end - body.pen.x;
    WINDOW *window = derwin(body.pen.window, body.rows, cols, body.pen.y, body.pen.x);
    AUTO_STRV struct strv texts = {0};
    AUTO_FREE ITEM **items = xcalloc(count + 1, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        strv_take(&texts, draw_fit(self->lines[i].text, cols - 1));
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
    if (!self->type->own_search)
        picker_refill(self);
    int gap = imin(FIELD_ROWS, body.rows - 1);
    if (gap > 0)
        dialog_put_cursor(dialog, field_draw(&self->query, body.pen, self->type->placeholder),
                          body.pen.y);
    body.pen.y += gap;
    body.rows -= gap;
    if (self->count > 0)
        draw_list(self, body);
    else if (self->query.text.len > 0)
        pen_text(&body.pen, ROLE_MUTED, "Nothing matches.");
}

static void move_to(struct picker *self, int index)
{
    if (self->count == 0)
        return;
    self->chosen = self->lines[iclamp(index, 0, self->count - 1)].value;
    if (self->type->highlight)
        self->type->highlight(self, self->chosen);
}

static void choose(struct picker *self, int index)
{
    if (index < self->count)
        self->type->choose(self, self->lines[index].value);
}

static void on_key(struct dialog *dialog, const struct vt_key *key)
{
    struct picker *self = (struct picker *)dialog;
    int step = key_is(key, "Down Tab C-n") - key_is(key, "Up S-Tab C-p");
    int page = (key_is(key, "PageDown") - key_is(key, "PageUp")) * LIST_ROWS_MAX;
    if (key_is(key, "Enter")) {
        choose(self, chosen_index(self));
    } else if (step || page) {
        move_to(self, page ? chosen_index(self) + page
                           : (chosen_index(self) + self->count + step) % imax(1, self->count));
    } else if (field_key(&self->query, key)) {
        picker_refill(self);
        move_to(self, 0);
    }
}

static void on_paste(struct dialog *dialog, const char *text, size_t len)
{
    struct picker *self = (struct picker *)dialog;
    field_insert(&self->query, text, len);
    picker_refill(self);
    move_to(self, 0);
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
    if (self->type->release)
        self->type->release(self);
    field_free(&self->query);
    free_lines(self);
    free(self->lines);
}

void *picker_open(struct cockpit *cockpit, const struct picker_type *type, size_t size,
                  uint64_t chosen)
{
    static const struct dialog_type dialog = {
        76, rows, draw, on_key, on_paste, on_click, .release = release};
    struct picker *self = dialog_open(cockpit, &dialog, size, type->title, type->footer);
    self->type = type;
    self->chosen = chosen;
    picker_refill(self);
    return self;
}
