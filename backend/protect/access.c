#include "backend/protect/access.h"

#include <fnmatch.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/nofollow.h"
#include "backend/base/strv.h"
#include "backend/base/text.h"

#define HEX2 "[0-9a-f][0-9a-f]"

enum {
    FILE_ = MAY_BE_FILE,
    FOLDER = MAY_BE_FOLDER,
    EITHER = MAY_BE_FILE | MAY_BE_FOLDER,
    /* Only in the table. */
    AND_BELOW = 1 << 16,
    WORKTREES_ONLY = 1 << 17
};

#define FORMATS(name) name ".yml", name ".yaml", name ".toml", name ".json", name ".jsonc"

/* clang-format off */
const char *const access_run_by_host[] = {
    ".abx.yaml", ".abx.yml", ".agbx.yaml", ".agbx.yml", ".devcontainer", ".devcontainer.json",
    ".claude", ".codex", ".cursor", ".mcp.json", ".opencode", "opencode.json", "opencode.jsonc",
    ".envrc", ".idea", ".vscode",
    ".husky", ".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml",
    FORMATS("lefthook"), FORMATS(".lefthook"), FORMATS(".config/lefthook"),
    FORMATS("lefthook-local"), FORMATS(".lefthook-local"), FORMATS(".config/lefthook-local"),
    ".lefthook", ".lefthook-local", ".config/lefthook", ".config/lefthook-local",
    NULL};
/* clang-format on */

