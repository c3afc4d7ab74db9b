/* The git folders of a workspace. They are written directly, so no template adds to them. */
#pragma once

#include "backend/config/git_config.h"
#include "backend/workspace/workspace.h"

/* `copied` are the patterns of the files that are copied in, which never count as work. */
bool gitdir_make_mirror(const struct workspace *ws, const struct git_config *config,
                        const struct strv *copied, struct err *err);
/*
 * Makes the empty checkout with its ".git". For a sandbox there are two: the private folder, and
 * the one that it is mounted over. The host sees only that one, so the user's shell prompt or
 * editor can run git in the checkout and obey nothing of the agent's.
 */
bool gitdir_make_own(struct workspace *ws, struct err *err);
/* Gives them the index of the files that were checked out. */
bool gitdir_hand_over(const struct workspace *ws, struct err *err);
/* Makes the host's ".git" show this commit, whose index the mirror has. */
bool gitdir_show(struct workspace *ws, const char *commit, struct err *err);
/* `dir` is one of the checkout's git folders. */
bool gitdir_set_ref(const struct workspace *ws, int dir, const char *ref, const char *commit);
