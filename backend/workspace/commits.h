/* The commits that an agent has made. git is never pointed at a git folder that it can write. */
#pragma once

#include "backend/workspace/workspace.h"

/*
 * Brings the checkout's newest commit into the mirror. If that cannot be had, `tip` is the last
 * one that could, and the workspace has a note of why.
 */
void commits_import(struct workspace *ws, struct oid *tip);
/* Whether git has this object, with that type and with content that matches its name. */
bool commits_is_object(struct git git, const struct oid *oid, const char *type);
/* The same for a sandbox's own git folder, with what it borrows. False if that cannot be told. */
bool commits_find_object(const struct workspace *ws, const struct oid *oid, const char *type,
                         bool *found, struct err *err);
/* Appends the checkout's branches, tags and stash, if neither `tip` nor the user's hold them. */
void commits_elsewhere(const struct workspace *ws, const struct oid *tip, struct strv *refs);
