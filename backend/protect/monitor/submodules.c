/*
 * The user's "git status" runs git in each submodule of the index, with the settings that it finds
 * there. So the sandbox may stage one only where those are behind the filter, and will stay there.
 */
#include <fcntl.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/protect/gitindex.h"
#include "backend/protect/layer.h"
#include "backend/protect/monitor/monitor.h"
#include "backend/protect/pointer.h"
#include "backend/workspace/plumbing.h"

enum {
    NESTING_MAX = 16
};

struct links {
    struct strv paths, skipped; /* the latter are outside a sparse checkout */
    bool has_folders;           /* entries of a sparse index, each of which stands for a tree */
};

static void links_free(struct links *links)
{
    strv_free(&links->paths);
    strv_free(&links->skipped);
}

static void collect(void *context, const struct gitindex_entry *entry)
{
    struct links *links = context;
    links->has_folders |= S_ISDIR(entry->mode);
    if ((entry->mode & S_IFMT) != GITINDEX_LINK || links->paths.len > SCAN_GUARDS_MAX)
        return;
    strv_add(&links->paths, entry->path);
    if (entry->skipped)
        strv_add(&links->skipped, entry->path);
}

static bool read_links(const char *git, const char *folder, const char *index, struct links *links,
                       struct err *err)
{
    AUTO_FREE char *common = access_common_dir(git);
    AUTO_BUF struct buf entries = {0};
    *links = (struct links){0};
    if (nofollow_type(index) && !gitindex_walk_file(index, gitindex_id_len(common), collect, links))
        return fail(err, "%s cannot be read", index);
    if (links->has_folders && !git_run(((struct git){.dir = git, .tree = folder, .index = index}),
                                       &entries, err, "ls-files", "--stage", "-z"))
        return false;
    each_field(entry, &entries)
    {
        const char *tab = strchr(entry, '\t');
        if (tab && text_starts(entry, "16") && !strv_has(&links->paths, tab + 1))
            collect(links,
                    &(struct gitindex_entry){tab + 1, .mode = GITINDEX_LINK, .skipped = true});
    }
    return links->paths.len <= SCAN_GUARDS_MAX || fail(err, "%s has too many submodules", index);
}

/* One work tree, whose index is being checked. */
struct admission {
    struct monitor *monitor;
    const char *git, *folder;
    struct history history;
    struct links old;
    bool has_old;
    int depth;
    struct err *err;
};

static const char *repository_of(const struct monitor *monitor, const char *git)
{
    const struct guard *view = scan_view_above(&monitor->held.scan, git);
    view = view ? view : scan_guard(&monitor->held.scan, git);
    return view && view->kind == VIEW_GIT ? view->path : NULL;
}

static bool is_new(struct admission *job, const char *name)
{
    AUTO_FREE char *index = path_join(job->git, "index");
    if (!job->has_old && job->depth == 0)
        read_links(job->git, job->folder, index, &job->old, job->err);
    job->has_old = true;
    return !strv_has(&job->old.paths, name);
}

static bool move_into(void *context, const char *path, mode_t type)
{
    AUTO_FREE char *to = path_join(context, path_base(path));
    (void)type;
    nofollow_rename(path, to, false);
    return false;
}

/* A process that is in the old folder would stay below any mount on it. */
static bool renew_folder(const char *path)
{
    AUTO_FREE char *fresh = nofollow_temporary(path);
    struct stat info;
    if (!nofollow_stat(path, &info))
        return nofollow_make_parents(path, 0777) && nofollow_mkdir(path, 0777);
    if (!S_ISDIR(info.st_mode) || !nofollow_mkdir(fresh, (info.st_mode & 0777) | S_IRWXU))
        return false;
    nofollow_walk(path, move_into, fresh);
    if (nofollow_rename(fresh, path, true))
        return true;
    nofollow_walk(fresh, move_into, (void *)path);
    nofollow_unlink(fresh, AT_REMOVEDIR);
    return false;
}

/* Not checked out: the filter will see to any ".git" that comes. */
static bool admit_empty(struct admission *job, const char *path, const char *name, bool skipped)
{
    struct monitor *monitor = job->monitor;
    AUTO_FREE char *marker = path_join(path, ".git");
    bool stays_absent =
        skipped && !nofollow_type(path) && history_had_submodule(&job->history, name);
    if (!stays_absent && !renew_folder(path))
        return false;
    scan_remove_below(&monitor->held.scan, path);
    return scan_add_guard(&monitor->held.scan, path, VIEW_WORK_TREE,
                          repository_of(monitor, job->git)) &&
           guards_cover(monitor, job->err) && !nofollow_type(marker);
}

static bool adopt(struct monitor *monitor, const char *folder, const char *repository,
                  const char *wanted, int depth, struct err *err);

