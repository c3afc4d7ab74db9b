/* The matcher. Only the first RULE_WORD_MAX + 1 bytes of an argument, and its length, count. */
#include <stdint.h>
#include <string.h>

#include "backend/rules/rule.h"

enum {
    CLUSTER_MAX = 3 /* letters; a rule's longer word, like -delete, is one option */
};

struct progress {
    size_t operands;  /* how many of the rule's were seen, in order */
    unsigned options; /* a bit for each of the rule's that was seen whole */
    uint64_t letters; /* the short options seen */
    bool after_option, other_command;
};

/* A bit for each letter of a word like -rf, up to the first byte that is no letter. */
static uint64_t letters_of(const char *word, size_t *count)
{
    uint64_t letters = 0;
    for (*count = 0; *count < RULE_WORD_MAX; ++*count) {
        char c = word[*count + 1];
        if ((c < 'a' || c > 'z') && (c < 'A' || c > 'Z'))
            break;
        letters |= 1ULL << (c - 'A');
    }
    return letters;
}

static bool may_take_value(const char *option)
{
    return strcmp(option, "--") != 0 && strncmp(option, "--no-", 5) != 0 &&
           !memchr(option, '=', strnlen(option, RULE_WORD_MAX + 1));
}

static void see_option(const struct rule *rule, const char *arg, struct progress *seen)
{
    for (size_t i = 0; i < rule->option_count; i++) {
        size_t len = strlen(rule->options[i]);
        if (strncmp(arg, rule->options[i], len) == 0 && (!arg[len] || arg[len] == '='))
            seen->options |= 1U << i;
    }
    size_t count;
    seen->letters |= letters_of(arg, &count);
    seen->after_option = may_take_value(arg);
}

static void see_operand(const struct rule *rule, const char *arg, struct progress *seen)
{
    if (seen->operands < rule->operand_count && strcmp(arg, rule->operands[seen->operands]) == 0)
        seen->operands++;
    /* We do not know which options take a value, so a word after one decides nothing. */
    else if (rule->operand_count && !seen->operands && !seen->after_option && arg[0] != '+')
        seen->other_command = true;
    seen->after_option = false;
}

uint64_t rule_cluster(const char *option)
{
    size_t count;
    uint64_t letters = letters_of(option, &count);
    return count <= CLUSTER_MAX && !option[count + 1] ? letters : 0;
}

static bool has_options(const struct rule *rule, const struct progress *seen)
{
    for (size_t i = 0; i < rule->option_count; i++) {
        uint64_t cluster = rule_cluster(rule->options[i]);
        if (!(seen->options >> i & 1) && !(cluster && (seen->letters & cluster) == cluster))
            return false;
    }
    return true;
}

static bool is_too_long(const struct rule_exec *exec)
{
    if (exec->cut || exec->count > RULE_ARGS_MAX)
        return true;
    size_t bytes = 0;
    for (size_t i = 0; i < exec->count; i++)
        bytes += strnlen(exec->args[i], RULE_ARG_BYTES_MAX) + 1;
    return bytes > RULE_ARG_BYTES_MAX;
}

/* A name like git-push stands for the program and its first operand. */
static bool is_named(const struct rule *rule, const struct rule_exec *exec, struct progress *seen)
{
    bool named = false;
    size_t len = strlen(rule->program);
    for (size_t i = 0; i < RULE_NAMES; i++) {
        const char *name = exec->names[i];
        if (strncmp(name, rule->program, len) != 0)
            continue;
        if (rule->operand_count && name[len] == '-' && !strcmp(name + len + 1, rule->operands[0]))
            seen->operands = 1;
        named |= !name[len] || seen->operands;
    }
    return named;
}

enum rule_verdict rule_match(const struct rule *rule, const struct rule_exec *exec)
{
    struct progress seen = {0};
    if (!is_named(rule, exec, &seen))
        return RULE_ALLOWS;
    if (seen.operands == rule->operand_count && rule->option_count == 0)
        return RULE_MATCHES;
    if (is_too_long(exec))
        return RULE_TOO_LONG;
    for (size_t i = 0; i < exec->count; i++) {
        const char *arg = exec->args[i];
        if (arg[0] == '-' && arg[1])
            see_option(rule, arg, &seen);
        else
            see_operand(rule, arg, &seen);
    }
    bool matches =
        !seen.other_command && seen.operands == rule->operand_count && has_options(rule, &seen);
    return matches ? RULE_MATCHES : RULE_ALLOWS;
}
