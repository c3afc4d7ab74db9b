/* From a request's node to a path on the host, what may be done there, and the file to use. */
#pragma once

#include "backend/protect/filter/fs.h"

struct target {
    struct node *parent; /* NULL for the top of a view */
    struct node *node;   /* NULL if the kernel knows none by that name */
    const struct view *view;
    char *path;
    struct access access;
    bool foreign;  /* it belongs to a worktree that the sandbox cannot see */
    bool reserved; /* its name is one of abx-tui's own: it does not exist, and cannot be made */
};
#define AUTO_TARGET CLEANUP(target_free)

/* Free it whatever the result. */
int target_of_node(struct fs *fs, uint64_t number, struct target *target);
int target_of_name(struct fs *fs, uint64_t parent, const char *name, struct target *target);
/* For a name that is to be made. */
int target_of_new_name(struct fs *fs, uint64_t parent, const char *name, struct target *target);
void target_free(struct target *target);
/* The caller frees it. */
char *target_git(const struct target *target);

bool target_is_layered(const struct target *target);
/* Whether the file there is one that this sandbox made. */
bool target_is_own(const struct target *target);
/* The path of the file that the sandbox sees there, which the caller frees. */
int target_resolve(struct fs *fs, const struct target *target, char **file);
/* Gives the kernel a node for what is there now. */
int target_enter(struct fs *fs, struct target *target, struct fs_entry *entry);
/* Makes the node stand for this file. */
int target_rebind(struct fs *fs, const struct target *target, const char *file);
/* The node's descriptor, borrowed; or -1 and errno. */
int target_fd(struct fs *fs, const struct target *target, int mode);
void target_list(struct fs *fs, const struct target *target, struct strv *names);

/* Gives EPERM, and has the caller told "cannot change PATH: " and why. */
int target_refuse(struct fs *fs, const struct target *target, const char *why);
/* The same, with the reason that its kind of access gives. */
int target_refuse_as_listed(struct fs *fs, const struct target *target);
void fs_report(struct fs *fs, enum message_type type, const char *path, const char *other);
