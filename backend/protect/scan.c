#include "backend/protect/scan.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/nofollow.h"
#include "backend/base/text.h"
#include "backend/protect/gitindex.h"

enum {
    LINKS_MAX = 8,
    LINK_DEPTH = 4, /* how many folders down in a protected one links are looked for */
    GIT_TIMEOUT_S = 5
};

static mode_t type_of(const char *folder, const char *name)
{
    AUTO_FREE char *path = path_join(folder, name);
    struct stat info;
    return lstat(path, &info) == 0 ? info.st_mode & S_IFMT : 0;
}

static void guard_path(struct scan *scan, const char *path, const char *repository, int links);

static void add_once(struct strv *paths, const char *path)
{
    if (!strv_has(paths, path))
        strv_add(paths, path);
}

/* Folders do not count, since a sandbox can make those even where its files are held. */
static bool count_file(void *context, const char *path, mode_t type)
{
    size_t *count = context;
    *count += strcmp(path_base(path), ".git") == 0 ? SCAN_LINKED_FILES + 1 : type != S_IFDIR;
    return *count <= SCAN_LINKED_FILES;
}

/* Whether a view of `path` would take in a project or a repository, and hold back all of it. */
static bool holds_project(const struct scan *scan, const char *path)
{
    for (size_t i = 0; i < scan->tree_count; i++) {
        const struct tree *tree = scan->trees[i];
        if (path_within(tree->path, path) || (tree->common && path_within(tree->common, path)))
            return true;
    }
    return false;
}

static bool is_too_much(const struct scan *scan, const char *folder)
{
    size_t count = 0;
    if (scan_guard(scan, folder) || scan_view_above(scan, folder))
        return false;
    if (holds_project(scan, folder))
        return true;
    nofollow_walk(folder, count_file, &count);
    return count > SCAN_LINKED_FILES;
}

struct link_search {
    struct scan *scan;
    const char *top;
    int links, depth;
};

static void search_folder(struct link_search search, const char *folder);

/* As in .git/hooks/pre-commit -> ../../scripts/pre-commit, or .claude/hooks -> ../shared. */
static bool guard_link_target(void *context, const char *path, mode_t type)
{
    const struct link_search *search = context;
    if ((type != S_IFLNK && type != S_IFDIR) || strcmp(path_base(path), "node_modules") == 0 ||
        access_of(VIEW_FILES, search->top, path).kind != ACCESS_HELD)
        return false;
    if (type == S_IFDIR) {
        search_folder(*search, path);
        return false;
    }
    AUTO_FREE char *folder = file_is_dir(path) ? realpath(path, NULL) : NULL;
    if (folder && is_too_much(search->scan, folder))
        add_once(&search->scan->unguarded, folder);
    else
        guard_path(search->scan, path, NULL, search->links);
    return false;
}

static void search_folder(struct link_search search, const char *folder)
{
    if (search.depth++ > LINK_DEPTH || nofollow_type(folder) != S_IFDIR)
        return;
    if (search.scan->searched.len < SCAN_FOLDERS)
        strv_add(&search.scan->searched, folder);
    nofollow_walk(folder, guard_link_target, &search);
}

/* A link cannot be mounted over, so each one on the way is watched, and followed. */
static void guard_path(struct scan *scan, const char *path, const char *repository, int links)
{
    AUTO_FREE char *copy = xstrdup(path), *reached = path_clean(path);
    bool has_no_link = !strstr(path, "..") && nofollow_type(reached) != S_IFLNK &&
                       (nofollow_type(reached) || errno == ENOENT);
    if (!has_no_link)
        strcpy(reached, "/"); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy) */
    for (char *part, *rest = copy; !has_no_link && (part = strsep(&rest, "/"));) {
        AUTO_FREE char *joined = path_join(reached, part), *here = path_clean(joined);
        char target[PATH_MAX] = "";
        if (readlink(here, target, sizeof target - 1) > 0) {
            AUTO_FREE char *led = path_join(reached, target);
            AUTO_FREE char *whole = path_join(led, rest ? rest : "");
            const struct guard *link = scan_add_guard(scan, here, VIEW_NONE, NULL);
            /* One that the sandbox may have made does not count until the user keeps it. */
            if (links < LINKS_MAX && !(link && link->asking))
                guard_path(scan, whole, repository, links + 1);
            return;
        }
        free(reached);
        reached = xstrdup(here);
    }
    bool known = scan_guard(scan, reached) != NULL;
    if (!known && holds_project(scan, reached))
        return;
    if (scan_add_guard(scan, reached, VIEW_FILES, repository) && !known && links < LINKS_MAX)
        search_folder((struct link_search){scan, reached, links + 1, 0}, reached);
}

