#include "backend/workspace/snapshot.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/workspace/beneath.h"
#include "backend/workspace/commits.h"
#include "backend/workspace/filters.h"
#include "backend/workspace/gitdir.h"
#include "backend/workspace/merge.h"
#include "backend/workspace/upstream.h"

enum {
    UNCOMMITTED_FILES_MAX = 200000,
    UNCOMMITTED_MAX_GIB = 2,
    NESTING_MAX = 16,
    SCAN_DEPTH_MAX = 128,
    STRAYS_SIZE_MAX = 1 << 20,
    GIT_FILE_MAX = 8192
};

/* The name of an index entry that stands for no file. */
#define OPENER ".abx-tui-nested"

/* Not "git add" or "git status": those run git in each nested repository, with its settings. */
static bool list_modified(struct git git, struct buf *paths, struct err *err)
{
    return git_run(git, NULL, err, "update-index", "-q", "--ignore-submodules", "--refresh") &&
           git_run(git, paths, err, "diff-files", "-z", "--name-only", "--ignore-submodules=all");
}

static bool list_new(struct git git, struct buf *paths, struct err *err)
{
    return git_run(git, paths, err, "ls-files", "-z", "--others", "--exclude-standard");
}

bool snapshot_list_changes(struct git git, struct buf *paths, struct err *err)
{
    return list_modified(git, paths, err) && list_new(git, paths, err);
}

struct stage {
    const struct workspace *ws;
    char *folder, *index, *files;
    struct buf changed, added, removed; /* paths */
    struct strv forbidden;
};

static void stage_free(struct stage *stage)
{
    file_remove_tree(stage->folder);
    free(stage->folder);
    free(stage->index);
    free(stage->files);
    buf_free(&stage->changed);
    buf_free(&stage->added);
    buf_free(&stage->removed);
    strv_free(&stage->forbidden);
}

static void add_path(struct buf *list, const char *path)
{
    buf_add(list, path, strlen(path) + 1);
}

/* A folder is listed to the end only if git has refused the entry below it. */
static void sort_new(struct stage *stage, struct buf *paths)
{
    each_field(path, paths)
    {
        if (path[strlen(path) - 1] == '/')
            strv_add(&stage->forbidden, path);
        else
            add_path(&stage->changed, path);
    }
}

/*
 * git lists a nested repository as one folder, unless the index has an entry below it. With one,
 * its files are reviewed and merged like any others.
 */
static bool list_new_and_nested(struct stage *stage, const struct oid *any, struct err *err)
{
    struct git git = workspace_files(stage->ws);
    AUTO_JS json_object *opened = json_object_new_object();
    git.index = stage->index;
    for (int depth = 0; depth < NESTING_MAX; depth++) {
        AUTO_BUF struct buf paths = {0}, entries = {0};
        if (!list_new(git, &paths, err))
            return false;
        each_field(path, &paths)
        {
            if (path[strlen(path) - 1] != '/' || js_get(opened, path))
                continue;
            js_set_bool(opened, path, true);
            buf_printf(&entries, "100644 %s\t%s" OPENER "%c", any->hex, path, '\0');
            buf_printf(&stage->removed, "%s" OPENER "%c", path, '\0');
        }
        if (entries.len == 0) {
            sort_new(stage, &paths);
            return true;
        }
        struct git feeding = git;
        feeding.input = &entries;
        if (!git_run(feeding, NULL, err, "update-index", "-z", "--index-info"))
            return false;
    }
    return fail(err, "repositories are nested more than %d deep in the checkout", NESTING_MAX);
}