/* The first row that matches counts. What none matches is private. */
static const struct row {
    const char *patterns; /* with spaces between */
    enum access_kind kind;
    unsigned flags;
    enum access_form form;
} rows[] = {
    {"objects objects/pack objects/info refs", ACCESS_SHARED, FOLDER | STAYS, FORM_ANY},
    {"objects/" HEX2, ACCESS_SHARED, FOLDER, FORM_ANY},
    {"objects/" HEX2 "/tmp_* objects/tmp_obj_* objects/pack/tmp_* objects/pack/.tmp-* "
     "objects/pack/pack-*.keep objects/maintenance.lock",
     ACCESS_OWN, FILE_, FORM_ANY},
    {"objects/" HEX2 "/*", ACCESS_OBJECT, FILE_, FORM_LOOSE_OBJECT},
    {"objects/pack/pack-*.pack", ACCESS_OBJECT, FILE_, FORM_PACK},
    {"objects/pack/pack-*.idx", ACCESS_OBJECT, FILE_, FORM_PACK_INDEX},
    {"objects/pack/pack-*.promisor", ACCESS_SHARED, FILE_ | STAYS, FORM_ANY},
    {"objects/info/packs*", ACCESS_SHARED, FILE_, FORM_ANY},
    {"objects/tmp_objdir-* objects/incoming-*", ACCESS_OWN, FOLDER, FORM_ANY},
    {"objects/tmp_objdir-* objects/incoming-*", ACCESS_OWN, EITHER | IN_OWN_FOLDER | AND_BELOW,
     FORM_ANY},
    /* Each of these could make git show other content than an object has. */
    {"objects/info/commit-graph* objects/pack/multi-pack-index* objects/pack/*.bitmap "
     "objects/pack/*.mtimes objects/pack/*.rev",
     ACCESS_PRIVATE, EITHER | AND_BELOW, FORM_ANY},
    {"objects refs/[rR][eE][pP][lL][aA][cC][eE] info/grafts sharedindex.*", ACCESS_READ_ONLY,
     AND_BELOW, FORM_ANY},
    {"refs logs reftable rr-cache", ACCESS_SHARED, EITHER | ANYONE_REMOVES | AND_BELOW, FORM_ANY},
    {"HEAD", ACCESS_TRANSLATED, FILE_ | STAYS, FORM_HEAD},
    {"index", ACCESS_CHECKED, FILE_ | STAYS, FORM_INDEX},
    {"packed-refs", ACCESS_CHECKED, FILE_ | STAYS, FORM_PACKED_REFS},
    {"packed-refs.new", ACCESS_OWN, FILE_, FORM_ANY},
    {"config config.worktree", ACCESS_SETTINGS, FILE_, FORM_ANY},
    {"[A-Z]*_HEAD AUTO_MERGE BISECT_* MERGE_* NOTES_MERGE_PARTIAL NOTES_MERGE_REF SQUASH_MSG "
     "[A-Z]*_EDITMSG description shallow info/sparse-checkout info/refs*",
     ACCESS_SHARED, FILE_, FORM_ANY},
    /* A hook may link to one, and "git init" writes them too often for a question. */
    {"hooks/*.sample", ACCESS_PRIVATE, FILE_, FORM_ANY},
    {"info hooks branches modules worktrees rebase-merge rebase-apply sequencer", ACCESS_SHARED,
     FOLDER, FORM_ANY},
    {"info/exclude", ACCESS_TRANSLATED, FILE_, FORM_EXCLUDE},
    {"hooks info/attributes", ACCESS_HELD, EITHER | AND_BELOW, FORM_ANY},
    {"commondir", ACCESS_TRANSLATED, FILE_ | WORKTREES_ONLY, FORM_COMMONDIR},
    {"gitdir", ACCESS_TRANSLATED, FILE_ | WORKTREES_ONLY, FORM_BACK_POINTER},
    {"locked", ACCESS_TRANSLATED, FILE_ | WORKTREES_ONLY, FORM_WORKTREE_LOCK},
    {"commondir", ACCESS_READ_ONLY, 0, FORM_ANY},
    {"rebase-merge/git-rebase-todo rebase-merge/done sequencer/todo", ACCESS_TRANSLATED, FILE_,
     FORM_STEPS},
    {"rebase-*/amend rebase-*/autostash rebase-*/onto rebase-*/orig-head rebase-*/squash-onto "
     "rebase-*/stopped-sha rebase-apply/abort-safety rebase-apply/original-commit sequencer/head "
     "sequencer/abort-safety",
     ACCESS_TRANSLATED, FILE_, FORM_ID},
    {"rebase-*/strategy", ACCESS_TRANSLATED, FILE_, FORM_STRATEGY},
    {"sequencer/opts", ACCESS_TRANSLATED, FILE_, FORM_PICK_OPTIONS},
    {"rebase-apply/apply-opt", ACCESS_TRANSLATED, FILE_, FORM_APPLY_OPTIONS},
    {"rebase-*/allow_rerere_autoupdate rebase-*/author-script rebase-*/current-fixups rebase-*/end "
     "rebase-*/head-name rebase-*/message* rebase-*/msgnum rebase-*/patch rebase-*/quiet "
     "rebase-*/refs-to-delete rebase-*/rewritten* rebase-*/signoff rebase-*/strategy_opts "
     "rebase-*/update-refs rebase-apply/[0-9]* rebase-apply/final-commit rebase-apply/info "
     "rebase-apply/keep rebase-apply/last rebase-apply/messageid rebase-apply/msg "
     "rebase-apply/next rebase-apply/quoted-cr rebase-apply/rerere-autoupdate "
     "rebase-apply/scissors rebase-apply/sign rebase-apply/threeway rebase-apply/utf8",
     ACCESS_SHARED, FILE_, FORM_ANY},
    {"rebase-apply/patch-merge-index", ACCESS_PRIVATE, FILE_ | ANYONE_REMOVES, FORM_ANY},
    {"rebase-merge/* rebase-apply/* sequencer/*", ACCESS_TRANSLATED, FILE_, FORM_EMPTY},
    {"lfs lfs/tmp lfs/incomplete lfs/objects lfs/objects/" HEX2 " lfs/objects/" HEX2 "/" HEX2,
     ACCESS_SHARED, FOLDER, FORM_ANY},
    {"lfs/objects/" HEX2 "/" HEX2 "/*", ACCESS_OBJECT, FILE_, FORM_LFS_OBJECT},
    {"lfs/tmp/* lfs/incomplete/*", ACCESS_OWN, FILE_, FORM_ANY},
};

static bool matches(const struct row *row, const char *name)
{
    int flags = FNM_PATHNAME | (row->flags & AND_BELOW ? FNM_LEADING_DIR : 0);
    for (const char *at = row->patterns; *at;) {
        char pattern[64] = "";
        size_t len = strcspn(at, " ");
        if ((*at == *name || *at == '[') && fnmatch(memcpy(pattern, at, len), name, flags) == 0)
            return true;
        at += len + (at[len] == ' ');
    }
    return false;
}

