/* Refusing "git push" to a protected branch, whatever the transport. The proxy refuses it too. */
#pragma once

#include "backend/base/paths.h"
#include "backend/config/spec.h"

/* Where a sandbox sees the hooks. */
#define PUSH_HOOKS_TARGET "/run/abx-hooks"

/* The folder of the hooks. The caller frees it. */
char *push_hooks(const struct paths *paths);
/* Adds the fixed rules that keep git from skipping the hooks. */
void push_add_rules(struct spec *spec);
/* With protected branches: writes the hooks, and points the session's git at them. */
bool push_prepare(const struct paths *paths, const struct spec *spec, struct strv *env,
                  struct err *err);
