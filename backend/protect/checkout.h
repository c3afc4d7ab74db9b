/* Lets the user's own versions of protected files through to the host, when git inside brings one.
 */
#pragma once

#include "backend/protect/held.h"

/*
 * `new_index` is a file that is about to become the index of the git directory `git`, and may be
 * changed. Both may be NULL. True if a deletion is held, which a move of HEAD may let through.
 */
bool checkout_settle(const struct held *held, const char *git, const char *new_index);
/* Appends the host's files at or below `path` that are no version of the user's. */
void checkout_find_unknown(const struct held *held, const char *path, struct strv *files);
/* Puts a link in the place of the deleted `path`, if git is bringing that version of the user's. */
bool checkout_pass_link(const struct held *held, const char *path, const char *target);
/* The user has agreed to this version of the file. */
void checkout_approve(const struct held *held, const char *path, const struct content *content);
