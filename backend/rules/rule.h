/*
 * Block rules and what they match, as docs/rules.md defines it. Sizes are fixed and the matcher
 * makes one pass over the arguments, so that a BPF program can follow the same definition.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "backend/base/err.h"

enum {
    RULES_MAX = 64,
    RULE_TEXT_MAX = 255,
    RULE_WORD_MAX = 63, /* bytes in the program's name, and in each word */
    RULE_WORDS_MAX = 8,
    RULE_ARGS_MAX = 1024,          /* arguments inspected, after argv[0] */
    RULE_ARG_BYTES_MAX = 64 << 10, /* and their size, with a NUL each */
    RULE_NAMES = 3
};

struct rule {
    char text[RULE_TEXT_MAX + 1];
    char program[RULE_WORD_MAX + 1];
    char operands[RULE_WORDS_MAX][RULE_WORD_MAX + 1];
    char options[RULE_WORDS_MAX][RULE_WORD_MAX + 1];
    size_t operand_count, option_count;
};

struct rule_exec {
    /* The last part of the path as called, of the file that it leads to, and of argv[0]. */
    const char *names[RULE_NAMES];
    char *const *args; /* after argv[0] */
    size_t count;
    bool cut; /* there are more arguments than these */
};

enum rule_verdict {
    RULE_ALLOWS,
    RULE_MATCHES,
    RULE_TOO_LONG /* denied too: the rule names the program, and the arguments are past a limit */
};

/* A bad rule is a usage error. */
bool rule_parse(const char *text, struct rule *rule, struct err *err);
bool rule_check(const char *text, struct err *err);
/* Whether they differ in nothing but spaces and the place of their options among the operands. */
bool rule_same(const char *one, const char *other);
/* A bit for each letter of an option like -rf, whose letters may come in any order; else 0. */
uint64_t rule_cluster(const char *option);
enum rule_verdict rule_match(const struct rule *rule, const struct rule_exec *exec);
