/* What the LSM program and abx-guard both see. It includes nothing that needs a C library. */
#pragma once

#include <linux/types.h>

/* Those of backend/rules/rule.h; table.c asserts that they agree. */
enum {
    LSM_RULES = 64,
    LSM_WORDS = 8,
    LSM_WORD_MAX = 63,
    LSM_TEXT_SIZE = 256,
    LSM_ARGS_MAX = 1024,
    LSM_ARG_BYTES_MAX = 64 << 10,
    LSM_COMMAND_SIZE = 704
};

/* Words are compared by their FNV-1a hash. A collision can only deny a command, never pass one. */
#define LSM_HASH_START 0xcbf29ce484222325ULL
#define LSM_HASH_ADD(hash, byte) (((hash) ^ (__u8)(byte)) * 0x100000001b3ULL)
#define LSM_BUCKET(hash) ((__u8)(hash))

struct lsm_rule {
    __u64 program;
    __u64 joined; /* of "git-push" for git:push; 0 without an operand */
    __u64 operands[LSM_WORDS], options[LSM_WORDS];
    __u64 clusters[LSM_WORDS]; /* an option's letters, if they may come in any order; else 0 */
    __u32 operand_count, option_count;
    char text[LSM_TEXT_SIZE];
};

/* The value of the map "rules", whose key is a cgroup's id. */
struct lsm_rules {
    __u64 count;
    __u64 by_name[256]; /* by the LSM_BUCKET of a name: a bit for each rule that may be about it */
    struct lsm_rule rules[LSM_RULES];
};

/* The one value of the map "state". */
struct lsm_state {
    __u64 level; /* how deep the sandbox's cgroup lies */
    __u64 lost;  /* denials for which the ring buffer had no room */
};

/* A record of the ring buffer "denials". */
struct lsm_denial {
    __u64 stderr_inode;
    __u32 stderr_mode;
    __u32 too_long;
    __u64 command_len;
    char rule[LSM_TEXT_SIZE];
    /* Words with a NUL after each. The second half is room for the last to overshoot. */
    char command[2 * LSM_COMMAND_SIZE];
};