/* git would follow a link that took a folder's place between its look and its read. We do not. */
static bool copy_changed(struct stage *stage, struct err *err)
{
    AUTO_CLOSE int from = beneath_folder(AT_FDCWD, stage->ws->checkout);
    AUTO_CLOSE int to = beneath_folder(AT_FDCWD, stage->files);
    uint64_t budget = (uint64_t)UNCOMMITTED_MAX_GIB << 30;
    size_t count = 0;
    each_field(path, &stage->changed) count++;
    bool fits = count <= UNCOMMITTED_FILES_MAX;
    each_field(path, &stage->changed)
    {
        enum copied result = fits ? beneath_copy(from, to, path, &budget) : COPY_FAILED;
        if (result == COPY_FAILED && (!fits || errno == EFBIG))
            return fail(err,
                        "the uncommitted files are past the limit of %d GiB or %d files; commit "
                        "them, or list them in .gitignore",
                        UNCOMMITTED_MAX_GIB, UNCOMMITTED_FILES_MAX);
        if (result == COPY_FAILED)
            return fail_errno(err, "cannot read %s", path);
        add_path(result == COPY_DONE ? &stage->added : &stage->removed, path);
    }
    return true;
}

/* git skips a name that it forbids, and succeeds. It reports the others, in order. */
static void find_skipped(struct stage *stage, const char *report)
{
    each_field(path, &stage->added)
    {
        AUTO_FREE char *line = xasprintf("add '%s'\n", path);
        if (text_starts(report, line))
            report += strlen(line);
        else
            strv_add(&stage->forbidden, path);
    }
}

static bool write_tree(struct stage *stage, struct oid *tree, struct err *err)
{
    const struct git git = {.dir = stage->ws->mirror, .tree = stage->files, .index = stage->index};
    struct git removing = git, adding = git;
    AUTO_BUF struct buf report = {0};
    removing.input = &stage->removed;
    adding.input = &stage->added;
    if ((stage->removed.len > 0 &&
         !git_run(removing, NULL, err, "update-index", "-z", "--force-remove", "--stdin")) ||
        (stage->added.len > 0 && !git_run(adding, &report, err, "update-index", "-z", "--add",
                                          "--replace", "--verbose", "--stdin")))
        return false;
    find_skipped(stage, buf_str(&report));
    return git_oid(git, tree, err, "write-tree");
}

static void note_forbidden(struct workspace *ws, const struct strv *paths, struct buf *names)
{
    merge_name_paths(paths, ", ", names);
    if (paths->len > 0)
        strv_addf(&ws->notes,
                  "git forbids these paths, so they are neither shown nor merged until they are "
                  "renamed: %s",
                  buf_str(names));
}

/* git would wait on these. Further down, only the scan's time limit ends that. */
static bool check_fifos(const struct workspace *ws, struct err *err)
{
    static const char *const names[] = {".gitignore", ".gitattributes", ".gitmodules"};
    for (size_t i = 0; i < COUNT(names); i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", ws->checkout, names[i]);
        struct stat info;
        if (stat(path, &info) == 0 && S_ISFIFO(info.st_mode))
            return fail(err, "%s is a FIFO, which git cannot read; remove it", path);
    }
    return true;
}

static bool read_files(struct workspace *ws, struct snapshot *snapshot, struct err *err)
{
    CLEANUP(stage_free)
    struct stage stage = {.ws = ws,
                          .folder = workspace_path(ws->paths, ws->id, "stage"),
                          .index = workspace_path(ws->paths, ws->id, "stage/index"),
                          .files = workspace_path(ws->paths, ws->id, "stage/files")};
    AUTO_FREE char *name = xasprintf("%s^{tree}", snapshot->tip.hex);
    AUTO_BUF struct buf names = {0};
    struct oid committed;
    file_remove_tree(stage.folder);
    if (!git_oid(workspace_git(ws), &committed, err, "rev-parse", name) ||
        !list_modified(workspace_files(ws), &stage.changed, err) ||
        !file_make_dirs(stage.files, err) || !workspace_copy_index(ws, stage.folder, err) ||
        !list_new_and_nested(&stage, &committed, err))
        return false;
    snapshot->tree = committed;
    if (stage.changed.len > 0 &&
        !(filters_stage_pointers(ws, &stage.changed, stage.files, &stage.added, err) &&
          copy_changed(&stage, err) && write_tree(&stage, &snapshot->tree, err)))
        return false;
    snapshot->uncommitted = !oid_is(&snapshot->tree, committed.hex);
    note_forbidden(ws, &stage.forbidden, &names);
    snprintf(snapshot->forbidden, sizeof snapshot->forbidden, "%.*s",
             (int)sizeof snapshot->forbidden - 1, buf_str(&names));
    return true;
}

