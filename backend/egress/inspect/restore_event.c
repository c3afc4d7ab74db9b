#include "backend/egress/inspect/restore_event.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"

/* A value in an event. */
struct node {
    const struct node *parent;
    json_object *value;
    const char *name; /* NULL for the root and in an array */
    int64_t block;
    bool in_delta;     /* the texts below it continue those of earlier events */
    bool in_arguments; /* the names below it are a tool's, not the API's */
    bool last;         /* no later event continues its block */
};

struct walk {
    struct restore_state *state;
    const char *type; /* of the event */
    bool streamed, changed;
    size_t added;
    json_object *before;
};

#define IS_ONE_OF(name, ...) is_listed(name, (const char *const[]){__VA_ARGS__, NULL})

static bool is_listed(const char *name, const char *const *list)
{
    while (name && *list && strcmp(*list, name) != 0)
        list++;
    return name && *list;
}

/* Reasoning may be signed, and must return to the model's host as it came. */
static bool is_reasoning(const struct node *node)
{
    const char *type = js_str(node->value, "type", "");
    return IS_ONE_OF(node->name, "thinking", "reasoning", "reasoning_content", "reasoning_text",
                     "reasoning_details", "reasoningContent") ||
           js_bool(node->value, "thought") || text_starts(type, "reasoning") ||
           text_starts(type, "response.reasoning");
}

static bool ends_block(json_object *value)
{
    const char *type = js_str(value, "type", "");
    return text_ends(type, "_stop") || text_ends(type, ".done") ||
           IS_ONE_OF(type, "message_delta", "error", "response.completed", "response.incomplete",
                     "response.failed") ||
           *js_str(value, "finish_reason", "") || *js_str(value, "finishReason", "") ||
           js_bool(value, "done");
}

static bool is_fragment(const struct walk *walk, const struct node *node)
{
    if (!walk->streamed || node->in_arguments)
        return false;
    if (IS_ONE_OF(node->name, "text") && js_get(node->parent->value, "index"))
        return true; /* a choice of the older completions API */
    return node->in_delta && IS_ONE_OF(node->name, "text", "partial_json", "delta", "content",
                                       "arguments", "input", "response", "stringValue");
}

/* Whether the string is itself JSON, so that a secret in it needs escaping once more. */
static bool holds_json(const struct walk *walk, const struct node *node)
{
    return !node->in_arguments &&
           (IS_ONE_OF(node->name, "partial_json", "arguments") ||
            (IS_ONE_OF(node->name, "delta") && text_ends(walk->type, "arguments.delta")));
}

static void write_path(const struct node *node, struct buf *out)
{
    for (; node; node = node->parent)
        buf_printf(out, "%.32s %" PRId64 " %" PRId64 " %" PRId64 "/", node->name ? node->name : "",
                   js_int(node->value, "index", 0), js_int(node->value, "output_index", 0),
                   js_int(node->value, "content_index", 0));
}

/* An event with `text` in this node's place, and beside it only what says where it belongs. */
static json_object *make_event(const struct node *node, const char *text)
{
    static const char *const kept[] = {"type",    "index",  "output_index", "content_index",
                                       "item_id", "object", "created",      "created_at",
                                       "model",   "done",   "jsonPath",     "sequence_number"};
    json_object *inner = json_object_new_string(text);
    for (; node->parent; node = node->parent) {
        json_object *source = node->parent->value;
        json_object *outer = node->name ? json_object_new_object() : json_object_new_array();
        for (size_t i = 0; i < COUNT(kept); i++)
            if (js_get(source, kept[i]))
                js_set(outer, kept[i], json_object_get(js_get(source, kept[i])));
        if (!node->parent->parent && js_get(source, "id"))
            js_set(outer, "id", json_object_get(js_get(source, "id")));
        if (node->name)
            js_set(outer, node->name, inner);
        else
            json_object_array_add(outer, inner);
        inner = outer;
    }
    return inner;
}

static void drop_carry(struct restore_state *state, size_t index)
{
    struct carry *carry = &state->carries[index];
    free(carry->path);
    free(carry->text);
    json_object_put(carry->event);
    memmove(carry, carry + 1, (--state->carry_count - index) * sizeof *carry);
}

static void flush_block(struct restore_state *state, int64_t block, json_object *out)
{
    for (size_t i = 0; i < state->carry_count;) {
        if (block >= 0 && state->carries[i].block >= 0 && state->carries[i].block != block) {
            i++;
            continue;
        }
        if (out)
            json_object_array_add(out, json_object_get(state->carries[i].event));
        drop_carry(state, i);
    }
}

void restore_flush(struct restore_state *state, json_object *out)
{
    flush_block(state, -1, out);
}

/* Puts what was held back before `text`, and holds back its new end. */
static void exchange_carry(struct walk *walk, const struct node *node, struct buf *text)
{
    struct restore_state *state = walk->state;
    AUTO_BUF struct buf path = {0}, joined = {0};
    write_path(node, &path);
    for (size_t i = 0; i < state->carry_count; i++) {
        if (strcmp(state->carries[i].path, buf_str(&path)) == 0) {
            buf_puts(&joined, state->carries[i].text);
            drop_carry(state, i);
            break;
        }
    }
    buf_add(&joined, buf_str(text), text->len);
    size_t held = node->last || state->carry_count == RESTORE_CARRIES_MAX
                      ? 0
                      : secret_map_partial(state->map, buf_str(&joined), joined.len);
    const char *end = buf_str(&joined) + joined.len - held;
    if (held > 0)
        state->carries[state->carry_count++] =
            (struct carry){buf_take(&path), node->block, xstrdup(end), make_event(node, end)};
    text->len = 0;
    buf_add(text, joined.data, joined.len - held);
}

