/* git replaces a file by renaming another over it, which is the moment to check its content. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/protect/filter/change.h"
#include "backend/protect/filter/content.h"
#include "backend/protect/filter/translate.h"
#include "backend/protect/layer.h"

static bool find_git(void *context, const char *path, mode_t type)
{
    (void)type;
    *(bool *)context |= strcasecmp(path_base(path), ".git") == 0;
    return !*(bool *)context;
}

/* What is below would get other rules. After EXDEV, programs copy the files one by one. */
static int rename_folder(struct fs *fs, const struct target *from, const struct target *to)
{
    bool has_git = false;
    if (from->access.kind == ACCESS_PRIVATE && to->access.kind == ACCESS_PRIVATE &&
        !nofollow_type(from->path) && !nofollow_type(to->path)) {
        AUTO_FREE char *source = layer_path(fs->layer, from->path);
        AUTO_FREE char *copy = layer_path(fs->layer, to->path);
        return nofollow_make_parents(copy, 0700) && nofollow_rename(source, copy, true) ? 0 : errno;
    }
    if (from->access.kind != ACCESS_SHARED || to->access.kind != ACCESS_SHARED ||
        !(from->access.flags & to->access.flags & IN_WORK_TREE))
        return EXDEV;
    nofollow_walk(from->path, find_git, &has_git);
    return has_git ? EXDEV : nofollow_rename(from->path, to->path, true) ? 0 : errno;
}

static int check_content(struct fs *fs, const struct target *from, const struct target *to)
{
    from->node->frozen = true;
    int fd = target_fd(fs, from, O_RDONLY);
    if (fd < 0)
        return errno;
    const char *fault = content_check(fs, to, fd);
    if (fault)
        return target_refuse(fs, to, fault);
    AUTO_FREE char *git = target_git(to);
    if (to->access.form == FORM_INDEX)
        return fs->ask(fs, &(struct message){MESSAGE_INDEX, .path = from->path, .other = git});
    if (to->access.form == FORM_PACK_INDEX)
        return fs->ask(
            fs, &(struct message){MESSAGE_PACK_INDEX, .path = from->path, .other = to->path});
    return 0;
}

static int install(struct fs *fs, const struct target *from, const struct target *to)
{
    bool is_object = to->access.kind == ACCESS_OBJECT;
    if (from->access.kind != ACCESS_OWN)
        return target_refuse_as_listed(fs, to);
    /* The same name means the same content, so there is nothing to do. */
    if (is_object && nofollow_type(to->path))
        return nofollow_unlink(from->path, 0) ? 0 : errno;
    int error = check_content(fs, from, to);
    if (error)
        return error;
    if (is_object)
        nofollow_make_parents(to->path, 0755);
    return nofollow_rename(from->path, to->path, !is_object) ||
                   (errno == EEXIST && nofollow_unlink(from->path, 0))
               ? 0
               : errno;
}

static int move_real(struct fs *fs, const struct target *from, const struct target *to)
{
    if (to->access.kind == ACCESS_OWN &&
        (from->access.kind != ACCESS_OWN || (nofollow_type(to->path) && !target_is_own(to))))
        return target_refuse_as_listed(fs, to);
    if (to->access.flags & STAYS && nofollow_type(to->path))
        return target_refuse_as_listed(fs, to);
    return nofollow_rename(from->path, to->path, to->access.kind != ACCESS_OWN || target_is_own(to))
               ? 0
               : errno;
}

static int move_in_layer(struct fs *fs, const struct target *from, const struct target *to)
{
    AUTO_FREE char *source = layer_path(fs->layer, from->path),
                   *copy = layer_path(fs->layer, to->path);
    int error = change_copy_up(fs, from);
    if (error)
        return error;
    if (nofollow_type(copy) == S_IFDIR)
        layer_drop(fs->layer, to->path);
    fs->changed |= from->access.kind == ACCESS_HELD;
    return nofollow_make_parents(copy, 0700) && nofollow_rename(source, copy, true) &&
                   layer_delete(fs->layer, from->path)
               ? 0
               : errno;
}

/* Between the real folder and a layer. If `from` is a lock, it is held until the end. */
static int move_by_copy(struct fs *fs, const struct target *from, const struct target *to,
                        const char *file)
{
    AUTO_BUF struct buf bytes = {0};
    mode_t mode;
    if (!layer_read(file, &bytes, &mode))
        return errno == EFBIG ? EXDEV : errno;
    int error = 0;
    if (to->access.kind == ACCESS_TRANSLATED)
        error = translate_store(fs, to, &bytes);
    else if (to->access.kind == ACCESS_SHARED && !(to->access.flags & STAYS))
        error = nofollow_replace(to->path, &bytes, (mode & ~S_IWOTH) | S_IRUSR) ? 0 : errno;
    else if (target_is_layered(to))
        error = layer_write(fs->layer, to->path, &bytes, mode) ? 0 : errno;
    else
        error = target_refuse_as_listed(fs, to);
    return error ? error : change_unlink(fs, from);
}

