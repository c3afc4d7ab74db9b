/*
 * Files of a checkout that need a git filter. The host runs none: it works out Git LFS pointers
 * itself, and does not commit a file that requires any other.
 */
#pragma once

#include "backend/config/git_config.h"
#include "backend/workspace/snapshot.h"

/* Records the filters that the user has, for the functions below. */
void filters_record(struct workspace *ws, const struct git_config *config);
/*
 * Takes each LFS file out of `changed`, writes its pointer below the folder `stage`, and appends
 * its path to `added`. `stage` must be empty, since links in it would be followed.
 */
bool filters_stage_pointers(const struct workspace *ws, struct buf *changed, const char *stage,
                            struct buf *added, struct err *err);
/* For uncommitted files with another filter than LFS: fails if it is required, or adds a note. */
bool filters_check_uncommitted(struct workspace *ws, const struct snapshot *snapshot,
                               struct err *err);
/* Gives the user's repository the LFS objects of `revisions`, as git_transfer takes them. */
bool filters_publish_objects(struct workspace *ws, const struct buf *revisions, struct err *err);
