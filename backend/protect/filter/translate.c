#include "backend/protect/filter/translate.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/protect/exclude.h"
#include "backend/protect/filter/sequencer.h"
#include "backend/protect/gitindex.h"
#include "backend/protect/host_view.h"
#include "backend/protect/layer.h"
#include "backend/protect/mounts.h"
#include "backend/protect/pointer.h"

#define EXCLUDE_NOTE "\n# Deleted in the sandbox, and held back from the host:\n"

/* The path of the worktree's ".git" file, from its "gitdir". The caller frees it. */
static char *read_back_pointer(const char *git, const char *text)
{
    AUTO_FREE char *written = xstrndup(text, strcspn(text, "\r\n"));
    AUTO_FREE char *joined = path_join(git, written);
    return path_clean(joined);
}

static bool is_writable_inside(const struct fs *fs, const char *path)
{
    AUTO_STRV struct strv targets = {0};
    mounts_writable_targets(fs->paths, fs->spec, path, &targets);
    return targets.len > 0;
}

bool translate_is_foreign(const struct fs *fs, const struct target *target)
{
    AUTO_FREE char *git = target_git(target), *file = path_join(git, "gitdir");
    AUTO_BUF struct buf text = {0};
    if (!nofollow_read(file, PATH_MAX, &text) || text.len == 0)
        return false;
    AUTO_FREE char *marker = read_back_pointer(git, buf_str(&text));
    return !path_within(marker, fs->outside_worktrees) && !is_writable_inside(fs, marker) &&
           file_exists(marker);
}

/* git on the host would prune a worktree that it cannot find, so it is given a file to find. */
static bool export_back_pointer(const struct fs *fs, const struct target *target, const char *text,
                                struct buf *out)
{
    AUTO_FREE char *git = target_git(target), *inside_git = mounts_to_sandbox(fs->spec, git);
    AUTO_FREE char *marker = read_back_pointer(inside_git ? inside_git : git, text);
    AUTO_FREE char *on_host = mounts_to_host(fs->spec, marker);
    if (!text_ends(marker, "/.git") || !text_is_clean(marker))
        return false;
    if (on_host && is_writable_inside(fs, on_host)) {
        buf_printf(out, "%s\n", on_host);
        return true;
    }
    buf_printf(out, "%s%s\n", fs->outside_worktrees, marker);
    return layer_write(fs->outside_worktrees, marker, &(struct buf){0}, 0600);
}

static void import_back_pointer(const struct fs *fs, const char *text, struct buf *out)
{
    AUTO_FREE char *written = xstrndup(text, strcspn(text, "\r\n"));
    AUTO_FREE char *inside = *written == '/' ? mounts_to_sandbox(fs->spec, written) : NULL;
    if (path_below(written, fs->outside_worktrees))
        buf_printf(out, "%s\n", written + strlen(fs->outside_worktrees));
    else
        buf_printf(out, "%s\n", inside ? inside : written);
}

struct repository_search {
    size_t git_len;
    bool found;
};

/* Or the start of one: once the folder above has a HEAD, the rest could be added unchecked. */
static bool find_repository(void *context, const char *path, mode_t type)
{
    struct repository_search *search = context;
    const char *name = path_base(path);
    search->found |= type == S_IFDIR
                         ? strcasecmp(name, "objects") == 0 && name > path + search->git_len + 1
                         : strcasecmp(name, "HEAD") == 0;
    return !search->found;
}

/* With a HEAD that it cannot read, git would look for a repository in the work tree. */
static bool is_head(const struct target *target, const char *text)
{
    size_t digits = strspn(text, "0123456789abcdef");
    AUTO_FREE char *git = target_git(target);
    struct repository_search search = {strlen(git), false};
    /* It would turn a submodule's directory that lies below into plain data. */
    if (target->access.flags & IN_NEW_SUBMODULE)
        nofollow_walk(git, find_repository, &search);
    return !search.found && ((text_starts(text, "ref: refs/") && !strstr(text, "..")) ||
                             ((digits == 2UL * GITINDEX_SHA1 || digits == 2UL * GITINDEX_SHA256) &&
                              text[digits] == '\n'));
}

/* False if there is no safe version. */
static bool to_host(const struct fs *fs, const struct target *target, struct buf *bytes,
                    struct buf *out)
{
    const char *text = buf_str(bytes);
    AUTO_FREE char *git = NULL;
    switch (target->access.form) {
    case FORM_POINTER:
        git = pointer_to_host(fs->spec, target->view->repository, target->path, text, out);
        /* A mounted one was checked with all that it leads to, so it stays as it is. */
        return git && target->parent;
    case FORM_BACK_POINTER:
        return export_back_pointer(fs, target, text, out);
    case FORM_EXCLUDE:
        exclude_drop(text, EXCLUDE_NOTE, out);
        return true;
    case FORM_HEAD:
    case FORM_COMMONDIR:
    case FORM_WORKTREE_LOCK:
        buf_puts(out, text);
        return target->access.form == FORM_HEAD        ? is_head(target, text)
               : target->access.form == FORM_COMMONDIR ? strcmp(text, "../..\n") == 0
                                                       : true;
    default:
        sequencer_make_safe(target->access.form, text, out);
        return true;
    }
}

