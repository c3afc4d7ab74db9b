/* Dialogs that are a paragraph: a message, and the question before a stop. */
#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"
#include "tui/cockpit/remote.h"
#include "tui/dialogs/dialog.h"
#include "tui/dialogs/review.h"

enum {
    ROWS_MAX = 40
};

struct message {
    struct dialog dialog;
    struct buf text;
    uint64_t doomed; /* the session that "y" stops */
};

static int rows(const struct dialog *dialog, int cols)
{
    return pen_paragraph((struct pen){.end = cols}, ROLE_TEXT,
                         ((const struct message *)dialog)->text.data, ROWS_MAX);
}

static void draw(struct dialog *dialog, struct dialog_body body)
{
    pen_paragraph(body.pen, ROLE_TEXT, ((struct message *)dialog)->text.data, body.rows);
}

static void on_key(struct dialog *dialog, const struct vt_key *key)
{
    uint64_t doomed = ((struct message *)dialog)->doomed;
    if (doomed && key_is(key, "y Y"))
        remote_stop(dialog->cockpit, doomed);
    if (key_is(key, doomed ? "y Y n N q Enter" : "Enter"))
        dialog_close(dialog->cockpit);
}

static void release(struct dialog *dialog)
{
    buf_free(&((struct message *)dialog)->text);
}

static struct message *open_message(struct cockpit *cockpit, const char *title, const char *footer,
                                    const char *text)
{
    static const struct dialog_type type = {60, rows, draw, on_key, .release = release};
    struct message *message = dialog_open(cockpit, &type, sizeof *message, title, footer);
    text_clean(text, strlen(text), "\n", &message->text);
    buf_str(&message->text);
    return message;
}

void dialog_open_message(struct cockpit *cockpit, const char *title, const char *text)
{
    open_message(cockpit, title, "Enter close", text);
}

void dialog_open_stop(struct cockpit *cockpit, const struct entry *entry)
{
    bool exited = entry->state == STATE_EXITED;
    if (entry->work.stopped) {
        dialog_open_discard(cockpit, entry);
        return;
    }
    const char *loss = entry->work.exists && !entry->is_exec
                           ? "Its processes end. Its work stays listed until you discard it."
                       : exited ? "Its screen and history are discarded."
                       : entry->sandboxed && !entry->is_exec
                           ? "Its processes end and its sandbox is removed. What it wrote in the "
                             "project stays."
                           : "Its processes end.";
    AUTO_FREE char *text = xasprintf("%s %s?\n%s", exited ? "Remove" : "Stop", entry->name, loss);
    open_message(cockpit, "Stop session", "y yes   n no", text)->doomed = entry->id;
}