/* Commits come as packs, and what was merged is in the repository, so these are earlier looks. */
static void tidy_mirror(const struct workspace *ws)
{
    AUTO_FREE char *objects = xasprintf("%s/objects", ws->mirror);
    AUTO_FREE char *lock = xasprintf("%s/index.lock", ws->mirror);
    AUTO_STRV struct strv names = {0};
    file_list(objects, &names);
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *folder = xasprintf("%s/%s", objects, names.items[i]);
        if (strlen(names.items[i]) == 2)
            file_remove_tree(folder);
    }
    unlink(lock);
}

/* The mirror's index follows the tip, and keeps what it knows of the files that are the same. */
static bool follow_tip(struct workspace *ws, const struct oid *tip, struct err *err)
{
    if (oid_is(tip, workspace_get(ws, "indexed")))
        return true;
    /* If we are cut off here, the next look must not believe the index. */
    js_set_str(ws->record, "indexed", "");
    if (!workspace_save(ws, err) ||
        !git_run(workspace_files(ws), NULL, err, "read-tree", "--reset", tip->hex))
        return false;
    js_set_str(ws->record, "indexed", tip->hex);
    return !ws->private || oid_is(tip, workspace_get(ws, "user_tip")) ||
           gitdir_show(ws, tip->hex, err);
}

bool snapshot_take(struct workspace *ws, struct snapshot *snapshot, struct err *err)
{
    AUTO_FREE char *before = xstrdup(js_text(ws->record, false));
    *snapshot = (struct snapshot){0};
    if (!js_bool(ws->record, "ready"))
        return fail(err, "its checkout has not been made");
    if (!file_is_dir(ws->repo.common) || !file_is_dir(ws->checkout))
        return fail(err, "%s is gone; put it back, or discard the work with --force",
                    file_is_dir(ws->checkout) ? ws->repo.common : ws->checkout);
    if (!check_fifos(ws, err))
        return false;
    tidy_mirror(ws);
    commits_import(ws, &snapshot->tip);
    if (!follow_tip(ws, &snapshot->tip, err) ||
        !upstream_follow(ws, &snapshot->tip, &snapshot->from, err) ||
        (strcmp(before, js_text(ws->record, false)) != 0 && !workspace_save(ws, err)))
        return false;
    return read_files(ws, snapshot, err);
}

static bool is_stray_git(int parent)
{
    AUTO_CLOSE int objects = beneath_folder(parent, ".git/objects");
    AUTO_BUF struct buf text = {0};
    return objects < 0 && !(beneath_read(parent, ".git", GIT_FILE_MAX, &text) &&
                            text_starts(buf_str(&text), "gitdir:"));
}

/* Closes `fd`, which may be -1. */
static void scan_folder(int fd, const char *path, int depth, struct buf *strays)
{
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    if (!dir) {
        fd_close(&fd);
        return;
    }
    for (const struct dirent *entry; strays->len < STRAYS_SIZE_MAX && (entry = readdir(dir));) {
        const char *name = entry->d_name;
        if (strcmp(name, ".git") == 0) {
            if (depth > 0 && is_stray_git(fd))
                buf_printf(strays, "%s/.git%c", path, '\0');
        } else if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
                   depth < SCAN_DEPTH_MAX && strcmp(name, ".") != 0 && strcmp(name, "..") != 0) {
            AUTO_FREE char *below = xasprintf("%s/%s", path, name);
            scan_folder(beneath_folder(fd, name), below, depth + 1, strays);
        }
    }
    closedir(dir);
}

