#include "backend/config/edit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <yaml.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/yaml.h"

enum {
    INDENT = 2,
    KEYS_MAX = 8
};

/* One value to put at the end of a path of keys. */
struct change {
    struct buf *text;
    yaml_document_t document;
    const char *keys[KEYS_MAX];
    int depth;
    const char *value;
    bool is_item;
};

static const char *line_end(struct buf *text)
{
    return strstr(buf_str(text), "\r\n") ? "\r\n" : "\n";
}

/* libyaml counts columns in characters, and does not count a byte order mark. */
static size_t offset_of(struct buf *text, yaml_mark_t mark)
{
    const char *at = buf_str(text) + (text_starts(buf_str(text), "\xef\xbb\xbf") ? 3 : 0);
    for (; mark.line > 0 && *at; at++)
        mark.line -= *at == '\n';
    for (; mark.column > 0 && *at; mark.column--)
        for (at++; (*at & 0xc0) == 0x80;)
            at++;
    return at - text->data;
}

static void splice(struct buf *text, size_t from, size_t to, const char *insert)
{
    struct buf joined = {0};
    buf_add(&joined, buf_str(text), from);
    buf_puts(&joined, insert);
    buf_add(&joined, text->data + to, text->len - to);
    buf_free(text);
    *text = joined;
}

static void write_scalar(const char *value, struct buf *out)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._/";
    AUTO_JS json_object *quoted = json_object_new_string(value);
    bool bare = *value && strchr(plain, *value) && strcasecmp(value, "null") != 0;
    for (const char *c = value; *c; c++)
        bare &= *c == '-' || strchr(plain, *c);
    buf_puts(out, bare ? value : js_text(quoted, false));
}

static void new_line(struct change *change, size_t indent, struct buf *out)
{
    buf_printf(out, "%s%*s", line_end(change->text), (int)indent, "");
}

/* The keys from `level` on and then the value, as what follows a colon at `indent`. */
static void write_rest(struct change *change, int level, size_t indent, bool flow, struct buf *out)
{
    if (level == change->depth && !change->is_item) {
        buf_u8(out, ' ');
        write_scalar(change->value, out);
        return;
    }
    bool item = level == change->depth;
    if (flow)
        buf_puts(out, item ? " [" : " {");
    else
        new_line(change, indent + INDENT, out);
    buf_puts(out, item && !flow ? "- " : "");
    write_scalar(item ? change->value : change->keys[level], out);
    if (!item) {
        buf_u8(out, ':');
        write_rest(change, level + 1, indent + INDENT, flow, out);
    }
    buf_puts(out, !flow ? "" : item ? "]" : "}");
}

static bool is_flow(const yaml_node_t *node)
{
    return node->type == YAML_MAPPING_NODE
               ? node->data.mapping.style == YAML_FLOW_MAPPING_STYLE
               : node->type == YAML_SEQUENCE_NODE &&
                     node->data.sequence.style == YAML_FLOW_SEQUENCE_STYLE;
}

/* The end of the line that `node` ends on, so that a comment there stays with it. */
static size_t after_block(struct change *change, const yaml_node_t *node)
{
    for (int depth = 0; node->type != YAML_SCALAR_NODE && !is_flow(node) && depth <= YAML_DEPTH_MAX;
         depth++)
        node =
            yaml_document_get_node(&change->document, node->type == YAML_MAPPING_NODE
                                                          ? node->data.mapping.pairs.top[-1].value
                                                          : node->data.sequence.items.top[-1]);
    size_t at = offset_of(change->text, node->end_mark);
    if (node->end_mark.column == 0 && at >= strlen(line_end(change->text)))
        return at - strlen(line_end(change->text));
    return at + strcspn(change->text->data + at, "\r\n");
}

/* Adds an entry to a mapping, or with `level` at the path's end an item to a list. */
static void add_to(struct change *change, const yaml_node_t *node, int level)
{
    AUTO_BUF struct buf entry = {0};
    bool flow = is_flow(node), item = level == change->depth;
    size_t start = offset_of(change->text, node->start_mark), at = start + 1;
    /* A list that is not indented is said to start after its first dash. */
    size_t indent = strspn(change->text->data + start - node->start_mark.column, " ");
    if (!flow) {
        at = after_block(change, node);
        new_line(change, indent, &entry);
    }
    buf_puts(&entry, item && !flow ? "- " : "");
    write_scalar(item ? change->value : change->keys[level], &entry);
    if (!item) {
        buf_u8(&entry, ':');
        write_rest(change, level + 1, indent, flow, &entry);
    }
    bool empty = item ? node->data.sequence.items.top == node->data.sequence.items.start
                      : node->data.mapping.pairs.top == node->data.mapping.pairs.start;
    if (flow && !empty && item) {
        const yaml_node_t *last =
            yaml_document_get_node(&change->document, node->data.sequence.items.top[-1]);
        at = offset_of(change->text, last->end_mark);
        splice(&entry, 0, 0, ", ");
    } else if (flow && !empty) {
        buf_puts(&entry, ", ");
    }
    splice(change->text, at, at, buf_str(&entry));
}

