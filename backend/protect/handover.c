/* Goes through each private git directory. Where both sides changed a file, the host's stays. */
#include "backend/protect/handover.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/hash.h"
#include "backend/base/text.h"
#include "backend/protect/filter/translate.h"
#include "backend/protect/gitindex.h"
#include "backend/protect/handover_copy.h"
#include "backend/protect/layer.h"
#include "backend/protect/mounts.h"
#include "backend/protect/pointer.h"

static const char *const sequence_folders[] = {"rebase-merge", "sequencer", "rebase-apply"};

/* The record's hash of a rebase or a series of picks is over these files, in this order. */
static const char sequence_files[] =
    "abort-safety amend author-script autostash cdate_is_adate current-fixups done "
    "drop_redundant_commits end git-rebase-todo gpg_sign_opt head head-name ignore_date "
    "interactive keep_redundant_commits message message-fixup message-squash msgnum onto opts "
    "orig-head quiet refs-to-delete rewritten-list rewritten-pending signoff squash-onto "
    "stopped-sha strategy strategy_opts todo update-refs";

static bool matches_any(const char *patterns, const char *name)
{
    AUTO_FREE char *words = xstrdup(patterns);
    for (char *pattern, *rest = words; (pattern = strsep(&rest, " "));)
        if (fnmatch(pattern, name, 0) == 0)
            return true;
    return false;
}

static void keep(const struct copy *copy, const char *name)
{
    AUTO_FREE char *path = path_join(copy->real, name);
    if (!strv_has(copy->kept, path))
        strv_add(copy->kept, path);
}

static void file_free(struct copy_file *file)
{
    mem_free_at(&file->own_path);
    mem_free_at(&file->path);
    mem_free_at(&file->base_path);
    buf_free(&file->own);
    buf_free(&file->host);
}

static uint64_t hash_of(struct buf *bytes, bool exists)
{
    return exists ? hash_add(HASH_START, buf_str(bytes), bytes->len) : 0;
}

/* False if a side has something there that is no regular file, or cannot be read. */
static bool file_load(const struct copy *copy, const char *name, struct copy_file *file)
{
    AUTO_FREE char *key = xasprintf("%s%s", strchr(name, '/') ? "" : "/", name);
    json_object *memory = js_get(copy->memory, key);
    *file = (struct copy_file){.name = name,
                               .own_path = path_join(copy->own, name),
                               .path = path_join(copy->real, name),
                               .own_was = js_int(js_get(memory, "own"), "meaning", 0),
                               .host_was = js_int(js_get(memory, "host"), "meaning", 0)};
    if (matches_any("index packed-refs logs/HEAD logs/refs/stash", name))
        file->base_path = xasprintf("%s.%s", copy->own, path_base(name));
    file->access = access_of(VIEW_GIT, copy->view.path, file->path);
    file->host_stamp = nofollow_stamp(file->path);
    file->has_own = nofollow_type(file->own_path) != 0;
    if ((file->has_own && !nofollow_read(file->own_path, GITINDEX_MAX, &file->own)) ||
        (file->host_stamp && !nofollow_read(file->path, GITINDEX_MAX, &file->host)))
        return false;
    file->own_changed = hash_of(&file->own, file->has_own) != file->own_was;
    file->host_changed = hash_of(&file->host, file->host_stamp) != file->host_was;
    return true;
}

static bool store_translated(const struct copy *copy, struct copy_file *file, struct buf *bytes)
{
    const struct target target = {.view = &copy->view, .path = file->path, .access = file->access};
    return nofollow_make_parents(file->path, 0777) &&
           translate_store(copy->fs, &target, bytes) == 0 &&
           /* The resumed sandbox sees the safe version too, without the commands of a rebase. */
           (file->access.form == FORM_EMPTY || file->access.form == FORM_BACK_POINTER ||
            !layer_type(copy->fs->session_layer, file->path));
}

