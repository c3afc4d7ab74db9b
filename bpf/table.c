#include "bpf/table.h"

#include <string.h>

#include "backend/proto/init.h"
#include "backend/rules/rule.h"

#define SAME(a, b) _Static_assert((int)(a) == (int)(b), #a " differs from " #b)
SAME(LSM_RULES, RULES_MAX);
SAME(LSM_WORDS, RULE_WORDS_MAX);
SAME(LSM_WORD_MAX, RULE_WORD_MAX);
SAME(LSM_TEXT_SIZE, RULE_TEXT_MAX + 1);
SAME(LSM_ARGS_MAX, RULE_ARGS_MAX);
SAME(LSM_ARG_BYTES_MAX, RULE_ARG_BYTES_MAX);
_Static_assert(LSM_COMMAND_SIZE > INIT_COMMAND_LINE_MAX + 1, "a line that was cut shows as cut");

static __u64 hash(__u64 sum, const char *text)
{
    for (; *text; text++)
        sum = LSM_HASH_ADD(sum, *text);
    return sum;
}

static void compile(const struct rule *rule, struct lsm_rule *out)
{
    *out = (struct lsm_rule){.program = hash(LSM_HASH_START, rule->program),
                             .operand_count = rule->operand_count,
                             .option_count = rule->option_count};
    memcpy(out->text, rule->text, sizeof out->text);
    if (rule->operand_count)
        out->joined = hash(hash(out->program, "-"), rule->operands[0]);
    for (size_t i = 0; i < rule->operand_count; i++)
        out->operands[i] = hash(LSM_HASH_START, rule->operands[i]);
    for (size_t i = 0; i < rule->option_count; i++) {
        out->options[i] = hash(LSM_HASH_START, rule->options[i]);
        out->clusters[i] = rule_cluster(rule->options[i]);
    }
}

bool table_compile(const struct strv *texts, struct lsm_rules *table, struct err *err)
{
    if (texts->len > RULES_MAX)
        return fail_usage(err, "a session has at most %d block rules", RULES_MAX);
    memset(table->by_name, 0, sizeof table->by_name);
    for (table->count = 0; table->count < texts->len; table->count++) {
        struct rule rule;
        if (!rule_parse(texts->items[table->count], &rule, err))
            return false;
        struct lsm_rule *compiled = &table->rules[table->count];
        compile(&rule, compiled);
        table->by_name[LSM_BUCKET(compiled->program)] |= 1ULL << table->count;
        table->by_name[LSM_BUCKET(compiled->joined)] |= 1ULL << table->count;
    }
    return true;
}
