/* What a held call asks for, read from the caller's memory. */
#pragma once

#include "backend/base/strv.h"
#include "backend/init/filter.h"

struct call {
    char *path;
    struct strv argv; /* never empty */
    bool cut;         /* the rest of argv is past the limits of rule.h */
};

/* False when the memory is closed to us, or an address is bad. Free it whatever the result. */
bool caller_read(const struct held *held, struct call *call);
/* One path, or NULL. The caller frees it. */
char *caller_read_path(const struct held *held, uint64_t address);
void call_free(struct call *call);
