#include "backend/rules/rule.h"

#include <string.h>

static bool check_text(const char *text, struct err *err)
{
    if (strlen(text) > RULE_TEXT_MAX)
        return fail_usage(err, "a block rule is at most %d characters long", RULE_TEXT_MAX);
    for (const char *at = text; *at; at++)
        if (*at < ' ' || *at > '~')
            return fail_usage(err, "a block rule holds only printable ASCII characters");
    return true;
}

static bool take_program(const char *text, size_t len, struct rule *rule, struct err *err)
{
    bool has_colon = text[len] == ':';
    while (len > 0 && text[len - 1] == ' ')
        len--;
    if (len == 0)
        return fail_usage(err, "it names no program; write it as in git:push");
    if (!has_colon || memchr(text, ' ', len))
        return fail_usage(err, "a colon must follow the program's name, as in git: or git:push");
    if (memchr(text, '/', len))
        return fail_usage(err, "name the program without its folder, as in git:push");
    if (len > RULE_WORD_MAX)
        return fail_usage(err, "a program's name is at most %d characters long", RULE_WORD_MAX);
    memcpy(rule->program, text, len);
    return true;
}

static bool take_words(const char *at, struct rule *rule, struct err *err)
{
    for (size_t len; *(at += strspn(at, " ")); at += len) {
        len = strcspn(at, " ");
        if (len > RULE_WORD_MAX)
            return fail_usage(err, "a word is at most %d characters long", RULE_WORD_MAX);
        if (rule->operand_count + rule->option_count == RULE_WORDS_MAX)
            return fail_usage(err, "at most %d words can follow the colon", RULE_WORDS_MAX);
        if (at[0] == '-' && len > 1)
            memcpy(rule->options[rule->option_count++], at, len);
        else
            memcpy(rule->operands[rule->operand_count++], at, len);
    }
    return true;
}

static bool take_rule(const char *text, struct rule *rule, struct err *err)
{
    /* Taken literally they would match nothing that the writer meant, and nobody would notice. */
    if (strpbrk(text, "*\"'"))
        return fail_usage(err, "rules have no wildcards or quotes; git: blocks every use of git");
    text += strspn(text, " ");
    size_t len = strcspn(text, ":");
    return take_program(text, len, rule, err) && take_words(text + len + 1, rule, err);
}

bool rule_parse(const char *text, struct rule *rule, struct err *err)
{
    *rule = (struct rule){0};
    if (!check_text(text, err))
        return false;
    memcpy(rule->text, text, strlen(text) + 1);
    return take_rule(text, rule, err) || fail_wrap(err, "bad block rule \"%s\"", text);
}

bool rule_check(const char *text, struct err *err)
{
    struct rule rule;
    return rule_parse(text, &rule, err);
}

bool rule_same(const char *one, const char *other)
{
    struct rule a, b;
    struct err ignored;
    return rule_parse(one, &a, &ignored) && rule_parse(other, &b, &ignored) &&
           strcmp(a.program, b.program) == 0 &&
           memcmp(a.operands, b.operands, sizeof a.operands) == 0 &&
           memcmp(a.options, b.options, sizeof a.options) == 0;
}
