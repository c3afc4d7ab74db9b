/*
 * What the browser may ask of a launch. The measure is what the user's own files give the same
 * agent in the same folder: a field or a profile may not open more than that.
 */
#pragma once

#include "backend/config/plan.h"

/* Before planning. The wish's folders are resolved and lie below `roots`. */
bool bounds_check_wish(const struct paths *paths, const struct strv *roots, const struct wish *wish,
                       struct err *err);
/* After it, since a folder may have been swapped for a link in between. */
bool bounds_check_plan(const struct strv *roots, const struct wish *wish, const struct plan *plan,
                       struct err *err);
/* Whether a list of lists.h may be added to. */
bool bounds_allow_list(const char *name);
