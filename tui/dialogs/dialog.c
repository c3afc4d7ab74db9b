#include "tui/dialogs/dialog.h"

#include <stdlib.h>
#include <string.h>

#include "tui/cockpit/hosts.h"

void *dialog_open(struct cockpit *cockpit, const struct dialog_type *type, size_t size,
                  const char *title, const char *footer)
{
    dialog_close(cockpit);
    cockpit->dialog = xcalloc(1, size);
    *cockpit->dialog =
        (struct dialog){.type = type, .cockpit = cockpit, .title = title, .footer = footer};
    cockpit->chrome_stale = true;
    return cockpit->dialog;
}

void dialog_close(struct cockpit *cockpit)
{
    struct dialog *dialog = cockpit->dialog;
    if (!dialog)
        return;
    if (dialog->type->release)
        dialog->type->release(dialog);
    hosts_forget(cockpit, dialog);
    free(dialog);
    cockpit->dialog = NULL;
    cockpit->chrome_stale = cockpit->tiles_stale = true;
}

static void draw_frame(const struct dialog *dialog, struct pen pen)
{
    const struct symbols *symbols = pen.symbols;
    int last = dialog->area.rows - 1;
    for (int y = 0; y <= last; y++) {
        struct pen row = pen_at(pen, 0, y);
        bool edge = y == 0 || y == last;
        pen_fill(&row, ROLE_MUTED, edge ? symbols->across : " ");
        pen_text(&row, ROLE_MUTED, edge ? symbols->corners[y ? 2 : 0] : symbols->down);
        pen_right(&row, ROLE_MUTED, edge ? symbols->corners[y ? 3 : 1] : symbols->down, 0);
        row.x++;
        if (edge)
            pen_printf(&row, y ? ROLE_MUTED : ROLE_ACCENT, " %s ",
                       y ? dialog->footer : dialog->title);
    }
}

void dialog_draw(struct cockpit *cockpit, struct pen pen)
{
    struct dialog *dialog = cockpit->dialog;
    int cols = imin(dialog->type->cols + 4, cockpit->cols);
    int wanted = dialog->type->rows(dialog, imax(1, cols - 4));
    int room = cockpit->rows >= 20 ? cockpit->stage.rows : cockpit->rows;
    int margin = wanted + 4 <= room ? 2 : 1;
    int rows = imin(wanted + 2 * margin, room);
    dialog->area = (struct rect){(cockpit->cols - cols) / 2, (room - rows) / 3, cols, rows};
    dialog->inside =
        (struct rect){dialog->area.x + 2, dialog->area.y + margin, cols - 4, rows - 2 * margin};
    dialog->cursor = (struct vt_cursor){0};
    if (dialog->type->footer)
        dialog->footer = dialog->type->footer(dialog);
    pen.window = chrome_overlay(cockpit->chrome, dialog->area);
    pen.end = cols;
    draw_frame(dialog, pen);
    pen.end -= 2;
    if (pen.window && dialog->inside.cols > 0 && dialog->inside.rows > 0)
        dialog->type->draw(dialog,
                           (struct dialog_body){pen_at(pen, 2, margin), dialog->inside.rows});
}

void dialog_put_cursor(struct dialog *dialog, int x, int y)
{
    dialog->cursor = (struct vt_cursor){dialog->area.x + x, dialog->area.y + y, .visible = true};
}

void dialog_key(struct cockpit *cockpit, const struct vt_key *key)
{
    cockpit->chrome_stale = true;
    if (!key_is(key, "Escape C-c C-g"))
        cockpit->dialog->type->key(cockpit->dialog, key);
    else if (!cockpit->dialog->type->back || !cockpit->dialog->type->back(cockpit->dialog))
        dialog_close(cockpit);
}

void dialog_paste(struct cockpit *cockpit, const char *text, size_t len)
{
    cockpit->chrome_stale = true;
    if (cockpit->dialog->type->paste)
        cockpit->dialog->type->paste(cockpit->dialog, text, len);
}

/* A footer is a row of "KEY what it does", with three spaces between. */
static void click_footer(struct cockpit *cockpit, int x)
{
    const char *footer = cockpit->dialog->footer, *item = footer;
    for (const char *gap; (gap = strstr(item, "   ")) && gap - footer < x;)
        item = gap + 3;
    AUTO_FREE char *name = xstrndup(item, strcspn(item, " "));
    struct vt_key key;
    if (x >= 0 && (size_t)x < strlen(footer) && vt_key_parse(name, &key))
        dialog_key(cockpit, &key);
}

void dialog_mouse(struct cockpit *cockpit, const struct vt_mouse *mouse)
{
    struct dialog *dialog = cockpit->dialog;
    if (mouse->action != VT_PRESS)
        return;
    cockpit->chrome_stale = true;
    if (mouse->button == VT_WHEEL_UP || mouse->button == VT_WHEEL_DOWN)
        dialog_key(cockpit, &(struct vt_key){.code = mouse->button == VT_WHEEL_UP ? VT_KEY_UP
                                                                                  : VT_KEY_DOWN});
    else if (!rect_contains(dialog->area, mouse->x, mouse->y))
        return;
    else if (mouse->y == dialog->area.y + dialog->area.rows - 1)
        click_footer(cockpit, mouse->x - dialog->inside.x - 1);
    else if (dialog->type->click && rect_contains(dialog->inside, mouse->x, mouse->y))
        dialog->type->click(dialog, mouse->x - dialog->inside.x, mouse->y - dialog->inside.y);
}
