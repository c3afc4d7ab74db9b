#include "backend/remote/screening.h"

#include <string.h>

#include "backend/base/text.h"

enum {
    COLOUR_MAX = 128,
    LINK_MAX = 4096,
    JSON_MAX = 4 << 20,
    VALUES_MAX = 400000,
    CONTAINER_VALUES = 8, /* what an object or an array costs */
    SECOND_MS = 1000,
    SHARES = 3,
    BURST_MS = 100
};

bool screening_fits(const void *json, size_t len)
{
    const char *text = json;
    size_t values = 0;
    bool quoted = false;
    for (size_t at = 0; at < len && len <= JSON_MAX; at++) {
        char c = text[at];
        if (c == '"')
            quoted = !quoted;
        else if (quoted)
            at += c == '\\';
        else if (c == '\'' ||
                 c == '/') /* json-c's other strings and its comments can hide a quote */
            return false;
        else
            values += c == '{' || c == '[' ? CONTAINER_VALUES : c == ',';
    }
    return len <= JSON_MAX && values <= VALUES_MAX;
}

static void clean_object(json_object *object)
{
    json_object_object_foreach(object, key, value) {
        if (!text_is_clean(key))
            json_object_object_del(object, key);
        else if (strcmp(key, "wish") != 0 && strcmp(key, "order") != 0)
            screening_message(value);
    }
}

void screening_message(json_object *message)
{
    if (json_object_is_type(message, json_type_object)) {
        clean_object(message);
    } else if (json_object_is_type(message, json_type_string)) {
        AUTO_BUF struct buf clean = {0};
        text_clean(json_object_get_string(message), json_object_get_string_len(message), "\n\r\t",
                   &clean);
        if (clean.len > 0)
            json_object_set_string(message, buf_str(&clean));
    }
    js_each(item, message)
        screening_message(item);
}

/* Takes the sequence that begins with this ESC, and says how long it is; 0 if it is incomplete. */
static size_t take_escape(const char *bytes, size_t len, struct buf *out)
{
    static const char link_start[] = "\033]8;", link_end[] = "\033\\";
    if (memcmp(bytes, link_start, zmin(len, strlen(link_start))) == 0) {
        const char *end = memmem(bytes, zmin(len, LINK_MAX), link_end, strlen(link_end));
        if (end || len < LINK_MAX)
            return end ? end - bytes + strlen(link_end) : 0;
    } else if (bytes[1] == '[') {
        size_t at = 2;
        while (at < zmin(len, COLOUR_MAX) && bytes[at] >= '0' && bytes[at] <= ';')
            at++;
        if (at == len)
            return 0;
        if (bytes[at] == 'm') {
            buf_add(out, bytes, at + 1);
            return at + 1;
        }
    }
    buf_u8(out, '?');
    return 1;
}

size_t screening_output(const char *bytes, size_t len, struct buf *out)
{
    for (size_t at = 0;;) {
        const char *escape = memchr(bytes + at, '\033', len - at);
        size_t end =
            escape ? (size_t)(escape - bytes) : len - text_partial_tail(bytes + at, len - at);
        text_clean(bytes + at, end - at, "\n\r\t\b", out);
        size_t taken = escape ? take_escape(escape, len - end, out) : 0;
        if (taken == 0)
            return end;
        at = end + taken;
    }
}

uint64_t ration_take(struct ration *ration, uint64_t now_ms, uint64_t per_second)
{
    if (now_ms - ration->since_ms >= SECOND_MS)
        *ration = (struct ration){.since_ms = now_ms};
    return ++ration->used <= per_second ? 0 : ration->since_ms + SECOND_MS - now_ms;
}

uint64_t share_take(uint64_t *even_at_us, uint64_t now_us, uint64_t spent_us)
{
    uint64_t owed_us = (*even_at_us > now_us ? *even_at_us - now_us : 0) + SHARES * spent_us;
    owed_us = owed_us < SECOND_MS * 1000ULL ? owed_us : SECOND_MS * 1000ULL;
    *even_at_us = now_us + owed_us;
    return owed_us / 1000 > BURST_MS ? owed_us / 1000 - BURST_MS : 0;
}
