/* The LSM program, loaded from the copy inside abx-guard. It stays while a link is open. */
#pragma once

#include "backend/base/strv.h"
#include "bpf/cgroup.h"
#include "bpf/shared.h"

enum {
    PROGRAM_LINKS = 2
};

struct program {
    int links[PROGRAM_LINKS];
    int rules, state, denials; /* the maps */
};

/* It binds nothing until it has rules. */
bool program_load(struct program *program, struct err *err);
/* Replaces them in one step. */
bool program_set_rules(const struct program *program, const struct cgroup *cgroup,
                       const struct strv *rules, struct err *err);
bool program_set_level(const struct program *program, uint64_t level, struct err *err);
/* How many denials the ring buffer has had no room for. */
uint64_t program_lost(const struct program *program);
