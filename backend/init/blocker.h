/* The seccomp engine for block rules: it answers for each exec below abx-init. */
#pragma once

#include <sys/types.h>

#include "backend/base/strv.h"
#include "backend/init/asks.h"
#include "backend/init/denials.h"
#include "backend/init/file_calls.h"
#include "backend/rules/rule.h"

struct rule_list {
    struct rule *items;
    size_t count;
};

/* All zeros is off. */
struct blocker {
    bool on;      /* there are rules */
    bool listens; /* for those, or for file calls */
    struct file_calls files;
    int listener;
    struct rule_list rules, asking;
    struct asks asks;
    struct denials denials;
    pid_t last_denied, last_asked;
    char last_reason[RULE_TEXT_MAX + 128];
};

/* Installs the filter, unless there are no rules of either kind and no protected files. */
bool blocker_start(struct blocker *blocker, const struct init_spawn *request, struct err *err);
/* On failure the old rules stay. */
bool blocker_set_rules(struct blocker *blocker, const struct strv *rules, struct err *err);
/* What to wait on, or -1. */
int blocker_fd(const struct blocker *blocker);
/* Answers one call, if one waits, or keeps it for the user. */
void blocker_serve(struct blocker *blocker);
/* Passes on what the user has decided. */
void blocker_answer(struct blocker *blocker, uint32_t id, bool allowed);
