#include "backend/config/yaml.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/outside.h"

struct loader {
    yaml_parser_t parser;
    yaml_event_t event;
    json_object *anchors;
    size_t merged;
    const char *path;
    struct err *err;
};

static json_object *read_value(struct loader *loader, int depth);

static bool refuse(struct loader *loader, const char *why)
{
    return fail(loader->err, "%s:%zu: %s", loader->path, loader->event.start_mark.line + 1, why);
}

static bool next_event(struct loader *loader)
{
    yaml_event_delete(&loader->event);
    const yaml_parser_t *parser = &loader->parser;
    if (yaml_parser_parse(&loader->parser, &loader->event))
        return true;
    if (parser->error == YAML_READER_ERROR)
        return fail(loader->err, "%s: %s at byte %zu; save the file as UTF-8", loader->path,
                    parser->problem, parser->problem_offset);
    return fail(loader->err, "%s:%zu: %s%s%s", loader->path, parser->problem_mark.line + 1,
                parser->problem, parser->context ? " " : "",
                parser->context ? parser->context : "");
}

static void set_line(json_object *value, size_t line)
{
    json_object_set_userdata(value, (void *)(line + 1), NULL);
}

static bool read_sequence(struct loader *loader, json_object *list, int depth)
{
    while (next_event(loader)) {
        if (loader->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        json_object *item = read_value(loader, depth + 1);
        if (!item)
            break;
        json_object_array_add(list, item);
    }
    return false;
}

/* The key "<<" lends the keys of other mappings, where this one lacks them. */
static bool merge(struct loader *loader, json_object *mapping, json_object *lender)
{
    if (!json_object_is_type(lender, json_type_object))
        return yaml_fail(loader->path, lender, loader->err, "\"<<\" takes a mapping");
    json_object_object_foreach(lender, key, value) {
        if (++loader->merged > YAML_MERGED_MAX)
            return refuse(loader, "\"<<\" brings in too many keys");
        if (!js_get(mapping, key))
            js_set(mapping, key, json_object_get(value));
    }
    return true;
}

static bool finish_mapping(struct loader *loader, json_object *mapping)
{
    AUTO_JS json_object *lenders = json_object_get(js_get(mapping, "<<"));
    json_object_object_del(mapping, "<<");
    if (!json_object_is_type(lenders, json_type_array))
        return !lenders || merge(loader, mapping, lenders);
    js_each(lender, lenders)
        if (!merge(loader, mapping, lender))
            return false;
    return true;
}

static bool read_mapping(struct loader *loader, json_object *mapping, int depth)
{
    while (next_event(loader)) {
        if (loader->event.type == YAML_MAPPING_END_EVENT)
            return finish_mapping(loader, mapping);
        if (loader->event.type != YAML_SCALAR_EVENT)
            return refuse(loader, "a key must be plain text");
        AUTO_FREE char *key = xstrdup((const char *)loader->event.data.scalar.value);
        size_t line = loader->event.start_mark.line;
        if (js_get(mapping, key))
            return fail(loader->err, "%s:%zu: \"%s\" is given twice", loader->path, line + 1, key);
        json_object *value = next_event(loader) ? read_value(loader, depth + 1) : NULL;
        if (!value)
            break;
        set_line(value, line);
        js_set(mapping, key, value);
    }
    return false;
}

/* An alias shares its anchor's value, so that no file can expand without bound. */
static json_object *read_alias(struct loader *loader)
{
    json_object *value = js_get(loader->anchors, (const char *)loader->event.data.alias.anchor);
    if (!value)
        refuse(loader, "this alias has no anchor; text that starts with * needs quotes");
    return json_object_get(value);
}

static bool is_null(const yaml_event_t *event)
{
    const char *text = (const char *)event->data.scalar.value;
    return event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           (strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0);
}

static json_object *read_value(struct loader *loader, int depth)
{
    const yaml_event_t *event = &loader->event;
    size_t line = event->start_mark.line;
    AUTO_FREE char *anchor = NULL;
    AUTO_JS json_object *value = NULL;
    bool ok;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(loader);
    if (depth > YAML_DEPTH_MAX) {
        ok = refuse(loader, "nested more than 16 levels deep");
    } else if (event->type == YAML_SEQUENCE_START_EVENT) {
        anchor = xstrdup((const char *)event->data.sequence_start.anchor);
        value = json_object_new_array();
        ok = read_sequence(loader, value, depth);
    } else if (event->type == YAML_MAPPING_START_EVENT) {
        anchor = xstrdup((const char *)event->data.mapping_start.anchor);
        value = json_object_new_object();
        ok = read_mapping(loader, value, depth);
    } else {
        const char *text = (const char *)event->data.scalar.value;
        anchor = xstrdup((const char *)event->data.scalar.anchor);
        value = json_object_new_string(is_null(event) ? "" : text);
        ok = strlen(text) == event->data.scalar.length || refuse(loader, "text cannot hold a NUL");
    }
    if (!ok)
        return NULL;
    set_line(value, line);
    if (anchor)
        js_set(loader->anchors, anchor, json_object_get(value));
    return json_object_get(value);
}

bool yaml_is_empty(json_object *value)
{
    return !value ||
           (json_object_is_type(value, json_type_string) && !json_object_get_string_len(value));
}

size_t yaml_line(json_object *value)
{
    size_t line = value ? (size_t)json_object_get_userdata(value) : 0;
    return line ? line : 1;
}

static json_object *read_stream(struct loader *loader)
{
    AUTO_JS json_object *top = NULL;
    while (next_event(loader)) {
        if (loader->event.type == YAML_STREAM_END_EVENT)
            return top ? json_object_get(top) : json_object_new_object();
        if (loader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        AUTO_JS json_object *value = next_event(loader) ? read_value(loader, 0) : NULL;
        if (!value)
            break;
        if (yaml_is_empty(value))
            continue;
        if (top || !json_object_is_type(value, json_type_object)) {
            yaml_fail(loader->path, value, loader->err, "%s",
                      top ? "a second document begins here" : "expected lines of \"key: value\"");
            break;
        }
        top = json_object_get(value);
    }
    return NULL;
}

/* What an editor or a web page leaves behind, and the parser's own message does not name. */
static void add_hint(const char *bytes, size_t len, struct err *err)
{
    static const char *const hints[][2] = {
        {"\n\t", "is indented with a tab; use spaces"},
        {"```", "has a Markdown fence; remove it"},
        {"\xc2\xa0", "has a no-break space; use a plain one"},
        {" *.", "has a pattern that starts with *; put it in quotes"},
        {"[*.", "has a pattern that starts with *; put it in quotes"},
    };
    for (size_t i = 0; i < COUNT(hints); i++) {
        const char *found = memmem(bytes, len, hints[i][0], strlen(hints[i][0]));
        size_t line = 1;
        for (const char *at = bytes; found && at <= found; at++)
            line += *at == '\n';
        if (found)
            fail(err, "%s (line %zu %s)", err->text, line, hints[i][1]);
    }
}

json_object *yaml_parse(const char *path, const char *bytes, size_t len, struct err *err)
{
    struct loader loader = {.anchors = json_object_new_object(), .path = path, .err = err};
    yaml_parser_initialize(&loader.parser);
    yaml_parser_set_input_string(&loader.parser, (const unsigned char *)bytes, len);
    json_object *top = read_stream(&loader);
    yaml_event_delete(&loader.event);
    yaml_parser_delete(&loader.parser);
    json_object_put(loader.anchors);
    if (!top)
        add_hint(bytes, len, err);
    return top;
}

json_object *yaml_load(const char *path, struct err *err)
{
    AUTO_BUF struct buf text = {0};
    if (!file_read(path, YAML_FILE_MAX, &text, err))
        return NULL;
    return yaml_parse(path, buf_str(&text), text.len, err);
}

bool yaml_fail(const char *path, json_object *value, struct err *err, const char *format, ...)
{
    char text[sizeof err->text];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    return fail(err, "%s:%zu: %s", path, yaml_line(value), text);
}

bool yaml_check_keys(const char *path, json_object *value, const char *const *keys, struct err *err)
{
    if (yaml_is_empty(value))
        return true;
    if (!json_object_is_type(value, json_type_object))
        return yaml_fail(path, value, err, "expected lines of \"key: value\"");
    if (!keys)
        return true;
    json_object_object_foreach(value, key, item) {
        const char *const *known = keys;
        while (*known && strcmp(*known, key) != 0)
            known++;
        if (*known)
            continue;
        const char *meant = text_nearest(key, keys);
        if (meant)
            return yaml_fail(path, item, err, "unknown key \"%s\"; did you mean \"%s\"?", key,
                             meant);
        return yaml_fail(path, item, err, "unknown key \"%s\"", key);
    }
    return true;
}

bool yaml_check_version(const char *path, json_object *mapping, int newest, struct err *err)
{
    char *end;
    const char *text = js_str(mapping, "version", js_get(mapping, "version") ? "" : "1");
    long version = strtol(text, &end, 10);
    if (!*end && version >= 1 && version <= newest)
        return true;
    return yaml_fail(path, js_get(mapping, "version"), err,
                     "version \"%s\" is not known; the newest that this abx-tui reads is %d", text,
                     newest);
}

bool yaml_text(const char *path, json_object *mapping, const char *key, char **out, struct err *err)
{
    json_object *value = js_get(mapping, key);
    if (!value)
        return true;
    if (!json_object_is_type(value, json_type_string))
        return yaml_fail(path, value, err, "\"%s\" takes one value", key);
    free(*out);
    *out = xstrdup(json_object_get_string(value));
    return true;
}

bool yaml_assignments(const char *path, json_object *mapping, struct strv *out, struct err *err)
{
    if (!json_object_is_type(mapping, json_type_object))
        return yaml_check_keys(path, mapping, NULL, err);
    json_object_object_foreach(mapping, name, value) {
        if (!variable_check_name(name, err))
            return yaml_fail(path, value, err, "%s", err->text);
        if (!json_object_is_type(value, json_type_string))
            return yaml_fail(path, value, err, "\"%s\" takes one value", name);
        strv_addf(out, "%s=%s", name, json_object_get_string(value));
    }
    return true;
}

bool yaml_list(const char *path, json_object *mapping, const char *key, struct strv *out,
               struct err *err)
{
    json_object *value = js_get(mapping, key);
    if (yaml_is_empty(value))
        return true;
    if (json_object_is_type(value, json_type_object))
        return yaml_fail(path, value, err, "\"%s\" takes a list", key);
    if (json_object_is_type(value, json_type_string))
        strv_add(out, json_object_get_string(value));
    js_each(item, value) {
        if (!json_object_is_type(item, json_type_string))
            return yaml_fail(path, item, err, "each item of \"%s\" must be text", key);
        strv_add(out, json_object_get_string(item));
    }
    return true;
}