static bool admit_one(struct admission *job, const char *name, bool skipped)
{
    struct scan *scan = &job->monitor->held.scan;
    AUTO_FREE char *joined = path_join(job->folder, name), *path = path_clean(joined);
    AUTO_FREE char *marker = path_join(path, ".git");
    const struct guard *guard = scan_guard(scan, path), *own = scan_guard(scan, marker);
    struct tree *tree = scan_tree(scan, path);
    if (scan_view_above(scan, path) || !guards_is_writable(job->monitor, path) ||
        (tree && tree->submodule))
        return true;
    if (guard && ((guard->covered && !guard->asking) || !is_new(job, name)))
        return true;
    if (guard && guard->kind != VIEW_WORK_TREE)
        return false;
    mode_t type = nofollow_type(marker);
    if (!type)
        return admit_empty(job, path, name, skipped);
    if (type == S_IFREG
            ? !adopt(job->monitor, path, repository_of(job->monitor, job->git), NULL,
                     job->depth + 1, job->err)
            : !own || !own->covered || own->exposed || !history_had_submodule(&job->history, name))
        return false;
    if ((tree = scan_tree(scan, path)))
        tree->submodule = true;
    return tree != NULL;
}

/* git has removed the folder of a submodule that was not checked out, and now also its entry. */
static void remove_dropped(struct monitor *monitor, const char *folder, const struct links *links)
{
    const struct held *held = &monitor->held;
    for (size_t i = 0; i < held->scan.guard_count; i++) {
        const struct guard *guard = held->scan.guards[i];
        const struct tree *owner =
            guard->kind == VIEW_WORK_TREE ? scan_tree_of(&held->scan, guard->path) : NULL;
        if (owner && strcmp(owner->path, folder) == 0 &&
            layer_hides_folder(held->layer, guard->path) &&
            !strv_has(&links->paths, guard->path + strlen(folder) + 1) &&
            nofollow_unlink(guard->path, AT_REMOVEDIR))
            layer_drop(held->layer, guard->path);
    }
}

static bool admit_all(struct monitor *monitor, const char *git, const char *folder,
                      const char *index, int depth, struct err *err)
{
    AUTO_FREE char *common = access_common_dir(git);
    CLEANUP(links_free) struct links links;
    struct admission job = {monitor,        git,       folder, {monitor->held.state, common},
                            .depth = depth, .err = err};
    bool ok = read_links(git, folder, index, &links, err);
    for (size_t i = 0; ok && i < links.paths.len; i++) {
        const char *name = links.paths.items[i];
        ok =
            admit_one(&job, name, strv_has(&links.skipped, name)) ||
            fail(
                err,
                "the nested repository %.200s was kept out of %s/index, since the user's git would "
                "obey its settings: add it with \"git submodule add\", or list it in .gitignore",
                name, git);
    }
    links_free(&job.old);
    if (ok)
        remove_dropped(monitor, folder, &links);
    return ok;
}

static char *read_pointer(const struct monitor *monitor, const char *marker, const char *repository,
                          struct buf *text, struct buf *for_host)
{
    return nofollow_read(marker, PATH_MAX, text)
               ? pointer_to_host(&monitor->spec, repository, marker, buf_str(text), for_host)
               : NULL;
}

static bool adopt(struct monitor *monitor, const char *folder, const char *repository,
                  const char *wanted, int depth, struct err *err)
{
    struct scan *scan = &monitor->held.scan;
    AUTO_FREE char *marker = path_join(folder, ".git");
    AUTO_BUF struct buf text = {0}, for_host = {0}, after = {0};
    AUTO_FREE char *git = read_pointer(monitor, marker, repository, &text, &for_host);
    if (!git || (wanted && strcmp(git, wanted) != 0) || depth > NESTING_MAX ||
        !guards_is_writable(monitor, folder))
        return false;
    const struct guard *guard = scan_guard(scan, marker);
    if (!scan_view_above(scan, marker) && (!guard || guard->covered != nofollow_identity(marker))) {
        /* A new file, since the sandbox may still have the old one open. */
        if (!nofollow_replace(marker, &for_host, 0644) ||
            !scan_add_guard(scan, marker, VIEW_POINTER, repository) || !guards_cover(monitor, err))
            return false;
    }
    AUTO_FREE char *index = path_join(git, "index");
    const struct tree *tree = scan_tree(scan, folder);
    if (!nofollow_read(marker, PATH_MAX, &after) || !buf_equal(&after, &for_host) ||
        !admit_all(monitor, git, folder, index, depth, err))
        return false;
    return (tree && tree->git && strcmp(tree->git, git) == 0) ||
           (scan_add_tree(scan, folder) && guards_cover(monitor, err));
}

bool submodules_adopt(struct monitor *monitor, const char *folder, const char *git)
{
    struct err ignored;
    return monitor->phase == MONITOR_RUNNING &&
           adopt(monitor, folder, repository_of(monitor, git), git, 1, &ignored);
}

bool submodules_admit(struct monitor *monitor, const char *git, const char *index, struct err *err)
{
    struct scan *scan = &monitor->held.scan;
    AUTO_STRV struct strv folders = {0};
    AUTO_FREE char *above = path_parent(git);
    const struct tree *top = strcmp(path_base(git), ".git") == 0 ? scan_tree(scan, above) : NULL;
    /* It may be one that "git init" has only just made. */
    if (top && !top->git)
        scan_add_tree(scan, above);
    for (size_t i = 0; i < scan->tree_count; i++) {
        const struct tree *tree = scan->trees[i];
        if ((tree->git && strcmp(tree->git, git) == 0) || tree == top)
            strv_add(&folders, tree->path);
    }
    for (size_t i = 0; i < folders.len; i++)
        if (!admit_all(monitor, git, folders.items[i], index, 0, err))
            return false;
    return true;
}