bool snapshot_find_stray_git(struct workspace *ws, struct strv *paths, struct err *err)
{
    AUTO_JS json_object *skipped = json_object_new_object();
    AUTO_BUF struct buf strays = {0}, ignored = {0}, names = {0};
    struct git git = workspace_files(ws);
    struct err none_ignored;
    /* With "./" in front, git takes no name for a pathspec's magic. */
    scan_folder(beneath_folder(AT_FDCWD, ws->checkout), ".", 0, &strays);
    if (strays.len >= STRAYS_SIZE_MAX)
        return fail(err, "the paths named .git in the checkout are past the limit of %d MiB",
                    STRAYS_SIZE_MAX >> 20);
    git.input = &strays;
    if (strays.len > 0)
        git_run(git, &ignored, &none_ignored, "check-ignore", "--no-index", "-z", "--stdin");
    each_field(path, &ignored) js_set_bool(skipped, path, true);
    each_field(path, &strays) if (!js_get(skipped, path)) strv_add(paths, path + strlen("./"));
    strv_sort(paths);
    note_forbidden(ws, paths, &names);
    return true;
}

bool snapshot_is_merged(const struct workspace *ws, const struct snapshot *snapshot)
{
    return oid_is(&snapshot->tree, workspace_get(ws, "merged_tree"));
}

/* With no files in reach, no attribute can hide a change or choose how it is shown. */
bool snapshot_diff(const struct workspace *ws, const struct snapshot *snapshot, const char *format,
                   struct buf *out, struct err *err)
{
    struct git git = workspace_git(ws);
    AUTO_FREE char *none = xasprintf("%s/no-index", ws->mirror);
    git.index = none;
    return git_run(git, out, err, "diff-tree", "-r", "--find-renames", "--no-ext-diff",
                   "--no-textconv", "--ignore-submodules=none", format,
                   strcmp(format, "--numstat") == 0 ? "-z" : "--no-color", snapshot->from.hex,
                   snapshot->tree.hex);
}

/* Each is "ADDED\tREMOVED\tPATH". For a rename the path is empty, and two more fields follow. */
static void count_lines(struct buf *numstat, json_object *summary)
{
    AUTO_STRV struct strv paths = {0};
    int64_t added = 0, removed = 0, files = 0;
    int names_owed = 0;
    each_field(field, numstat)
    {
        const char *path = field, *tab = strchr(field, '\t');
        if (names_owed > 0) {
            names_owed--;
        } else if (tab && (path = strchr(tab + 1, '\t'))) {
            added += strtoll(field, NULL, 10);
            removed += strtoll(tab + 1, NULL, 10);
            files++;
            names_owed = *++path ? 0 : 2;
        }
        if (path && *path && paths.len < SUMMARY_PATHS_MAX)
            strv_take(&paths, text_cleaned(path));
    }
    js_set_int(summary, "files_changed", files);
    js_set_int(summary, "lines_added", added);
    js_set_int(summary, "lines_removed", removed);
    js_set_strv(summary, "paths", &paths);
}

json_object *snapshot_summary(const struct workspace *ws, const struct snapshot *snapshot,
                              struct err *err)
{
    AUTO_BUF struct buf numstat = {0}, count = {0};
    if (!snapshot_diff(ws, snapshot, "--numstat", &numstat, err) ||
        (!oid_is(&snapshot->tip, snapshot->from.hex) &&
         !git_run(workspace_git(ws), &count, err, "rev-list", "--count", snapshot->tip.hex, "--not",
                  snapshot->from.hex, workspace_get(ws, "base"))))
        return NULL;
    bool merged = snapshot_is_merged(ws, snapshot) && !*snapshot->forbidden;
    json_object *summary = js_new("merged_into", merged ? workspace_get(ws, "merged_into") : NULL);
    js_set_int(summary, "commits_ahead", strtoll(buf_str(&count), NULL, 10));
    js_set_bool(summary, "uncommitted", snapshot->uncommitted || *snapshot->forbidden);
    count_lines(&numstat, summary);
    return summary;
}
