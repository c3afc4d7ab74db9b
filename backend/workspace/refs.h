/* The references of a git folder that an agent may write, read without git and without links. */
#pragma once

#include "backend/workspace/plumbing.h"

/* `dir` is the open folder. It may be -1, which holds nothing. */
bool refs_read(int dir, const char *name, struct oid *oid);
/* Appends "OBJECT NAME" for each one below `folder`, such as "refs/heads". */
void refs_list(int dir, const char *folder, struct strv *refs);
/* The reference that HEAD names, or "". The caller frees it. */
char *refs_head(int dir);
/* What was begun there and is not finished, such as "a rebase"; or NULL. */
const char *refs_unfinished(int dir);