static const char *list_for(const struct target *target)
{
    enum access_form form = target->access.form;
    return form == FORM_INDEX     ? LAYER_STAGED_LIST
           : form == FORM_EXCLUDE ? LAYER_DELETED_LIST
                                  : NULL;
}

static uint64_t list_stamp(const struct fs *fs, const struct target *target)
{
    AUTO_FREE char *git = list_for(target) ? target_git(target) : NULL;
    AUTO_FREE char *path = git ? path_join(git, list_for(target)) : NULL;
    return path ? layer_stamp(fs->layer, path) : 0;
}

/* Of all that the sandbox's version is made from. */
static uint64_t source_stamp(const struct fs *fs, const struct target *target)
{
    return nofollow_stamp(target->path) + 2 * list_stamp(fs, target) + 4ULL * target->foreign;
}

/* False if the sandbox is to see the host's file as it is. */
static bool to_sandbox(const struct fs *fs, const struct target *target, struct buf *out)
{
    enum access_form form = target->access.form;
    AUTO_FREE char *git = target_git(target), *common = NULL;
    AUTO_STRV struct strv names = {0};
    AUTO_BUF struct buf real = {0};
    if (form == FORM_WORKTREE_LOCK && target->foreign && !nofollow_type(target->path)) {
        buf_puts(out, "it is outside the sandbox\n");
        return true;
    }
    if (list_for(target))
        layer_read_list(fs->layer, git, list_for(target), &names);
    if (names.len > 0) {
        nofollow_read(target->path, GITINDEX_MAX, out);
        if (form == FORM_EXCLUDE)
            exclude_add(&names, EXCLUDE_NOTE, out);
        common = access_common_dir(git);
        return form == FORM_EXCLUDE || host_view_undo(out, gitindex_id_len(common), &names);
    }
    if ((form != FORM_POINTER && form != FORM_BACK_POINTER) ||
        !nofollow_read(target->path, PATH_MAX, &real) || real.len == 0)
        return false;
    if (form == FORM_POINTER)
        pointer_to_sandbox(fs->spec, buf_str(&real), out);
    else
        import_back_pointer(fs, buf_str(&real), out);
    return !buf_equal(&real, out);
}

/* git trusts an index less for the files that are not older than it. */
static void copy_times(const char *path, const char *copy)
{
    struct stat info;
    AUTO_CLOSE int fd = nofollow_stat(path, &info) ? nofollow_open(copy, O_RDONLY, 0) : -1;
    if (fd >= 0)
        futimens(fd, (struct timespec[]){info.st_atim, info.st_mtim});
}

char *translate_resolve(struct fs *fs, const struct target *target)
{
    const char *path = target->path;
    AUTO_FREE char *copy = layer_path(fs->session_layer, path);
    AUTO_BUF struct buf bytes = {0};
    if (!target->parent && layer_type(fs->layer, path) == LAYER_DELETED)
        return NULL;
    uint64_t stamp = source_stamp(fs, target);
    bool has_copy = nofollow_type(copy) != 0;
    if (has_copy && !(layer_changes(fs->session_layer, path, stamp) & LAYER_REAL_CHANGED))
        return xstrdup(copy);
    if (!to_sandbox(fs, target, &bytes) || !layer_write(fs->session_layer, path, &bytes, 0644)) {
        if (has_copy)
            layer_drop(fs->session_layer, path);
        return xstrdup(path);
    }
    copy_times(path, copy);
    layer_mark(fs->session_layer, path, 0, stamp);
    return xstrdup(copy);
}

static int write_real(struct fs *fs, const struct target *target, struct buf *safe)
{
    AUTO_BUF struct buf old = {0};
    AUTO_FREE char *git = target_git(target);
    struct stat info;
    bool existed = nofollow_stat(target->path, &info);
    if (existed && nofollow_read(target->path, TRANSLATE_MAX, &old) && buf_equal(&old, safe))
        return 0;
    if (!nofollow_replace(target->path, safe, S_ISREG(info.st_mode) ? info.st_mode : 0644))
        return errno;
    /* "git worktree add" writes that file last. */
    if (target->access.form == FORM_COMMONDIR)
        fs_report(fs, MESSAGE_WORKTREE, git, NULL);
    return 0;
}

int translate_export(struct fs *fs, const struct target *target, struct buf *bytes)
{
    AUTO_BUF struct buf safe = {0};
    int error = to_host(fs, target, bytes, &safe) ? write_real(fs, target, &safe) : 0;
    layer_mark(fs->session_layer, target->path, 0, source_stamp(fs, target));
    return error;
}

int translate_store(struct fs *fs, const struct target *target, struct buf *bytes)
{
    AUTO_BUF struct buf safe = {0};
    if (bytes->len > TRANSLATE_MAX)
        return EFBIG;
    if (!to_host(fs, target, bytes, &safe))
        return target_refuse(fs, target, "the new content is damaged or unsafe");
    if (!buf_equal(bytes, &safe))
        return layer_write(fs->session_layer, target->path, bytes, 0644)
                   ? translate_export(fs, target, bytes)
                   : errno;
    layer_drop(fs->session_layer, target->path);
    return write_real(fs, target, &safe);
}
