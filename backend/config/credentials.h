/* Which keys a session gets: as a stand-in that the proxy replaces, for real, or not at all. */
#pragma once

#include "backend/config/plan.h"

/* Puts them in the plan's environment, and the real values of stand-ins in its part for the proxy.
 */
bool credentials_plan(const struct wish *wish, struct plan *plan, struct err *err);
/* As "list --json" shows them. */
json_object *credentials_describe(const struct spec *spec);
