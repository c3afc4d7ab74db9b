#include "backend/egress/inspect/restore.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum framing {
    FRAMING_UNKNOWN,
    FRAMING_NONE,
    FRAMING_SSE,
    FRAMING_OBJECTS,
    FRAMING_ARRAY,
};

struct restorer {
    struct restore_state state;
    enum framing framing;
    struct buf event; /* the one that is not whole yet */
    bool too_large;
    bool mid_line, names_events; /* in server-sent events */
    size_t depth, arrays;        /* in JSON: open objects, and open arrays outside of those */
    bool in_string, escaped;
};

struct restorer *restorer_new(const struct secret_map *map)
{
    struct restorer *restorer = xcalloc(1, sizeof *restorer);
    restorer->state.map = map;
    return restorer;
}

void restorer_free(struct restorer *restorer)
{
    if (!restorer)
        return;
    restore_flush(&restorer->state, NULL);
    buf_free(&restorer->event);
    free(restorer);
}

/* Replaces the JSON in `text`, and tells whether that changed it. */
static bool restore_text(struct restorer *restorer, struct buf *text, json_object *before)
{
    size_t len = text->len;
    while (len > 0 && isspace((unsigned char)text->data[len - 1]))
        len--;
    AUTO_JS json_object *event = js_parse(text->data, len);
    enum restore_result result =
        restore_event(&restorer->state, event, restorer->framing != FRAMING_OBJECTS, before);
    restorer->too_large |= result == RESTORE_TOO_LARGE;
    if (result != RESTORE_CHANGED)
        return false;
    text->len = 0;
    buf_puts(text, js_text(event, false));
    return true;
}

/* Writes events that the proxy has made, ahead of another. */
static void write_events(const struct restorer *restorer, json_object *events, struct buf *out)
{
    js_each(event, events) {
        const char *type = js_str(event, "type", "");
        if (restorer->names_events && *type && !strpbrk(type, "\r\n"))
            buf_printf(out, "event: %s\n", type);
        if (restorer->framing == FRAMING_SSE)
            buf_printf(out, "data: %s\n\n", js_text(event, false));
        else
            buf_printf(out, "%s%c", js_text(event, false),
                       restorer->framing == FRAMING_ARRAY ? ',' : '\n');
    }
}

static void flush(struct restorer *restorer, struct buf *out)
{
    AUTO_JS json_object *events = json_object_new_array();
    restore_flush(&restorer->state, events);
    if (restorer->framing != FRAMING_ARRAY) {
        write_events(restorer, events, out);
        return;
    }
    js_each(event, events)
        buf_printf(out, ",%s", js_text(event, false));
}

/* Sorts an event's lines into its data, and its other fields. */
static void split_fields(const struct buf *event, struct buf *data, struct buf *others)
{
    for (const char *line = event->data, *end = line + event->len, *next; line < end; line = next) {
        const char *newline = memchr(line, '\n', end - line);
        next = newline ? newline + 1 : end;
        if (next - line >= 5 && memcmp(line, "data:", 5) == 0)
            buf_add(data, line + 5, next - line - 5);
        else if (*line != '\r' && *line != '\n')
            buf_add(others, line, next - line);
    }
}

static void end_sse_event(struct restorer *restorer, struct buf *out)
{
    AUTO_BUF struct buf data = {0}, others = {0};
    AUTO_JS json_object *before = json_object_new_array();
    struct buf *event = &restorer->event;
    split_fields(event, &data, &others);
    restorer->names_events |= strstr(buf_str(&others), "event:") != NULL;
    if (strncmp(buf_str(&data) + (*buf_str(&data) == ' '), "[DONE]", 6) == 0)
        flush(restorer, out);
    bool changed = restore_text(restorer, &data, before);
    write_events(restorer, before, out);
    if (changed) {
        bool crlf = event->len >= 2 && event->data[event->len - 2] == '\r';
        buf_add(out, others.data, others.len);
        buf_printf(out, "data: %s%s", buf_str(&data), crlf ? "\r\n\r\n" : "\n\n");
    } else {
        buf_add(out, event->data, event->len);
    }
    buf_free(event);
}

static void read_sse(struct restorer *restorer, char c, struct buf *out)
{
    buf_u8(&restorer->event, c);
    if (c == '\n' && !restorer->mid_line)
        end_sse_event(restorer, out);
    if (c != '\r')
        restorer->mid_line = c != '\n';
}

static void end_object(struct restorer *restorer, struct buf *out)
{
    AUTO_JS json_object *before = json_object_new_array();
    restore_text(restorer, &restorer->event, before);
    write_events(restorer, before, out);
    buf_add(out, restorer->event.data, restorer->event.len);
    buf_free(&restorer->event);
}

static void read_json(struct restorer *restorer, char c, struct buf *out)
{
    bool structural = !restorer->in_string, between = structural && restorer->depth == 0;
    restorer->arrays += between && c == '[';
    if (between && c == ']' && restorer->arrays > 0 && --restorer->arrays == 0)
        flush(restorer, out);
    restorer->in_string ^= c == '"' && !restorer->escaped;
    restorer->escaped = restorer->in_string && c == '\\' && !restorer->escaped;
    restorer->depth += structural && c == '{';
    buf_u8(restorer->depth > 0 ? &restorer->event : out, c);
    if (structural && c == '}' && restorer->depth > 0 && --restorer->depth == 0)
        end_object(restorer, out);
}

/* By the first byte, since gateways are careless with Content-Type. */
static enum framing framing_of(char first)
{
    if (first == '{' || first == '[')
        return first == '{' ? FRAMING_OBJECTS : FRAMING_ARRAY;
    /* data, event, id, retry, or a comment */
    return first && strchr("deir:", first) ? FRAMING_SSE : FRAMING_NONE;
}

bool restorer_feed(struct restorer *restorer, struct buf *piece, bool last)
{
    struct buf out = {0};
    for (size_t i = 0; i < piece->len && !restorer->too_large; i++) {
        char c = piece->data[i];
        /* A byte order mark is passed over like white space. */
        if (restorer->framing == FRAMING_UNKNOWN && !strchr(" \t\r\n\xef\xbb\xbf", c))
            restorer->framing = framing_of(c);
        if (restorer->framing == FRAMING_SSE)
            read_sse(restorer, c, &out);
        else if (restorer->framing >= FRAMING_OBJECTS)
            read_json(restorer, c, &out);
        else
            buf_u8(&out, c);
        restorer->too_large |=
            restorer->event.len > RESTORE_EVENT_MAX || out.len > 3 * (size_t)RESTORE_EVENT_MAX;
    }
    if (last && restorer->framing == FRAMING_SSE && restorer->event.len > 0)
        end_sse_event(restorer, &out);
    if (last) {
        flush(restorer, &out);
        buf_add(&out, buf_str(&restorer->event), restorer->event.len);
    }
    buf_free(piece);
    *piece = out;
    return !restorer->too_large;
}

bool restorer_message(struct restorer *restorer, struct buf *message, struct strv *before)
{
    AUTO_JS json_object *events = json_object_new_array();
    restore_text(restorer, message, events);
    js_each(event, events)
        strv_add(before, js_text(event, false));
    return !restorer->too_large;
}
