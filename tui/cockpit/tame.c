#include "tui/cockpit/tame.h"

#include <string.h>

#include "backend/base/text.h"

#define NUMBER_MAX (1LL << 53)

static size_t cut_length(const char *text, size_t max)
{
    size_t len = strnlen(text, max);
    return len - text_partial_tail(text, len);
}

static void tame_string(json_object *value, size_t max)
{
    const char *text = json_object_get_string(value);
    AUTO_BUF struct buf clean = {0};
    text_clean(text, cut_length(text, max), "\n\t", &clean);
    if (strcmp(buf_str(&clean), text) != 0)
        json_object_set_string(value, clean.data);
}

static void tame(json_object *value, size_t max)
{
    if (json_object_is_type(value, json_type_string)) {
        tame_string(value, max);
    } else if (json_object_is_type(value, json_type_int)) {
        int64_t number = json_object_get_int64(value);
        if (number > NUMBER_MAX || number < -NUMBER_MAX)
            json_object_set_int64(value, 0);
    } else if (json_object_is_type(value, json_type_object)) {
        /* A diff that is cut short would hide what the user is asked to accept. */
        max = strcmp(js_str(value, "kind", ""), "change") == 0 ? TAME_REPLY_TEXT : max;
        json_object_object_foreach(value, key, member)
            if (strcmp(key, "wish") != 0 && strcmp(key, "order") != 0)
                tame(member, max);
    } else if (js_len(value) > TAME_ITEMS_MAX) {
        json_object_array_del_idx(value, TAME_ITEMS_MAX, js_len(value) - TAME_ITEMS_MAX);
    }
    js_each(item, value)
        tame(item, max);
}

void tame_event(json_object *message)
{
    tame(message, TAME_EVENT_TEXT);
}

void tame_reply(json_object *message)
{
    tame(message, TAME_REPLY_TEXT);
}

char *tame_text(const char *text)
{
    struct buf clean = {0};
    text_clean(text, cut_length(text, TAME_EVENT_TEXT), "\n", &clean);
    return buf_take(&clean);
}
