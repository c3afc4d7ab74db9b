/* Submodules. A workspace gets their files, to build with, and no repository for them. */
#pragma once

#include "backend/workspace/workspace.h"

/* Fills those that the user's checkout has. `entries` is the output of "ls-files -z --stage". */
bool modules_fill(struct workspace *ws, struct buf *entries, struct err *err);
/* Appends the folders of submodules that hold changes, which no diff or merge carries. */
bool modules_changed(const struct workspace *ws, struct strv *folders, struct err *err);
/* The path in "MODE OBJECT STAGE\tPATH". NULL unless it is a submodule's. */
const char *modules_read_entry(const char *entry, struct oid *commit);
