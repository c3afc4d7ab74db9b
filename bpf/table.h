/* Block rules in the form that the LSM program reads. */
#pragma once

#include "backend/base/err.h"
#include "backend/base/strv.h"
#include "bpf/shared.h"

bool table_compile(const struct strv *texts, struct lsm_rules *table, struct err *err);
