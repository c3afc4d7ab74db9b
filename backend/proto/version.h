/* Which abx-tui this is, and how it stands to the one at the other end of a connection. */
#pragma once

#include "backend/base/js.h"

struct version {
    char text[32];
    uint8_t protocol, oldest; /* the newest and the oldest that it speaks */
};

/* One record, which the tests rewrite in a copy of the program to make another release. */
extern const volatile struct version version_ours;

/* Adds ours to a greeting or a status. */
void version_describe(json_object *message);
struct version version_read(json_object *greeting);
/* Whether they and we have a protocol in common. */
bool version_understands(const struct version *theirs);
/* Negative if they are older than we are, and 0 if they are the same release. */
int version_compare(const struct version *theirs);