/* Adds the lines that the sandbox appended to what it had got. */
static bool append_exclusions(const struct copy *copy, struct copy_file *file)
{
    char *rest = buf_str(&file->own);
    for (uint64_t hash = HASH_START; file->own_was && hash != file->own_was;) {
        if (!*rest)
            return false;
        hash = hash_add(hash, rest++, 1);
    }
    if (!text_ends(buf_str(&file->host), rest))
        buf_printf(&file->host, "%s%s", text_ends(buf_str(&file->host), "\n") ? "" : "\n", rest);
    return store_translated(copy, file, &file->host);
}

static bool store_in_layer(const struct copy *copy, struct copy_file *file)
{
    AUTO_FREE char *layered = layer_path(copy->fs->layer, file->path);
    AUTO_BUF struct buf earlier = {0};
    struct stat info;
    mode_t mode;
    if (nofollow_type(layered))
        return layer_read(layered, &earlier, &mode) && buf_equal(&earlier, &file->own);
    return nofollow_stat(file->own_path, &info) &&
           layer_write(copy->fs->layer, file->path, &file->own, info.st_mode & 0755);
}

static bool hand_over_file(const struct copy *copy, struct copy_file *file)
{
    const struct access *access = &file->access;
    if (access->kind == ACCESS_OWN || text_ends(file->name, ".lock") || !file->own_changed ||
        (file->host_stamp && buf_equal(&file->own, &file->host)))
        return true;
    if (!(access->flags & MAY_BE_FILE))
        return file->own.len == 0;
    if (access->form == FORM_INDEX)
        return handover_index(copy, file);
    if (access->form == FORM_PACKED_REFS)
        return handover_packed_refs(copy, file);
    if (access->kind == ACCESS_SETTINGS)
        return handover_settings(copy, file);
    if (access->kind == ACCESS_HELD || access->kind == ACCESS_PRIVATE)
        return store_in_layer(copy, file);
    if (access->kind == ACCESS_SHARED && text_starts(file->name, "logs/"))
        return handover_log(copy, file);
    if (file->host_changed && access->form == FORM_EXCLUDE)
        return append_exclusions(copy, file);
    /* The next command of either side would have overwritten these. */
    if (file->host_changed)
        return matches_any("FETCH_HEAD ORIG_HEAD AUTO_MERGE *_EDITMSG info/refs", file->name);
    if (access->kind == ACCESS_TRANSLATED)
        return store_translated(copy, file, &file->own);
    return access->kind == ACCESS_SHARED &&
           handover_replace(file->path, file->host_stamp, &file->own, NULL);
}

static void hand_over_name(const struct copy *copy, const char *name)
{
    CLEANUP(file_free) struct copy_file file;
    if (!file_load(copy, name, &file) || !hand_over_file(copy, &file))
        keep(copy, name);
}

static bool is_empty_folder(const char *path)
{
    AUTO_STRV struct strv names = {0};
    return nofollow_list(path, &names) && names.len == 0;
}

static void hand_over_tree(const struct copy *copy, const char *name);

/* The index comes last, since git reads it only in a complete git directory. */
static void hand_over_folder(const struct copy *copy, const char *name)
{
    AUTO_FREE char *path = path_join(copy->own, name);
    AUTO_STRV struct strv names = {0};
    if (!nofollow_list(path, &names))
        keep(copy, name);
    strv_sort(&names);
    if (strv_has(&names, "index")) {
        strv_remove(&names, "index");
        strv_add(&names, "index");
    }
    /* And the references come before their logs. */
    if (!*name && strv_has(&names, "logs")) {
        strv_remove(&names, "logs");
        strv_add(&names, "logs");
    }
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *inner = xasprintf("%s%s%s", name, *name ? "/" : "", names.items[i]);
        hand_over_tree(copy, inner);
    }
}

/* Notes that what the host will have there is from us, for a run that follows a crash. */
static bool claim(const struct copy *copy, const char *name, bool is_free)
{
    AUTO_FREE char *key = xasprintf("%s:claimed", name);
    struct err ignored;
    if (!is_free)
        return js_bool(copy->memory, key);
    js_set_bool(copy->memory, key, true);
    return js_store(copy->record_path, HANDOVER_RECORD_VERSION, copy->record, &ignored);
}

