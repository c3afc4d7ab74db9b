/* The seccomp engine for block rules: it answers for each exec below abx-init. */
#pragma once

#include <sys/types.h>

#include "backend/base/strv.h"
#include "backend/init/denials.h"
#include "backend/rules/rule.h"

/* All zeros is off. */
struct blocker {
    bool on;
    int listener;
    struct rule *rules;
    size_t count;
    struct denials denials;
    pid_t last_denied;
    char last_reason[RULE_TEXT_MAX + 128];
};

/* Installs the filter, unless there are no rules. */
bool blocker_start(struct blocker *blocker, const struct strv *rules, struct err *err);
/* On failure the old rules stay. */
bool blocker_set_rules(struct blocker *blocker, const struct strv *rules, struct err *err);
/* What to wait on, or -1. */
int blocker_fd(const struct blocker *blocker);
/* Answers one exec, if one waits. */
void blocker_serve(struct blocker *blocker);