static struct access look_up(const char *name, bool in_worktree_dir)
{
    for (const struct row *row = rows; row < rows + COUNT(rows); row++)
        if ((in_worktree_dir || !(row->flags & WORKTREES_ONLY)) && matches(row, name))
            return (struct access){row->kind, row->form, row->flags & (AND_BELOW - 1), 0};
    return (struct access){.kind = ACCESS_PRIVATE, .flags = EITHER};
}

/* NAME.lock is real wherever NAME is, so that git's own locking holds between the sides. */
static struct access of_name(const char *name, bool in_worktree_dir)
{
    if (!text_ends(name, ".lock") || text_starts(name, "objects/"))
        return look_up(name, in_worktree_dir);
    AUTO_FREE char *locked = xstrndup(name, strlen(name) - strlen(".lock"));
    struct access base = of_name(locked, in_worktree_dir);
    if (base.kind == ACCESS_SETTINGS)
        return (struct access){.kind = ACCESS_PRIVATE, .flags = FILE_};
    if (base.kind == ACCESS_READ_ONLY || base.kind == ACCESS_HELD || base.kind == ACCESS_PRIVATE)
        return base;
    return (struct access){.kind = ACCESS_OWN, .flags = FILE_ | (base.flags & ANYONE_REMOVES)};
}

static bool has_head(const char *path, size_t len)
{
    AUTO_FREE char *head = xasprintf("%.*s/HEAD", (int)len, path);
    return nofollow_type(head) == S_IFREG;
}

/*
 * A submodule's name may have slashes, so until its HEAD is there nothing tells where its directory
 * begins. Only what is safe wherever that turns out to be can be made.
 */
static struct access of_new_submodule(const char *path, const char *name)
{
    static const struct {
        const char *pattern;
        int parts;
    } files[] = {{"*/HEAD", 1},          {"*/HEAD.lock", 1},   {"*/config", 1},
                 {"*/config.lock", 1},   {"*/description", 1}, {"*/info/exclude", 2},
                 {"*/hooks/*.sample", 2}};
    for (size_t i = 0; i < COUNT(files) && nofollow_type(path) != S_IFDIR; i++) {
        if (fnmatch(files[i].pattern, name, 0) != 0)
            continue;
        const char *start = path + strlen(path);
        for (int parts = files[i].parts; parts > 0; parts--)
            start = memrchr(path, '/', start - path);
        struct access access = of_name(start + 1, false);
        access.flags |= IN_NEW_SUBMODULE;
        access.git_len = start - path;
        return access;
    }
    /* "git init" tries a file and a link of such a name. A folder is still made on the host. */
    if (fnmatch("t??????", path_base(name), 0) == 0 && strchr(name, '/') && !nofollow_type(path))
        return (struct access){.kind = ACCESS_PRIVATE, .flags = EITHER | IN_NEW_SUBMODULE};
    if (nofollow_type(path) == S_IFREG)
        return (struct access){.kind = ACCESS_READ_ONLY};
    return (struct access){.kind = ACCESS_SHARED, .flags = FOLDER | IN_NEW_SUBMODULE};
}

/*
 * A submodule's name can lead git to any folder below "modules", such as another's "logs". With one
 * of these beside a HEAD, git would take that folder for a repository, and obey its config.
 */
static bool makes_nested_repository(const char *name)
{
    const char *base = path_base(name);
    return base != name && strcmp(name, "lfs/objects") != 0 &&
           (strcasecmp(base, "objects") == 0 || strcasecmp(base, "commondir") == 0);
}

static struct access of_git(const char *path, size_t git_len, bool in_worktree_dir,
                            bool below_modules)
{
    const char *name = path + git_len + (path[git_len] == '/');
    if (text_starts(name, "worktrees/"))
        return of_git(path, strchrnul(name + strlen("worktrees/"), '/') - path, true,
                      below_modules);
    if (text_starts(name, "modules/")) {
        for (const char *end = name + strlen("modules"); *end;)
            if (end = strchrnul(end + 1, '/'), has_head(path, end - path))
                return of_git(path, end - path, false, true);
        return of_new_submodule(path, name + strlen("modules/"));
    }
    struct access access = *name ? of_name(name, in_worktree_dir)
                                 : (struct access){.kind = ACCESS_SHARED, .flags = FOLDER};
    if (below_modules && makes_nested_repository(name))
        access = (struct access){.kind = ACCESS_READ_ONLY};
    access.git_len = git_len;
    /* "git submodule update" removes it before it fills an empty folder. */
    if (access.form == FORM_INDEX && below_modules)
        access.flags &= ~STAYS;
    /* Nothing that the host needs is lost with a worktree's records. */
    if (in_worktree_dir)
        access.flags = (access.flags & ~STAYS) | IN_WORKTREE_DIR;
    return access;
}