static int64_t hash_sequence(const char *git, const char *folder)
{
    AUTO_FREE char *names = xstrdup(sequence_files), *top = path_join(git, folder);
    uint64_t hash = 0;
    char *rest = names;
    /* It was never copied, so the record has no hash of it. */
    if (strcmp(folder, "rebase-apply") == 0)
        return (int64_t)nofollow_identity(top);
    for (size_t i = 0; rest; i++) {
        AUTO_FREE char *path = path_join(top, strsep(&rest, " "));
        AUTO_BUF struct buf text = {0};
        if (nofollow_read(path, TRANSLATE_MAX, &text))
            hash = hash_add(hash_add(hash + 1, &i, sizeof i), text.data, text.len);
    }
    return (int64_t)hash;
}

/* A rebase, a "git am" or a series of picks is one side's as a whole. */
static void hand_over_sequence(const struct copy *copy, const char *name)
{
    AUTO_FREE char *own_key = xasprintf("%s:own", name), *host_key = xasprintf("%s:host", name);
    AUTO_FREE char *path = path_join(copy->real, name);
    int64_t own = hash_sequence(copy->own, name), host = hash_sequence(copy->real, name);
    bool own_changed = own != js_int(copy->memory, own_key, 0);
    bool host_changed = host != js_int(copy->memory, host_key, 0);
    if (own_changed && own != host && claim(copy, name, !host_changed || !host)) {
        nofollow_remove(path);
    } else if (own != host && (own_changed || host_changed)) {
        if (own_changed && own)
            keep(copy, name);
        return;
    }
    /* Of one that is up to date, the host may still lack the files that were not copied. */
    if (own)
        hand_over_folder(copy, name);
}

/* The checkout's ".git" file has the sandbox's path. */
static bool translate_pointer(const struct copy *copy, const char *git)
{
    AUTO_FREE char *back = path_join(git, "gitdir");
    AUTO_BUF struct buf path = {0}, text = {0}, for_host = {0};
    AUTO_STRV struct strv targets = {0};
    if (!nofollow_read(back, PATH_MAX, &path))
        return false;
    const char *marker = text_trim(buf_str(&path));
    mounts_writable_targets(copy->fs->paths, copy->fs->spec, marker, &targets);
    if (targets.len == 0 || !nofollow_read(marker, PATH_MAX, &text))
        return true;
    AUTO_FREE char *named =
        pointer_to_host(copy->fs->spec, copy->view.path, marker, buf_str(&text), &for_host);
    return named && strcmp(named, git) == 0 && nofollow_replace(marker, &for_host, 0644);
}

/* The sandbox did not see the host's worktrees, so it may have used the name of one. */
static bool hand_over_worktree(const struct copy *copy, const char *name)
{
    AUTO_FREE char *git = path_join(copy->real, name), *common = path_join(git, "commondir");
    if (!claim(copy, name, !nofollow_type(git)))
        return false;
    nofollow_remove(git);
    hand_over_folder(copy, name);
    return nofollow_type(common) && translate_pointer(copy, git);
}

static void hand_over_tree(const struct copy *copy, const char *name)
{
    AUTO_FREE char *path = path_join(copy->own, name);
    AUTO_FREE char *bisection = path_join(copy->real, "BISECT_START");
    bool is_folder = nofollow_type(path) == S_IFDIR;
    for (size_t i = 0; i < COUNT(sequence_folders); i++)
        if (strcmp(name, sequence_folders[i]) == 0)
            return;
    if (is_folder && is_empty_folder(path))
        return;
    bool refused =
        layer_is_own_name(path_base(name)) ||
        (is_folder &&
         matches_any("modules objects worktrees/*/modules worktrees/*/worktrees", name)) ||
        (text_starts(name, "BISECT_") && !claim(copy, "bisect", !nofollow_type(bisection)));
    bool is_worktree = is_folder && fnmatch("worktrees/*", name, FNM_PATHNAME) == 0;
    if (refused || (is_worktree && !hand_over_worktree(copy, name)))
        keep(copy, name);
    else if (!is_folder)
        hand_over_name(copy, name);
    else if (!is_worktree)
        hand_over_folder(copy, name);
}

