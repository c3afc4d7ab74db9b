/*
 * A sandbox's private git directory. Objects and refs are mounted into it from the real one.
 * git replaces HEAD, the index and a few more files by renaming, which no mount survives, so those
 * are carried across as checked data. The configuration only ever goes in.
 */
#pragma once

#include "backend/base/js.h"

/* The one folder below the top whose changes come with none at the top. */
#define MIRROR_STASH_FOLDER "logs/refs"

/* `git` is an item of the shield's "gits". */
bool mirror_make(json_object *git, const char *private, struct err *err);
/* Carries over what has changed since the call that left `memory`, which starts as {}. */
void mirror_sync(json_object *git, const char *private, json_object *memory, struct strv *alarms);
/* Whether a change to the file of this name, in either directory, calls for that. */
bool mirror_carries(const char *name);
