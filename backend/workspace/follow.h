/*
 * Moving a checkout of the user's along with its branch, as a fast-forward would: their staged and
 * unstaged changes stay. It runs with the mirror's settings, so no filter and no hook runs.
 */
#pragma once

#include "backend/workspace/workspace.h"

/* Fails if that would cost the user anything. */
bool follow_check(const struct workspace *ws, const struct repo *checkout, const char *from,
                  const char *to, struct err *err);
bool follow_move(const struct workspace *ws, const struct repo *checkout, const char *from,
                 const char *to, struct err *err);
