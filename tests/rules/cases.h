/* Reads cases.txt. */
#pragma once

#include "backend/base/strv.h"

struct rule_case {
    const char *rule, *how;
    struct strv command;
};

/* Fails the test, naming the line, for each case where `is_denied` disagrees. */
void cases_check(bool (*is_denied)(const struct rule_case *));
