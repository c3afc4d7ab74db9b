#include "backend/status/rules.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

#include "backend/config/prefs.h"
#include "backend/config/value.h"
#include "backend/config/yaml.h"
#include "vt/term.h"

enum {
    DEFAULT_ROWS = 30,
    MATCH_STEPS = 20000,
    TEXT_MAX = 16 << 10
};

const char *const status_source_names[SOURCE_COUNT] = {"title", "notification", "screen"};

static bool read_pattern(const char *path, json_object *item, struct status_rule *rule,
                         struct err *err)
{
    AUTO_FREE char *text = NULL;
    int given = 0, code;
    for (enum status_source source = 0; source < SOURCE_COUNT; source++) {
        if (!yaml_text(path, item, status_source_names[source], &text, err))
            return false;
        if (js_get(item, status_source_names[source])) {
            rule->source = source;
            given++;
        }
    }
    if (given != 1)
        return yaml_fail(path, item, err, "a rule needs one of title, notification and screen");
    PCRE2_SIZE at;
    PCRE2_UCHAR why[128];
    rule->pattern = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
                                  PCRE2_UTF | PCRE2_MULTILINE, &code, &at, NULL);
    if (rule->pattern)
        return true;
    pcre2_get_error_message(code, why, sizeof why);
    return yaml_fail(path, item, err, "bad pattern, at offset %zu: %s", at, (const char *)why);
}

static bool read_rule(const char *path, json_object *item, struct status_rule *rule,
                      struct err *err)
{
    static const char *const keys[] = {"state",  "title", "notification", "screen", "rows",
                                       "detail", NULL};
    static const struct value_type states = {VALUE_CHOICE, .choices = "working|blocked|done|idle"};
    static const struct value_type row_counts = {VALUE_COUNT, 1, VT_MAX_ROWS, NULL};
    int64_t state, rows = DEFAULT_ROWS;
    if (!yaml_check_keys(path, item, keys, err) || !read_pattern(path, item, rule, err) ||
        !yaml_text(path, item, "detail", &rule->detail, err))
        return false;
    if (!value_parse(&states, js_str(item, "state", ""), &state, err) ||
        (js_get(item, "rows") && !value_parse(&row_counts, js_str(item, "rows", ""), &rows, err)))
        return yaml_fail(path, item, err, "%s", err->text);
    rule->state = STATE_WORKING + state;
    rule->rows = (int)rows;
    return true;
}

bool status_rules_read(const char *path, json_object *section, struct status_rules *rules,
                       struct err *err)
{
    static const char *const keys[] = {"rules", "approve", "refuse", NULL};
    json_object *list = js_get(section, "rules");
    AUTO_STRV struct strv names = {0};
    *rules = (struct status_rules){0};
    if (!section)
        return true;
    if (!yaml_check_keys(path, section, keys, err) ||
        !prefs_read_keys(path, section, "approve", &names, err) ||
        !prefs_read_keys(path, section, "refuse", &names, err))
        return false;
    if (list && (!json_object_is_type(list, json_type_array) || js_len(list) > STATUS_RULES_MAX))
        return yaml_fail(path, list, err, "\"rules\" takes a list of up to %d", STATUS_RULES_MAX);
    rules->items = xcalloc(js_len(list), sizeof *rules->items);
    js_each(item, list)
        if (!read_rule(path, item, &rules->items[rules->count++], err))
            return false;
    return true;
}

void status_rules_free(struct status_rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        pcre2_code_free(rules->items[i].pattern);
        free(rules->items[i].detail);
    }
    free(rules->items);
    *rules = (struct status_rules){0};
}

static const char *last_rows(const char *text, int rows)
{
    const char *end = text + strlen(text), *at = end;
    while (at > text && rows > 0 && end - at < TEXT_MAX) {
        const char *line_end = --at;
        while (at > text && at[-1] != '\n')
            at--;
        rows -= at < line_end;
    }
    return at;
}

bool status_rule_match(const struct status_rule *rule, const char *text, struct buf *matched,
                       struct buf *detail)
{
    if (rule->source == SOURCE_SCREEN)
        text = last_rows(text, rule->rows);
    pcre2_match_context *limits = pcre2_match_context_create(NULL);
    pcre2_match_data *match = pcre2_match_data_create_from_pattern(rule->pattern, NULL);
    pcre2_set_match_limit(limits, MATCH_STEPS);
    bool found =
        pcre2_match(rule->pattern, (PCRE2_SPTR)text, strlen(text), 0, 0, match, limits) > 0;
    const PCRE2_SIZE *span = pcre2_get_ovector_pointer(match);
    if (found && span[0] <= span[1])
        buf_add(matched, text + span[0], span[1] - span[0]);
    PCRE2_SIZE len = TEXT_MAX;
    if (found && rule->detail &&
        pcre2_substitute(rule->pattern, (PCRE2_SPTR)text, strlen(text), 0,
                         PCRE2_SUBSTITUTE_MATCHED | PCRE2_SUBSTITUTE_REPLACEMENT_ONLY |
                             PCRE2_SUBSTITUTE_UNSET_EMPTY,
                         match, limits, (PCRE2_SPTR)rule->detail, PCRE2_ZERO_TERMINATED,
                         (PCRE2_UCHAR *)buf_room(detail, len), &len) > 0)
        detail->len += len;
    pcre2_match_data_free(match);
    pcre2_match_context_free(limits);
    return found;
}
