/* The system's secret store: a Secret Service, through secret-tool. No call waits for long. */
#pragma once

#include "backend/base/err.h"

/* An item is known by a name, and by the `owner` that keeps one set of them from another. */
bool keyring_store(const char *owner, const char *name, const char *value, struct err *err);
/* The caller frees it. */
char *keyring_lookup(const char *owner, const char *name, struct err *err);
bool keyring_clear(const char *owner, const char *name, struct err *err);

/* After a failure: whether that is because nobody here could use a store, as on a server. */
bool keyring_is_absent(const struct err *failure);