static void guard_name(struct scan *scan, const char *folder, const char *name,
                       const char *repository)
{
    AUTO_FREE char *path = path_join(folder, name);
    guard_path(scan, path, repository, 0);
}

static bool is_git_dir(const char *path)
{
    return type_of(path, "HEAD") &&
           (type_of(path, "commondir") || (type_of(path, "objects") && type_of(path, "refs")));
}

static char *follow_pointer(const char *folder, const char *name, const char *prefix)
{
    AUTO_FREE char *file = path_join(folder, name);
    AUTO_BUF struct buf text = {0};
    if (!nofollow_read(file, PATH_MAX, &text) || !text_starts(buf_str(&text), prefix))
        return NULL;
    AUTO_FREE char *path = path_join(folder, text_trim(text.data + strlen(prefix)));
    return realpath(path, NULL);
}

/* Gives the common directory, which the caller frees. */
static char *add_git(struct scan *scan, const char *git)
{
    char *common = follow_pointer(git, "commondir", "");
    if (!common || !is_git_dir(common)) {
        free(common);
        common = xstrdup(git);
    }
    scan_add_guard(scan, git, VIEW_GIT, NULL);
    scan_add_guard(scan, common, VIEW_GIT, NULL);
    guard_name(scan, common, "hooks", NULL);
    guard_name(scan, common, "config", NULL);
    return common;
}

static void add_config(struct tree *tree, const char *folder, const char *name)
{
    AUTO_FREE char *path = folder && name ? path_join(folder, name) : NULL;
    if (path && *path == '/')
        add_once(&tree->configs, path);
}

/* Those that git reads without being told to. */
static void add_usual_configs(struct tree *tree)
{
    add_config(tree, tree->common, "config");
    add_config(tree, tree->git, "config.worktree");
    add_config(tree, getenv("HOME"), ".gitconfig");
    add_config(tree, getenv("HOME"), ".config/git/config");
    add_config(tree, getenv("XDG_CONFIG_HOME"), "git/config");
    add_config(tree, tree->path, getenv("GIT_CONFIG_GLOBAL"));
    add_config(tree, tree->path, getenv("GIT_CONFIG_SYSTEM"));
    add_config(tree, "/etc", "gitconfig");
}

static void add_setting(struct tree *tree, const char *origin, const char *key, const char *value)
{
    if (strcmp(key, "core.hookspath") == 0) {
        /* husky's own scripts are in .husky/_, and run the ones above them. */
        AUTO_FREE char *path = path_join(tree->path, value), *clean = path_clean(path);
        char *folder = strcmp(path_base(clean), "_") == 0 ? path_parent(clean) : xstrdup(clean);
        if (*value != '/' && path_below(folder, tree->path))
            access_add_hooks_folder(folder + strlen(tree->path) + 1);
        strv_take(&tree->named, folder);
    } else if (text_starts(key, "include") && text_starts(origin, "file:")) {
        AUTO_FREE char *file = path_join(tree->path, origin + strlen("file:"));
        AUTO_FREE char *folder = path_parent(file);
        strv_take(&tree->named, path_join(folder, value));
        add_config(tree, folder, value);
        if (text_starts(key, "includeif.onbranch:"))
            add_config(tree, tree->git, "HEAD");
    } else if (strchr(value, '/')) {
        strv_take(&tree->named, path_join(tree->path, value));
    }
}