/* Such as MERGE_HEAD, once the merge is committed. */
static void remove_deleted(const struct copy *copy)
{
    json_object_object_foreach(copy->memory, key, hashes) {
        CLEANUP(file_free) struct copy_file file = {0};
        if (js_get(hashes, "own") && strcmp(key, "logs/HEAD") != 0 &&
            file_load(copy, key + (*key == '/'), &file) && !file.has_own && file.own_changed &&
            !file.host_changed && file.access.kind == ACCESS_SHARED)
            nofollow_unlink(file.path, 0);
    }
}

static void hand_over_copy(struct copy *copy)
{
    AUTO_FREE char *common = access_common_dir(copy->real);
    copy->view = (struct view){.kind = VIEW_GIT, .path = common, .repository = common};
    chmod(copy->own, 0700);
    if (nofollow_type(copy->real) != S_IFDIR || nofollow_type(copy->own) != S_IFDIR) {
        keep(copy, "");
        return;
    }
    hand_over_folder(copy, "");
    for (size_t i = 0; i < COUNT(sequence_folders); i++)
        hand_over_sequence(copy, sequence_folders[i]);
    remove_deleted(copy);
}

/* As the record has it: 0 if there is no file. */
static int64_t identify(const char *path)
{
    struct statx info;
    if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, &info) < 0)
        return 0;
    uint64_t hash = hash_add(HASH_START, &info.stx_ino, sizeof info.stx_ino);
    return (int64_t)(hash_add(hash, &info.stx_btime, sizeof info.stx_btime) | 1);
}

/* The next launch would take a file that appeared since the last check for the user's. */
static void check_watched(json_object *record)
{
    json_object *watched = js_get(js_get(record, "shield"), "watched");
    AUTO_STRV struct strv alarms = {0};
    js_strv(record, "alarms", &alarms);
    js_each(entry, watched) {
        const char *path = js_str(entry, "path", "");
        int64_t now = identify(path);
        int64_t before = js_int(js_get(record, "files"), path, js_bool(entry, "existed") ? now : 0);
        if (now && now != before)
            strv_addf(&alarms,
                      "%s was %s while the sandbox could write it: read it before the host runs it",
                      path, before ? "replaced" : "created");
    }
    js_set_strv(record, "alarms", &alarms);
}

bool handover_run(const struct paths *paths, const struct spec *spec, const char *folder,
                  struct err *err)
{
    /* A process of the earlier release may still be copying, under this lock. */
    AUTO_CLOSE int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_EX) < 0)
        return fail_errno(err, "cannot lock %s", folder);
    AUTO_FREE char *path = path_join(folder, HANDOVER_RECORD);
    AUTO_JS json_object *record = js_load(path, HANDOVER_RECORD_VERSION, err);
    if (!record || js_bool(record, "done"))
        return record != NULL;
    AUTO_FREE char *scratch = path_join(folder, "scratch"),
                   *layer = layer_of_projects(paths->state);
    AUTO_FREE char *session = path_parent(folder),
                   *outside = path_join(session, "protect/worktrees");
    AUTO_STRV struct strv kept = {0};
    struct fs fs = {.paths = paths,
                    .spec = spec,
                    .layer = layer,
                    .session_layer = scratch,
                    .outside_worktrees = outside};
    json_object *gits = js_get(js_get(record, "shield"), "gits");
    file_remove_tree(scratch);
    if (!file_make_dirs(scratch, err))
        return false;
    js_each(git, gits) {
        AUTO_FREE char *name = xasprintf("git%zu", git_at), *own = path_join(folder, name);
        if (!js_get(record, name))
            js_set(record, name, json_object_new_object());
        hand_over_copy(&(struct copy){.own = own,
                                      .real = js_str(git, "path", ""),
                                      .scratch = scratch,
                                      .fs = &fs,
                                      .memory = js_get(record, name),
                                      .record = record,
                                      .record_path = path,
                                      .kept = &kept});
    }
    fs_finish(&fs);
    file_remove_tree(scratch);
    check_watched(record);
    js_set_strv(record, "kept", &kept);
    js_set_bool(record, "done", true);
    return js_store(path, HANDOVER_RECORD_VERSION, record, err);
}
