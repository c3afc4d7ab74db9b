/* The "status" section of an agent.yaml: how to tell from a pane what its agent is doing. */
#pragma once

#include "backend/base/js.h"
#include "backend/proto/state.h"

enum {
    STATUS_RULES_MAX = 64
};

/* In the order in which they are believed. */
enum status_source {
    SOURCE_TITLE,
    SOURCE_NOTIFICATION,
    SOURCE_SCREEN,
    SOURCE_COUNT
};

struct status_rule {
    enum state state;
    enum status_source source;
    int rows; /* of the screen: this many of the last that are not blank */
    struct pcre2_real_code_8 *pattern;
    char *detail; /* may name groups, as $1 */
};

/* All zeros has no rules. */
struct status_rules {
    struct status_rule *items;
    size_t count;
};

extern const char *const status_source_names[SOURCE_COUNT];

/* `section` may be NULL. `path` is for errors. Free `rules` whatever the result. */
bool status_rules_read(const char *path, json_object *section, struct status_rules *rules,
                       struct err *err);
void status_rules_free(struct status_rules *rules);
/* Within a fixed budget, since a pane writes the text. Appends what matched, and the detail. */
bool status_rule_match(const struct status_rule *rule, const char *text, struct buf *matched,
                       struct buf *detail);