/* "git config" itself runs nothing. */
static void read_settings(struct tree *tree)
{
    AUTO_STRV struct strv argv = {0};
    AUTO_BUF struct buf out = {0};
    struct err ignored;
    strv_add_all(&argv, "git", "-C", tree->path, "-c", "core.quotePath=false", "config",
                 "--show-origin", "--type=path", "--get-regexp",
                 "^(core\\.(hookspath|fsmonitor)|include(if\\..*)?\\.path)$");
    strv_free(&tree->configs);
    strv_free(&tree->named);
    if (tree->git)
        add_usual_configs(tree);
    if (!tree->git || !child_run((struct child_options){.argv = &argv, .timeout_s = GIT_TIMEOUT_S},
                                 &out, &ignored))
        return;
    for (char *line, *lines = buf_str(&out); (line = strsep(&lines, "\n"));) {
        const char *origin = strsep(&line, "\t");
        char *end = line ? strstr(line, ".path ") : NULL;
        end = end ? end + strlen(".path") : line ? strchr(line, ' ') : NULL;
        if (!end || !end[1])
            continue;
        *end = '\0';
        add_setting(tree, origin, line, end + 1);
    }
}

static void collect_submodule(void *context, const struct gitindex_entry *entry)
{
    struct strv *paths = context;
    if (entry->mode == GITINDEX_LINK && *entry->path && paths->len < SCAN_GUARDS_MAX)
        strv_add(paths, entry->path);
}

/* "git status" runs git in each submodule, with the settings that it finds there. */
void scan_add_submodules(struct scan *scan, const struct tree *tree)
{
    AUTO_FREE char *index = tree->git ? path_join(tree->git, "index") : NULL;
    AUTO_STRV struct strv paths = {0};
    if (index)
        gitindex_walk_file(index, gitindex_id_len(tree->common), collect_submodule, &paths);
    for (size_t i = 0; i < paths.len; i++) {
        AUTO_FREE char *joined = path_join(tree->path, paths.items[i]),
                       *folder = path_clean(joined);
        struct tree *inner = scan_tree(scan, folder);
        if (!path_below(folder, tree->path) || scan_guard(scan, folder))
            continue;
        if (!inner && nofollow_type(folder) == S_IFDIR && type_of(folder, ".git"))
            inner = scan_add_tree(scan, folder);
        else if (!inner)
            scan_add_guard(scan, folder, VIEW_WORK_TREE, tree->common);
        if (inner && (!scan->running || path_below(tree->git, tree->path)))
            inner->submodule = true;
    }
}

/* The repository of a submodule or of a worktree holds the outer one's in its own. */
static char *outermost_repository(const struct scan *scan, const struct tree *tree)
{
    const struct guard *outer = tree->common ? scan_view_above(scan, tree->common) : NULL;
    return outer && outer->kind == VIEW_GIT ? outer->path : tree->common;
}

static void find_repository(struct scan *scan, struct tree *tree)
{
    AUTO_FREE char *marker = path_join(tree->path, ".git");
    mode_t type = nofollow_type(marker);
    AUTO_FREE char *git = file_is_dir(marker) ? realpath(marker, NULL)
                                              : follow_pointer(tree->path, ".git", "gitdir:");
    mem_free_at(&tree->git);
    mem_free_at(&tree->common);
    if (git && is_git_dir(git)) {
        tree->git = xstrdup(git);
        tree->common = add_git(scan, git);
    }
    scan_add_guard(scan, marker,
                   type == S_IFREG            ? VIEW_POINTER
                   : !type || type == S_IFDIR ? VIEW_GIT
                                              : VIEW_NONE,
                   outermost_repository(scan, tree));
}

static bool add_worktree(void *context, const char *path, mode_t type)
{
    struct scan *scan = context;
    AUTO_FREE char *marker = type == S_IFDIR ? follow_pointer(path, "gitdir", "") : NULL;
    AUTO_FREE char *folder = marker ? path_parent(marker) : NULL;
    AUTO_FREE char *back = folder ? follow_pointer(folder, ".git", "gitdir:") : NULL;
    const struct tree *known = folder ? scan_tree(scan, folder) : NULL;
    if (back && strcmp(back, path) == 0 && (!known || !known->git) && is_git_dir(path) &&
        scan_tree_of(scan, folder))
        scan_add_tree(scan, folder);
    return false;
}

