#include "vt/osc.h"

#include <string.h>

#include "vt/base64.h"
#include "vt/query.h"
#include "vt/row.h"
#include "vt/state.h"
#include "vt/unicode.h"

/* The next field, and "" after the last. */
static char *field(char **rest, char separator)
{
    char *start = *rest;
    *rest = strchrnul(start, separator);
    if (**rest)
        *(*rest)++ = '\0';
    return start;
}

/* Negative unless `text` is a small number and nothing else. */
static int number_of(const char *text)
{
    size_t len = strspn(text, "0123456789");
    int value = 0;
    if (len == 0 || len > 5 || text[len])
        return -1;
    while (*text)
        value = value * 10 + (*text++ - '0');
    return value;
}

static void set_clean(struct buf *out, const char *text, size_t max)
{
    out->len = 0;
    vt_clean_text(out, text, strlen(text), max);
    buf_str(out);
}

/* A request to read, "?", is not base64, so it ends here like any other mistake. */
static void copy_to_clipboard(struct vt *vt, char *rest)
{
    field(&rest, ';');
    if (!vt->events.clipboard)
        return;
    size_t len = vt_base64_decode(rest);
    if (len && len <= VT_CLIPBOARD_MAX)
        vt->events.clipboard(vt->context, rest, len);
}

static void set_link(struct vt *vt, char *rest)
{
    field(&rest, ';');
    vt->link.len = 0;
    for (; *rest && vt->link.len <= VT_LINK_MAX; rest++) {
        size_t len = vt_ascii_span((const uint8_t *)rest, strlen(rest));
        buf_add(&vt->link, rest, len);
        rest += len;
        if (!*rest)
            break;
        buf_printf(&vt->link, "%%%02X", (uint8_t)*rest);
    }
    /* Cut short, it would lead somewhere else. */
    if (vt->link.len > VT_LINK_MAX)
        vt->link.len = 0;
    vt_renew_pen(vt);
}

static void send_notice(struct vt *vt)
{
    if (vt->events.notify && (vt->notice_title.len || vt->notice_body.len))
        vt->events.notify(vt->context, buf_str(&vt->notice_title), buf_str(&vt->notice_body));
    vt->notice_title.len = vt->notice_body.len = 0;
}

static void notify(struct vt *vt, const char *title, const char *body)
{
    set_clean(&vt->notice_title, title, VT_TITLE_MAX);
    set_clean(&vt->notice_body, body, VT_NOTICE_MAX);
    send_notice(vt);
}

/* OSC 9. With a number for a first field it is one of ConEmu's commands, such as progress. */
static void notify_plainly(struct vt *vt, const char *text)
{
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > 2 || (text[digits] && text[digits] != ';'))
        notify(vt, "", text);
}

/* OSC 99, which may come in parts. */
static void notify_in_parts(struct vt *vt, char *rest)
{
    const char *part = "title";
    bool done = true, encoded = false;

    for (char *options = field(&rest, ';'); *options;) {
        const char *option = field(&options, ':');
        if (strncmp(option, "p=", 2) == 0)
            part = option + 2;
        done &= strcmp(option, "d=0") != 0;
        encoded |= strcmp(option, "e=1") == 0;
    }
    size_t len = encoded ? vt_base64_decode(rest) : strlen(rest);
    if (strcmp(part, "title") == 0)
        vt_clean_text(&vt->notice_title, rest, len, VT_TITLE_MAX);
    else if (strcmp(part, "body") == 0)
        vt_clean_text(&vt->notice_body, rest, len, VT_NOTICE_MAX);
    else if (strcmp(part, "icon") != 0 && strcmp(part, "buttons") != 0)
        return;
    if (done)
        send_notice(vt);
}

/* The commands that reach beyond the pane. */
static void tell_user(struct vt *vt, int command, char *rest)
{
    if (command == 9) {
        notify_plainly(vt, rest);
    } else if (command == 52) {
        copy_to_clipboard(vt, rest);
    } else if (command == 99) {
        notify_in_parts(vt, rest);
    } else if (command == 777 && strcmp(field(&rest, ';'), "notify") == 0) {
        const char *title = field(&rest, ';');
        notify(vt, title, rest);
    }
}

void vt_osc(struct vt *vt, char *text, const char *terminator)
{
    int command = number_of(field(&text, ';'));
    switch (command) {
    case 0:
    case 2:
        set_clean(&vt->title, text, VT_TITLE_MAX);
        break;
    case 4:
        while (*text) {
            int index = number_of(field(&text, ';'));
            if (strcmp(field(&text, ';'), "?") == 0)
                vt_query_palette(vt, index, terminator);
        }
        break;
    case 8:
        set_link(vt, text);
        break;
    case 10 ... 12:
        for (; *text; command++) {
            if (strcmp(field(&text, ';'), "?") == 0)
                vt_query_color(vt, command, terminator);
        }
        break;
    case 7501:
        if (strcmp(text, "?") == 0)
            vt_reply(vt, "\033]7501;?%s", terminator);
        else
            set_clean(&vt->status, text, VT_STATUS_MAX);
        break;
    default:
        tell_user(vt, command, text);
    }
}

void vt_osc_passthrough(struct vt *vt, char *text)
{
    if (strncmp(text, "\033]", 2) != 0)
        return;
    text += 2;
    text = field(&text, '\033');
    int command = number_of(field(&text, ';'));
    tell_user(vt, command, text);
}

void vt_osc_stack_title(struct vt *vt, bool push)
{
    if (!push && vt->title_count) {
        buf_free(&vt->title);
        vt->title = vt->titles[--vt->title_count];
        vt->titles[vt->title_count] = (struct buf){0};
    } else if (push && vt->title_count < VT_TITLE_DEPTH) {
        set_clean(&vt->titles[vt->title_count++], vt_title(vt), VT_TITLE_MAX);
    }
}
