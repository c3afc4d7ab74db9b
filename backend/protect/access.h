/* What a sandbox may do with each path in a protected folder: the list of what is allowed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum access_kind {
    /* Changes go to the real file. */
    ACCESS_SHARED,
    ACCESS_OWN,     /* a lock or a temporary file: only by the sandbox that made it */
    ACCESS_CHECKED, /* only by renaming one of those over it, when its content is checked */
    ACCESS_OBJECT,  /* likewise, and it is never replaced or removed */
    ACCESS_READ_ONLY,
    /* Changes go to the project's layer. */
    ACCESS_HELD,     /* and reach the host if the user agrees */
    ACCESS_PRIVATE,  /* and never do */
    ACCESS_SETTINGS, /* and do key by key: settings.h */
    /* Changes go to the session's layer, and the host gets a safe version: translate.h */
    ACCESS_TRANSLATED
};

/* What the content has to be. */
enum access_form {
    FORM_ANY,
    FORM_INDEX,
    FORM_PACKED_REFS,
    FORM_LOOSE_OBJECT,
    FORM_PACK,
    FORM_PACK_INDEX,
    FORM_LFS_OBJECT,
    FORM_HEAD,
    FORM_POINTER,      /* a work tree's ".git" file */
    FORM_BACK_POINTER, /* "gitdir", which leads back to that */
    FORM_COMMONDIR,
    FORM_WORKTREE_LOCK,
    FORM_EXCLUDE,
    FORM_STEPS,
    FORM_ID,
    FORM_STRATEGY,
    FORM_PICK_OPTIONS,
    FORM_APPLY_OPTIONS,
    FORM_EMPTY /* the host learns only that the file exists */
};

enum access_flag {
    MAY_BE_FILE = 1,
    MAY_BE_FOLDER = 2,
    STAYS = 4,             /* it cannot be removed */
    ANYONE_REMOVES = 8,    /* a lock under which nothing is checked */
    IN_OWN_FOLDER = 16,    /* git on the host takes the objects in its own such folder on trust */
    IN_WORK_TREE = 32,     /* so it may be a link */
    IN_NEW_SUBMODULE = 64, /* whose git directory has no HEAD yet */
    IN_WORKTREE_DIR = 128  /* a git directory below "worktrees" */
};

struct access {
    enum access_kind kind;
    enum access_form form;
    unsigned flags;
    size_t git_len; /* of the part of the path that names its git directory; else 0 */
};

/* What is at the top of a protected folder, or is protected alone. */
enum view_kind {
    VIEW_FILES,     /* what the host runs */
    VIEW_GIT,       /* a git directory */
    VIEW_POINTER,   /* a ".git" file */
    VIEW_WORK_TREE, /* of a submodule that was not checked out */
    VIEW_NONE       /* nothing can be mounted on it, so it is only watched */
};

/* The names at a work tree's top that the host runs. They end with NULL. */
extern const char *const access_run_by_host[];

/* What core.hooksPath names relative to a work tree. It is held in .claude/worktrees too. */
void access_add_hooks_folder(const char *name);
size_t access_count_hooks_folders(void);

/* `path` is `top` or lies below it. It looks at the disk only to find a submodule's directory. */
struct access access_of(enum view_kind kind, const char *top, const char *path);
/* Whether `path` is the git directory of a submodule or a worktree of the repository `common`. */
bool access_is_inner_git(const char *common, const char *path);
/* The directory with the objects, for a git directory. The caller frees it. */
char *access_common_dir(const char *git);
