#include "tests/rules/cases.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "tests/unit/check.h"

static void add_word(struct strv *command, char *word)
{
    char *mark = strpbrk(word, "*^");
    size_t count = mark ? strtoul(mark + 1, NULL, 10) : 1;
    if (mark && *mark == '^') {
        strv_take(command, memset(xcalloc(count + 1, 1), word[0], count));
        return;
    }
    while (count-- > 0)
        strv_take(command, xstrndup(word, strcspn(word, "*")));
}

static bool holds(const char *line, bool (*is_denied)(const struct rule_case *))
{
    AUTO_FREE char *copy = xstrdup(line);
    char *rest = copy, *fields[4];
    for (size_t i = 0; i < COUNT(fields); i++) {
        if (!rest)
            return false;
        fields[i] = text_trim(strsep(&rest, "|"));
    }
    struct rule_case one = {.rule = fields[1], .how = fields[2]};
    while (fields[3])
        add_word(&one.command, strsep(&fields[3], " "));
    bool agrees = strcmp(fields[0], is_denied(&one) ? "deny" : "run") == 0;
    strv_free(&one.command);
    return agrees;
}

void cases_check(bool (*is_denied)(const struct rule_case *))
{
    AUTO_BUF struct buf text = {0};
    struct err err;
    assert_true(file_read("abx-data/tests/rules/cases.txt", 1 << 20, &text, &err));
    size_t count = 0, wrong = 0;
    for (char *rest = buf_str(&text), *line; (line = strsep(&rest, "\n"));) {
        if (!line[0] || line[0] == '#')
            continue;
        count++;
        if (!holds(line, is_denied)) {
            print_error("does not hold: %s\n", line);
            wrong++;
        }
    }
    assert_true(count > 0);
    assert_int_equal(wrong, 0);
}
