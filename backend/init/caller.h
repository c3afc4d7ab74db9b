/* What a held exec asks for, read from the caller's memory. */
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
void call_free(struct call *call);