static struct access of_files(const char *top, size_t top_len, const char *path);

static struct access of_work_tree(const char *path, size_t top_len)
{
    const char *name = path + top_len + (path[top_len] == '/');
    for (const char *part = name; *part;) {
        const char *end = strchrnul(part, '/');
        if (end - part == 4 && strncasecmp(part, ".git", 4) == 0)
            return *end ? (struct access){.kind = ACCESS_READ_ONLY}
                        : (struct access){ACCESS_TRANSLATED, FORM_POINTER, FILE_, 0};
        part = end + (*end == '/');
    }
    for (const char *const *run = access_run_by_host; *run; run++) {
        size_t len = strlen(*run);
        if (strncasecmp(*run, name, len) == 0 && (!name[len] || name[len] == '/'))
            return of_files(*run, name + len - path, path);
    }
    /* A link, or a folder that is renamed to this, would bring protected files with it. */
    if (strcasecmp(name, ".config") == 0)
        return (struct access){.kind = ACCESS_SHARED, .flags = EITHER};
    return (struct access){.kind = ACCESS_SHARED, .flags = EITHER | IN_WORK_TREE};
}

static struct strv hooks_folders;

void access_add_hooks_folder(const char *name)
{
    if (!strv_has(&hooks_folders, name))
        strv_add(&hooks_folders, name);
}

size_t access_count_hooks_folders(void)
{
    return hooks_folders.len;
}

static struct access of_worktree_files(const char *path, size_t top_len)
{
    struct access access = of_work_tree(path, top_len);
    const char *name = path + top_len + 1;
    for (size_t i = 0; access.kind == ACCESS_SHARED && i < hooks_folders.len; i++) {
        const char *folder = hooks_folders.items[i];
        size_t len = zmin(strlen(folder), strlen(name));
        if (strncasecmp(folder, name, len) != 0)
            continue;
        if (!folder[len] && (!name[len] || name[len] == '/'))
            return (struct access){.kind = ACCESS_HELD, .flags = EITHER | IN_WORK_TREE};
        /* As for ".config". */
        if (folder[len] == '/')
            access.flags &= ~IN_WORK_TREE;
    }
    return access;
}

/* Claude Code keeps whole checkouts in its folder. */
static struct access of_files(const char *top, size_t top_len, const char *path)
{
    const char *rest = path + top_len;
    if (strcmp(path_base(top), ".claude") == 0 && text_starts(rest, "/worktrees/")) {
        const char *end = strchrnul(rest + strlen("/worktrees/"), '/');
        return *end ? of_worktree_files(path, end - path)
                    : (struct access){.kind = ACCESS_SHARED, .flags = FOLDER};
    }
    return (struct access){.kind = ACCESS_HELD, .flags = EITHER | IN_WORK_TREE};
}

struct access access_of(enum view_kind kind, const char *top, const char *path)
{
    switch (kind) {
    case VIEW_GIT:
        return of_git(path, strlen(top), false, false);
    case VIEW_FILES:
        return of_files(top, strlen(top), path);
    case VIEW_WORK_TREE:
        return of_work_tree(path, strlen(top));
    case VIEW_POINTER:
        return (struct access){ACCESS_TRANSLATED, FORM_POINTER, FILE_, 0};
    default:
        return (struct access){.kind = ACCESS_READ_ONLY};
    }
}

bool access_is_inner_git(const char *common, const char *path)
{
    if (!path_below(path, common) || nofollow_type(path) != S_IFDIR)
        return false;
    return access_of(VIEW_GIT, common, path).git_len == strlen(path);
}

char *access_common_dir(const char *git)
{
    AUTO_FREE char *above = path_parent(git), *pointer = path_join(git, "commondir");
    return strcmp(path_base(above), "worktrees") == 0 && nofollow_type(pointer) ? path_parent(above)
                                                                                : xstrdup(git);
}