static void add_value(const struct buf *value, bool escaped, struct buf *out)
{
    if (!escaped) {
        buf_add(out, value->data, value->len);
        return;
    }
    AUTO_JS json_object *string = json_object_new_string_len(value->data, (int)value->len);
    const char *quoted = js_text(string, false);
    buf_add(out, quoted + 1, strlen(quoted) - 2);
}

static void replace_placeholders(struct walk *walk, const char *text, size_t len, bool escaped,
                                 struct buf *out)
{
    const char *end = text + len;
    for (const char *at = text; (at = memchr(at, '[', end - at));) {
        const struct secret *secret = secret_map_match(walk->state->map, at, end - at);
        if (!secret || (walk->added += secret->value.len) > RESTORE_EVENT_MAX) {
            at++;
            continue;
        }
        buf_add(out, text, at - text);
        add_value(&secret->value, escaped, out);
        text = at += strlen(secret->placeholder);
    }
    buf_add(out, text, end - text);
}

/* The string that takes the node's place, or NULL if it stays. */
static json_object *restore_string(struct walk *walk, const struct node *node)
{
    AUTO_BUF struct buf text = {0}, restored = {0};
    const char *old = json_object_get_string(node->value);
    size_t len = json_object_get_string_len(node->value);
    buf_add(&text, old, len);
    if (is_fragment(walk, node))
        exchange_carry(walk, node, &text);
    replace_placeholders(walk, buf_str(&text), text.len, holds_json(walk, node), &restored);
    if (restored.len == len && memcmp(buf_str(&restored), old, len) == 0)
        return NULL;
    walk->changed = true;
    return json_object_new_string_len(buf_str(&restored), (int)restored.len);
}

static json_object *visit(struct walk *walk, const struct node *parent, const char *name,
                          json_object *value);

/* A tool's arguments may have a secret as a member's name. Gives a new object, or NULL. */
static json_object *restore_names(struct walk *walk, json_object *object)
{
    json_object *renamed = json_object_new_object();
    size_t added = walk->added;
    json_object_object_foreach(object, name, member) {
        AUTO_BUF struct buf restored = {0};
        replace_placeholders(walk, name, strlen(name), false, &restored);
        js_set(renamed, buf_str(&restored), json_object_get(member));
    }
    if (walk->added == added)
        js_release(&renamed);
    walk->changed |= renamed != NULL;
    return renamed;
}

/* NOLINTBEGIN(misc-no-recursion): the parser limits the depth. */
static json_object *visit_object(struct walk *walk, struct node *node)
{
    json_object *object = node->value;
    node->in_arguments |= IS_ONE_OF(node->name, "input", "args", "arguments");
    bool ends = !node->in_arguments && ends_block(object);
    if (node->block < 0)
        node->block = js_int(object, "output_index", js_int(object, "index", -1));
    node->last |= ends;
    json_object_object_foreach(object, name, member) {
        json_object *restored = visit(walk, node, name, member);
        if (restored)
            js_set(object, name, restored);
    }
    if (ends)
        flush_block(walk->state, node->block, walk->before);
    return node->in_arguments ? restore_names(walk, object) : NULL;
}

/* Gives the value that takes this one's place, or NULL if it stays. */
static json_object *visit(struct walk *walk, const struct node *parent, const char *name,
                          json_object *value)
{
    struct node node = *parent;
    node.parent = parent;
    node.value = value;
    node.name = name;
    node.in_delta |= IS_ONE_OF(name, "delta", "candidates");
    if (!node.in_arguments && is_reasoning(&node))
        return NULL;
    if (json_object_is_type(value, json_type_string))
        return restore_string(walk, &node);
    if (json_object_is_type(value, json_type_object))
        return visit_object(walk, &node);
    for (size_t i = 0; i < js_len(value); i++) {
        json_object *restored = visit(walk, &node, NULL, json_object_array_get_idx(value, i));
        if (restored)
            json_object_array_put_idx(value, i, restored);
    }
    return NULL;
}
/* NOLINTEND(misc-no-recursion) */

enum restore_result restore_event(struct restore_state *state, json_object *event, bool streamed,
                                  json_object *before)
{
    AUTO_FREE char *type = xstrdup(js_str(event, "type", ""));
    /* Each line of Ollama's says whether it is the last. */
    bool is_line = json_object_is_type(js_get(event, "done"), json_type_boolean);
    struct walk walk = {state, type, .streamed = streamed || is_line, .before = before};
    struct node root = {.value = event, .block = -1, .in_delta = is_line};
    if (json_object_is_type(event, json_type_object) && !is_reasoning(&root))
        visit_object(&walk, &root);
    return walk.added > RESTORE_EVENT_MAX ? RESTORE_TOO_LARGE
           : walk.changed                 ? RESTORE_CHANGED
                                          : RESTORE_SAME;
}
