/*
 * A sandbox's private git directory. Objects and refs are mounted into it from the real one.
 * git replaces HEAD, the index and a few more files by renaming, which no mount survives, so those
 * are carried across as checked data. The configuration only ever goes in.
 */
#pragma once

#include "backend/base/js.h"

/* The folders below the top in which something is carried. They end with NULL. */
extern const char *const mirror_folders[];

struct mirror {
    json_object *git; /* an item of the shield's "gits" */
    const char *private;
    json_object *memory; /* what the call before left there; {} at first */
    struct strv *alarms;
    bool last; /* what cannot be carried out now is put beside the real file */
};

bool mirror_make(json_object *git, const char *private, struct err *err);
/* Carries over what has changed. False if some must wait, as while git holds a lock. */
bool mirror_sync(const struct mirror *mirror);
/* Whether a change to this name, at the top of either directory, calls for that. */
bool mirror_carries(const char *name);
