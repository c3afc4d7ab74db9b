/*
 * backend/rules/match.c as the verifier will take it: each loop is a bpf_loop, and each argument is
 * read once, a byte at a time, into a summary of fixed size.
 */
#pragma once

enum {
    CHUNK = 32, /* divides every page size, so that a chunk is readable whole or not at all */
    STRING_MAX = 2 << 20,
    SCRIPTS_MAX = 6, /* scripts that name scripts; the kernel allows fewer */
    NAMES = 3
};

enum verdict {
    ALLOWS,
    MATCHES,
    TOO_LONG,
    UNREADABLE
};

/* One exec, and the reading of it. */
struct exec {
    __u64 names[NAMES];
    __u32 count; /* of arguments after argv[0] */
    /* They lie side by side at `list`, after `skip` others, or with a `pointer_size` it is argv. */
    __u32 skip, pointer_size;
    __u32 inserted; /* how many of the first are the kernel's own, in the array `insertions` */
    __u64 list, insertions;

    /* The word being read. */
    __u64 at, hash, base_hash;
    __u32 len;
    __u8 in_kernel, ended, is_option, in_letters, has_equals, first;
    char chunk[CHUNK];

    /* Progress through the rules, and through one. */
    __u64 untried; /* a bit for each rule that may name it */
    __u64 letters;
    __u32 bytes, operands, options, rule;
    __u8 after_option, other_command, is_negation, verdict;
};

/* What a callback gets. Behind pointers, the verifier tracks no values and so ends quickly. */
struct turn {
    struct exec *exec;
    const struct lsm_rules *rules;
    const struct lsm_rule *rule; /* NULL while a word is only being measured */
};

#define HASH_2(a, b) LSM_HASH_ADD(LSM_HASH_ADD(LSM_HASH_START, a), b)
#define HASH_DASHES HASH_2('-', '-')
#define HASH_NO LSM_HASH_ADD(LSM_HASH_ADD(LSM_HASH_ADD(HASH_DASHES, 'n'), 'o'), '-')

/* 1 if they are equal. A branch here would double the verifier's paths for each word of a rule. */
static __always_inline __u64 equal(__u64 a, __u64 b)
{
    __u64 difference = a ^ b;
    barrier_var(difference);
    __u64 negative = -difference;
    barrier_var(negative);
    return ((difference | negative) >> 63) ^ 1;
}

static __always_inline void see_whole_option(struct exec *exec, const struct lsm_rule *rule)
{
#pragma unroll
    for (int i = 0; i < LSM_WORDS; i++)
        exec->options |= equal(rule->options[i], exec->hash) << i;
}

static __always_inline void see_option_byte(struct exec *exec, const struct lsm_rule *rule, __u8 c)
{
    __u8 lower = c | 0x20;
    if (exec->in_letters && lower >= 'a' && lower <= 'z')
        exec->letters |= 1ULL << ((c - 'A') & 63);
    else
        exec->in_letters = 0;
    if (exec->len == 5 && exec->hash == HASH_NO)
        exec->is_negation = 1;
    if (c == '=')
        exec->has_equals = 1;
    if (c == '=' || !c)
        see_whole_option(exec, rule);
}

static long read_byte(__u64 index, struct turn *turn)
{
    struct exec *exec = turn->exec;
    __u64 offset = exec->at % CHUNK;
    const void *start = (const void *)(exec->at - offset);
    if ((index == 0 || offset == 0) &&
        (exec->in_kernel ? bpf_probe_read_kernel(exec->chunk, CHUNK, start)
                         : bpf_copy_from_user(exec->chunk, CHUNK, start)) != 0)
        return 1;
    __u8 c = exec->chunk[offset];
    exec->at++;
    if (exec->len == 0)
        exec->first = c;
    if (exec->len == 1 && exec->first == '-' && c)
        exec->is_option = exec->in_letters = 1;
    if (exec->is_option && exec->len <= LSM_WORD_MAX && turn->rule)
        see_option_byte(exec, turn->rule, c);
    if (!c) {
        exec->ended = 1;
        return 1;
    }
    exec->len++;
    exec->hash = LSM_HASH_ADD(exec->hash, c);
    exec->base_hash = c == '/' ? LSM_HASH_START : LSM_HASH_ADD(exec->base_hash, c);
    return 0;
}

/* Reads the word at `at`, and leaves that just past it. False when it cannot be read. */
static __always_inline int read_word(struct exec *exec, const struct lsm_rule *rule)
{
    struct turn turn = {.exec = exec, .rule = rule};
    exec->hash = exec->base_hash = LSM_HASH_START;
    exec->len = exec->ended = exec->is_option = exec->has_equals = exec->is_negation = 0;
    bpf_loop(STRING_MAX, read_byte, &turn, 0);
    return exec->ended;
}

/* Sets names[slot] to the hash of the path's last part. False when it cannot be read. */
__noinline int read_name(struct exec *exec, __u64 slot, __u64 path, __u64 in_kernel)
{
    if (!exec || slot >= NAMES)
        return 0;
    exec->at = path;
    exec->in_kernel = in_kernel;
    int ended = read_word(exec, NULL);
    exec->names[slot] = exec->base_hash;
    return ended;
}