static void replace_scalar(struct change *change, const yaml_node_t *node, int level, size_t indent,
                           bool flow)
{
    AUTO_BUF struct buf rest = {0};
    size_t from = offset_of(change->text, node->start_mark),
           to = offset_of(change->text, node->end_mark);
    if (from < to && change->is_item && level == change->depth) {
        buf_printf(&rest, " [%.*s, ", (int)(to - from), change->text->data + from);
        write_scalar(change->value, &rest);
        buf_u8(&rest, ']');
    } else {
        write_rest(change, level, indent, flow || from < to, &rest);
    }
    if (*rest.data != ' ')
        from = to = after_block(change, node);
    splice(change->text, from, to, buf_str(&rest) + (from < to));
}

static bool same_key(const char *a, const char *b)
{
    for (; *a && (*a == *b || (strchr("-_", *a) && *b && strchr("-_", *b))); a++)
        b++;
    return *a == *b;
}

static void descend(struct change *change, const yaml_node_t *mapping, int level)
{
    for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
         pair < mapping->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(&change->document, pair->key);
        const yaml_node_t *value = yaml_document_get_node(&change->document, pair->value);
        bool last = level + 1 == change->depth;
        if (key->type != YAML_SCALAR_NODE ||
            strcmp((const char *)key->data.scalar.value, change->keys[level]) != 0)
            continue;
        if (value->type == YAML_SCALAR_NODE)
            replace_scalar(change, value, level + 1, key->start_mark.column, is_flow(mapping));
        else if (value->type == YAML_MAPPING_NODE && !last)
            descend(change, value, level + 1);
        else if (value->type == YAML_SEQUENCE_NODE && last && change->is_item)
            add_to(change, value, level + 1);
        return;
    }
    add_to(change, mapping, level);
}

static void apply(struct change *change)
{
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)buf_str(change->text),
                                 change->text->len);
    if (yaml_parser_load(&parser, &change->document)) {
        const yaml_node_t *root = yaml_document_get_root_node(&change->document);
        if (root && root->type == YAML_MAPPING_NODE)
            descend(change, root, 0);
        yaml_document_delete(&change->document);
    }
    yaml_parser_delete(&parser);
}

/* The file's own spelling of a key, which may have "-" for "_". */
static const char *spelling(json_object *mapping, const char *wanted)
{
    json_object_object_foreach(mapping, key, value)
        if (value && same_key(key, wanted))
            return key;
    return wanted;
}

static void add_items(struct change *change, json_object *expected, const char *key,
                      json_object *items)
{
    AUTO_STRV struct strv list = {0};
    struct err ignored;
    yaml_list("", expected, key, &list, &ignored);
    change->is_item = true;
    js_each(item, items) {
        change->value = json_object_get_string(item);
        if (strv_has(&list, change->value))
            continue;
        strv_add(&list, change->value);
        apply(change);
        js_set_strv(expected, key, &list);
    }
}

/* Changes the text, and `expected` alike. */
static void walk(struct change *change, int level, json_object *changes, json_object *expected)
{
    json_object_object_foreach(changes, name, value) {
        AUTO_FREE char *key = xstrdup(spelling(expected, name));
        change->keys[level] = key;
        change->depth = level + 1;
        if (json_object_is_type(value, json_type_array)) {
            add_items(change, expected, key, value);
        } else if (json_object_is_type(value, json_type_string)) {
            change->value = json_object_get_string(value);
            change->is_item = false;
            apply(change);
            js_set_str(expected, key, change->value);
        } else if (level + 1 < KEYS_MAX) {
            /* A copy, since an alias may share it. */
            json_object *inner = json_object_new_object(), *old = js_get(expected, key);
            if (json_object_is_type(old, json_type_object)) {
                json_object_object_foreach(old, old_key, old_value)
                    js_set(inner, old_key, json_object_get(old_value));
            }
            js_set(expected, key, inner);
            walk(change, level + 1, value, inner);
        }
        change->keys[level] = NULL;
    }
}

bool edit_text(const char *path, struct buf *text, json_object *changes, struct err *err)
{
    AUTO_JS json_object *expected = yaml_parse(path, buf_str(text), text->len, err);
    if (!expected)
        return false;
    if (json_object_object_length(expected) == 0) {
        bool open_line = text->len > 0 && text->data[text->len - 1] != '\n';
        buf_printf(text, "%sversion: 1%s", open_line ? line_end(text) : "", line_end(text));
        js_set_str(expected, "version", "1");
    }
    walk(&(struct change){.text = text}, 0, changes, expected);
    AUTO_JS json_object *result = yaml_parse(path, buf_str(text), text->len, err);
    return (result && json_object_equal(result, expected)) ||
           fail(err, "%s is written in a way that cannot be changed safely here; edit it by hand",
                path);
}

bool edit_file(const char *path, bool own, json_object *changes, struct err *err)
{
    AUTO_FREE char *real = own ? realpath(path, NULL) : NULL;
    AUTO_FREE char *folder = xstrndup(path, path_base(path) - path);
    AUTO_BUF struct buf text = {0};
    struct stat info = {.st_mode = own ? 0600 : 0644};
    path = real ? real : path;
    bool exists = lstat(path, &info) == 0;
    if (exists && !S_ISREG(info.st_mode))
        return fail(err, "%s is not a regular file", path);
    return (exists ? file_read(path, YAML_FILE_MAX, &text, err) : file_make_dirs(folder, err)) &&
           edit_text(path, &text, changes, err) &&
           file_replace(path, text.data, text.len, info.st_mode & 0777, true, err);
}