void scan_add_worktrees(struct scan *scan, const struct tree *tree)
{
    AUTO_FREE char *worktrees = tree->git ? path_join(tree->common, "worktrees") : NULL;
    if (worktrees)
        nofollow_walk(worktrees, add_worktree, scan);
}

static struct tree *new_tree(struct scan *scan, const char *folder)
{
    scan->cut |= scan->tree_count == SCAN_TREES_MAX;
    if (scan->tree_count == SCAN_TREES_MAX)
        return NULL;
    scan->trees = xrealloc(scan->trees, scan->tree_count + 1, sizeof *scan->trees);
    struct tree *tree = scan->trees[scan->tree_count++] = xcalloc(1, sizeof *tree);
    tree->path = xstrdup(folder);
    return tree;
}

static void guard_names(struct scan *scan, const struct tree *tree)
{
    const char *repository = outermost_repository(scan, tree);
    for (const char *const *name = access_run_by_host; *name; name++)
        guard_name(scan, tree->path, *name, repository);
    for (size_t i = 0; i < tree->named.len; i++)
        guard_path(scan, tree->named.items[i], NULL, 0);
}

void scan_follow_links(struct scan *scan)
{
    strv_free(&scan->searched);
    for (size_t i = 0; i < scan->tree_count; i++) {
        guard_names(scan, scan->trees[i]);
        if (scan->trees[i]->git)
            guard_name(scan, scan->trees[i]->common, "hooks", NULL);
    }
    for (size_t i = 0; i < scan->guard_count; i++) {
        const struct guard *guard = scan->guards[i];
        if (guard->kind == VIEW_FILES && !guard->asking)
            search_folder((struct link_search){scan, guard->path, 1, 0}, guard->path);
    }
}

struct tree *scan_add_tree(struct scan *scan, const char *folder)
{
    struct tree *tree = scan_tree(scan, folder);
    if (!tree && !(tree = new_tree(scan, folder)))
        return NULL;
    find_repository(scan, tree);
    /* With this beside "objects" and "refs", git would take the folder for a bare repository. */
    AUTO_FREE char *head = path_join(folder, "HEAD");
    if (!nofollow_type(head))
        scan_add_guard(scan, head, VIEW_NONE, NULL);
    scan_add_submodules(scan, tree);
    read_settings(tree);
    guard_names(scan, tree);
    scan_add_worktrees(scan, tree);
    return tree;
}

struct search {
    struct scan *scan;
    size_t top_len;
};

static bool look_below(void *context, const char *path, mode_t type)
{
    const struct search *search = context;
    const char *name = path_base(path);
    int depth = 0;
    if (type != S_IFDIR || strcmp(name, ".git") == 0 || strcmp(name, "node_modules") == 0 ||
        search->scan->folders++ >= SCAN_FOLDERS)
        return false;
    if (type_of(path, ".git") && !scan_tree(search->scan, path))
        scan_add_tree(search->scan, path);
    for (const char *c = path + search->top_len; *c; c++)
        depth += *c == '/';
    return depth < SCAN_DEPTH;
}

void scan_add_mount(struct scan *scan, const char *folder)
{
    if (is_git_dir(folder) && !type_of(folder, ".git")) {
        free(add_git(scan, folder));
        return;
    }
    /* The folder may be part of a repository, whose hooks and submodules reach into it. */
    AUTO_FREE char *top = xstrdup(folder);
    while (*top && !type_of(top, ".git"))
        *strrchr(top, '/') = '\0';
    if (*top && !scan_tree(scan, top))
        scan_add_tree(scan, top);
    if (!scan_tree(scan, folder))
        scan_add_tree(scan, folder);
    scan->folders = 0;
    nofollow_walk(folder, look_below, &(struct search){scan, strlen(folder)});
}

void scan_add_file(struct scan *scan, const char *path)
{
    guard_path(scan, path, NULL, 0);
}