static bool is_real(const struct target *target)
{
    return target->access.kind == ACCESS_SHARED || target->access.kind == ACCESS_OWN;
}

static int rename_file(struct fs *fs, const struct target *from, const struct target *to,
                       const char *file)
{
    enum access_kind kind = from->access.kind;
    bool may_move = kind == ACCESS_OWN ? target_is_own(from)
                                       : !(from->access.flags & STAYS) &&
                                             (kind == ACCESS_SHARED || kind == ACCESS_HELD ||
                                              kind == ACCESS_PRIVATE || kind == ACCESS_TRANSLATED);
    if (!may_move || from->foreign)
        return fs->repeated && kind == ACCESS_OWN ? ENOENT : target_refuse_as_listed(fs, from);
    if (to->access.kind == ACCESS_CHECKED || to->access.kind == ACCESS_OBJECT)
        return install(fs, from, to);
    if (is_real(from) && is_real(to))
        return move_real(fs, from, to);
    if (target_is_layered(from) && target_is_layered(to))
        return move_in_layer(fs, from, to);
    return move_by_copy(fs, from, to, file);
}

static void report(struct fs *fs, const struct target *to)
{
    fs->changed |= to->access.kind == ACCESS_HELD;
    if (to->access.kind == ACCESS_SETTINGS)
        fs_report(fs, MESSAGE_SETTINGS, to->path, NULL);
    else if (fs->reports_head && to->access.git_len &&
             (to->access.form == FORM_HEAD ||
              text_starts(to->path + to->access.git_len, "/refs/heads/")))
        fs_report(fs, MESSAGE_HEAD_MOVED, NULL, NULL);
}

static int check_and_rename(struct fs *fs, const struct target *from, const struct target *to,
                            bool replace)
{
    AUTO_FREE char *file = NULL, *other = NULL;
    mode_t type = target_resolve(fs, from, &file) ? 0 : nofollow_type(file);
    mode_t there = to->access.kind == ACCESS_OBJECT || to->access.kind == ACCESS_CHECKED ||
                           target_resolve(fs, to, &other)
                       ? nofollow_type(to->path) * !target_is_layered(to)
                       : nofollow_type(other);
    if (!type || (there && !replace))
        return type ? EEXIST : ENOENT;
    if (there && (there == S_IFDIR) != (type == S_IFDIR))
        return there == S_IFDIR ? EISDIR : ENOTDIR;
    if (type == S_IFDIR)
        return path_within(to->path, from->path) ? EINVAL : rename_folder(fs, from, to);
    int error = change_check_new(fs, to, type);
    return error ? error : rename_file(fs, from, to, file);
}

/*
 * A node gets the rules of its new name, so it must not go on standing for a protected file that
 * was only copied there, or that a repeated request has left where it was.
 */
static bool node_can_follow(struct fs *fs, const struct target *from, const struct target *to)
{
    struct node *node = from->node;
    struct target moved = *to;
    AUTO_FREE char *file = NULL;
    moved.node = node;
    if (node->type != S_IFDIR &&
        (from->access.kind == ACCESS_OWN ? node->own : from->access.kind == ACCESS_SHARED))
        return true;
    if (target_resolve(fs, to, &file) != 0)
        return false;
    return node->type == S_IFDIR ? nofollow_identity(file) == node->identity
                                 : target_rebind(fs, &moved, file) == 0;
}

int fs_rename(struct fs *fs, uint64_t parent, const char *name, uint64_t new_parent,
              const char *new_name, bool replace)
{
    AUTO_TARGET struct target from = {0}, to = {0};
    int error = target_of_name(fs, parent, name, &from);
    if (error || (error = target_of_new_name(fs, new_parent, new_name, &to)))
        return error;
    if (from.view != to.view || strcmp(from.path, to.path) == 0)
        return from.view != to.view ? EXDEV : 0;
    /* Whoever has them open goes on using them. */
    if (from.node && from.node->type == S_IFREG)
        target_fd(fs, &from, O_PATH);
    if (to.node && to.node->type == S_IFREG)
        target_fd(fs, &to, O_PATH);
    error = check_and_rename(fs, &from, &to, replace);
    if (error && !(error == ENOENT && fs->repeated))
        return error;
    if (from.node && node_can_follow(fs, &from, &to)) {
        from.node->own &= from.access.kind == ACCESS_OWN && to.access.kind == ACCESS_OWN;
        node_move(fs->nodes, from.node, to.parent, new_name);
    } else if (!error) {
        node_unname(fs->nodes, from.node);
        node_unname(fs->nodes, to.node);
    }
    report(fs, &to);
    return 0;
}