/* argv[index] of the caller, or 0. */
static __always_inline __u64 pointer_at(const struct exec *exec, __u64 index)
{
    __u64 pointer = 0, size = exec->pointer_size;
    const void *place = (const void *)(exec->list + index * size);
    if (size == 4)
        bpf_copy_from_user(&pointer, 4, place);
    else
        bpf_copy_from_user(&pointer, 8, place);
    return pointer;
}

static __always_inline void find_argument(struct exec *exec, __u32 index)
{
    exec->in_kernel = index < exec->inserted;
    if (exec->in_kernel)
        bpf_probe_read_kernel(&exec->at, sizeof exec->at,
                              (const __u64 *)exec->insertions + (exec->inserted - 1 - index));
    else if (exec->pointer_size)
        exec->at = pointer_at(exec, 1 + index - exec->inserted);
}

static __always_inline void see_operand(struct exec *exec, const struct lsm_rule *rule)
{
    __u32 next = exec->operands;
    if (next < rule->operand_count && rule->operands[next % LSM_WORDS] == exec->hash)
        exec->operands++;
    else if (rule->operand_count && !next && !exec->after_option && exec->first != '+')
        exec->other_command = 1;
    exec->after_option = 0;
}

static long see_argument(__u64 index, struct turn *turn)
{
    struct exec *exec = turn->exec;
    find_argument(exec, index);
    if (!read_word(exec, turn->rule)) {
        exec->verdict = UNREADABLE;
        return 1;
    }
    if ((__u32)index < exec->skip) {
        exec->letters = exec->options = 0;
        return 0;
    }
    exec->bytes += exec->len + 1;
    if (exec->bytes > LSM_ARG_BYTES_MAX) {
        exec->verdict = TOO_LONG;
        return 1;
    }
    int ends_options = exec->len == 2 && exec->hash == HASH_DASHES;
    if (exec->is_option)
        exec->after_option = !ends_options && !exec->is_negation && !exec->has_equals;
    else
        see_operand(exec, turn->rule);
    return 0;
}

static __always_inline int has_options(const struct exec *exec, const struct lsm_rule *rule)
{
    __u64 seen = exec->options, wanted = (1 << (rule->option_count & 15)) - 1;
#pragma unroll
    for (int i = 0; i < LSM_WORDS; i++) {
        __u64 cluster = rule->clusters[i];
        seen |= (equal(exec->letters & cluster, cluster) & ~equal(cluster, 0)) << i;
    }
    return (seen & wanted) == wanted;
}

static __always_inline __u64 is_a_name(const struct exec *exec, __u64 hash)
{
    return equal(exec->names[0], hash) | equal(exec->names[1], hash) | equal(exec->names[2], hash);
}

static __always_inline enum verdict match(struct turn *turn)
{
    struct exec *exec = turn->exec;
    const struct lsm_rule *rule = turn->rule;
    exec->operands = is_a_name(exec, rule->joined);
    if (!exec->operands && !is_a_name(exec, rule->program))
        return ALLOWS;
    if (exec->operands == rule->operand_count && rule->option_count == 0)
        return MATCHES;
    if (exec->count > LSM_ARGS_MAX)
        return TOO_LONG;
    exec->letters = exec->bytes = exec->options = exec->after_option = exec->other_command = 0;
    exec->at = exec->list;
    bpf_loop(exec->skip + exec->count, see_argument, turn, 0);
    if (exec->verdict != ALLOWS)
        return exec->verdict;
    return !exec->other_command && exec->operands == rule->operand_count && has_options(exec, rule)
               ? MATCHES
               : ALLOWS;
}

static __always_inline __u64 lowest_bit(__u64 bits)
{
    __u64 index = 0;
#pragma unroll
    for (int width = 32; width > 0; width /= 2)
        index += equal(bits >> index & ((1ULL << width) - 1), 0) * width;
    return index;
}

static long try_rule(__u64 round, struct turn *outer)
{
    __u64 untried = outer->exec->untried, index = lowest_bit(untried);
    if (!untried)
        return 1;
    struct turn turn = {.exec = outer->exec, .rule = &outer->rules->rules[index % LSM_RULES]};
    turn.exec->untried = untried & (untried - 1);
    turn.exec->rule = index;
    turn.exec->verdict = match(&turn);
    if (turn.exec->verdict != ALLOWS)
        return 1;
    return 0;
}

/* The verdict. Unless that allows, `exec->rule` says which rule gave it. */
__noinline int judge(struct exec *exec, const struct lsm_rules *rules)
{
    if (!exec || !rules)
        return UNREADABLE;
    exec->verdict = ALLOWS;
    exec->untried = rules->by_name[LSM_BUCKET(exec->names[0])] |
                    rules->by_name[LSM_BUCKET(exec->names[1])] |
                    rules->by_name[LSM_BUCKET(exec->names[2])];
    if (exec->untried)
        bpf_loop(LSM_RULES, try_rule, &(struct turn){.exec = exec, .rules = rules}, 0);
    return exec->verdict;
}
