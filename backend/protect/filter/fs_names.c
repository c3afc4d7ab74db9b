/* The requests that make and remove files, folders and links. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/protect/filter/change.h"
#include "backend/protect/filter/staged.h"
#include "backend/protect/filter/translate.h"
#include "backend/protect/layer.h"

int change_check_new(struct fs *fs, const struct target *target, mode_t type)
{
    const struct access *access = &target->access;
    bool fits = access->flags & (type == S_IFDIR ? MAY_BE_FOLDER : MAY_BE_FILE);
    bool may_link = access->flags & IN_WORK_TREE || access->kind == ACCESS_HELD ||
                    (access->kind == ACCESS_PRIVATE && !text_ends(target->path, ".lock"));
    if (!fits || (type == S_IFLNK && !may_link) || target->foreign ||
        (access->flags & IN_OWN_FOLDER && !target->parent->own))
        return target_refuse_as_listed(fs, target);
    return 0;
}

/* git removes the folders of objects that it has emptied, and the kernel here may not know. */
static int open_new(const char *path, int flags, mode_t mode, bool in_objects)
{
    int fd = nofollow_open(path, O_RDWR | O_CREAT | flags, mode);
    AUTO_FREE char *parent = fd < 0 && errno == ENOENT && in_objects ? path_parent(path) : NULL;
    if (parent && (nofollow_mkdir(parent, 0755) || errno == EEXIST))
        fd = nofollow_open(path, O_RDWR | O_CREAT | flags, mode);
    return fd;
}

/* The node is made before the name is taken, so that after a crash it is known whose lock it is. */
static int make_own_file(struct fs *fs, struct target *target, mode_t mode)
{
    if (fs->repeated && target_is_own(target))
        return 0;
    if (nofollow_type(target->path))
        return EEXIST;
    bool is_object = target->access.kind == ACCESS_OBJECT;
    AUTO_FREE char *fresh =
        is_object ? staged_path(fs, target->path) : nofollow_temporary(target->path);
    if (is_object)
        nofollow_unlink(fresh, 0);
    AUTO_CLOSE int fd =
        open_new(fresh, O_EXCL, mode & 0664, text_starts(path_base(target->path), "tmp_obj_"));
    if (fd < 0)
        return errno;
    struct node *node = node_add(fs->nodes, target->parent, path_base(target->path), S_IFREG);
    if ((target->node = node)) {
        node->identity = nofollow_identity_of(fd);
        node->own = true;
        node_set_fd(fs->nodes, node, fd_take(&fd), O_RDWR);
    }
    if (node && (is_object || nofollow_rename(fresh, target->path, false)))
        return 0;
    int error = errno;
    nofollow_unlink(fresh, 0);
    node_unname(fs->nodes, node);
    target->node = NULL;
    return error;
}

static bool exists(struct fs *fs, const struct target *target)
{
    AUTO_FREE char *file = NULL;
    return target_resolve(fs, target, &file) == 0 && nofollow_type(file);
}

/* Two sandboxes share the layer, and only one of them may get a lock in it. */
static int make_copy(struct fs *fs, const struct target *target, mode_t mode, const char *link)
{
    const char *layer = target->access.kind == ACCESS_TRANSLATED ? fs->session_layer : fs->layer;
    AUTO_FREE char *copy = layer_path(layer, target->path);
    AUTO_BUF struct buf bytes = {0};
    buf_puts(&bytes, link ? link : "");
    if (link || nofollow_type(copy) || !nofollow_make_parents(copy, 0700))
        return layer_write(layer, target->path, &bytes, mode) ? 0 : errno;
    AUTO_CLOSE int fd = open_new(copy, O_EXCL, (mode & 0777) | S_IRUSR, false);
    return fd < 0 ? errno : 0;
}

static int make_file(struct fs *fs, struct target *target, mode_t mode, const char *link)
{
    enum access_kind kind = target->access.kind;
    if (kind == ACCESS_OWN || staged_is_allowed(target))
        return make_own_file(fs, target, mode);
    if (exists(fs, target))
        return EEXIST;
    if (kind == ACCESS_SHARED && link) {
        AUTO_CLOSE int parent = nofollow_parent(target->path);
        return parent < 0 || symlinkat(link, parent, path_base(target->path)) < 0 ? errno : 0;
    }
    if (kind == ACCESS_SHARED) {
        mode &= target->access.flags & IN_WORK_TREE ? 0777 : 0775;
        AUTO_CLOSE int fd = open_new(target->path, O_EXCL, mode | S_IRUSR, false);
        return fd < 0 ? errno : 0;
    }
    if (!target_is_layered(target) && kind != ACCESS_TRANSLATED)
        return target_refuse_as_listed(fs, target);
    node_unname(fs->nodes, target->node);
    target->node = NULL;
    int error = make_copy(fs, target, mode, link);
    return error ? error : change_done(fs, target);
}

/* What a layer has under one of its own names is no copy of the real folder of that name. */
static void drop_folder(const char *layer, const struct target *target)
{
    if (!layer_is_own_name(path_base(target->path)))
        layer_drop(layer, target->path);
}

/* An empty folder runs nothing, so even one that is held is made on the host. */
static int make_folder(struct fs *fs, const struct target *target, mode_t mode)
{
    enum access_kind kind = target->access.kind;
    mode = (mode & 0775) | S_IRWXU;
    if (exists(fs, target))
        return EEXIST;
    if (target_is_layered(target) && layer_hide_folder(fs->layer, target->path, false))
        return 0;
    if (kind == ACCESS_PRIVATE && !(target->access.flags & IN_NEW_SUBMODULE))
        return layer_make_folder(fs->layer, target->path) ? 0 : errno;
    if (kind == ACCESS_HELD)
        return (nofollow_make_parents(target->path, mode) && nofollow_mkdir(target->path, mode)) ||
                       layer_make_folder(fs->layer, target->path)
                   ? 0
                   : errno;
    if (!nofollow_mkdir(target->path, mode))
        return errno;
    /* What was kept for an earlier rebase or worktree is not this one's. */
    drop_folder(fs->session_layer, target);
    if (target->access.git_len == strlen(target->path))
        layer_drop(fs->layer, target->path);
    return 0;
}

/* A mount point can still be opened, so "cp -r" would copy into it instead of making it. */
static bool is_in_deleted_view(const struct fs *fs, const struct target *target)
{
    return target->parent->parent == NODE_ROOT && target->view->kind == VIEW_FILES &&
           layer_hides_folder(fs->layer, target->view->path);
}

int fs_make(struct fs *fs, uint64_t parent, const char *name, mode_t mode, const char *link,
            int flags, struct fs_entry *entry)
{
    AUTO_TARGET struct target target = {0};
    mode_t type = mode & S_IFMT;
    *entry = (struct fs_entry){0};
    if ((type != S_IFREG && type != S_IFDIR && type != S_IFLNK) || (type == S_IFLNK) != !!link)
        return EPERM;
    int error = target_of_new_name(fs, parent, name, &target);
    if (!error && is_in_deleted_view(fs, &target)) {
        target_refuse(fs, &target,
                      "its protected folder is deleted; make that again with mkdir first");
        return ENOENT;
    }
    if (error || (error = change_check_new(fs, &target, type)))
        return error;
    error = type == S_IFDIR ? make_folder(fs, &target, mode) : make_file(fs, &target, mode, link);
    bool found = error == EEXIST && type == S_IFREG && !(flags & O_EXCL);
    bool made = !error || (error == EEXIST && fs->repeated && target.access.kind != ACCESS_OWN);
    if ((!found && !made) || (error = target_enter(fs, &target, entry)))
        return error;
    if (made &&
        (target.access.kind == ACCESS_OWN ||
         (target.access.kind == ACCESS_PRIVATE && target.node->copy && text_ends(name, ".lock"))))
        target.node->own = true;
    target.node->written |= made && target.access.kind == ACCESS_SHARED;
    if (target.node->type != type)
        error = EEXIST;
    else if (found && flags & O_TRUNC && !(error = fs_truncate(fs, entry->number, 0)))
        error = fs_stat(fs, entry->number, entry);
    if (error)
        node_forget(fs->nodes, target.node, 1);
    return error;
}

struct object_search {
    size_t git_len;
    bool found;
};

static bool find_object(void *context, const char *path, mode_t type)
{
    struct object_search *search = context;
    search->found |= type != S_IFDIR && strstr(path + search->git_len, "/objects/");
    return !search->found;
}

/* What a clone that failed has left of a submodule's directory, which git then takes away. */
static bool is_empty_submodule(const struct target *target)
{
    AUTO_FREE char *git = target_git(target);
    struct object_search search = {strlen(git), false};
    if (target->view->kind != VIEW_GIT || strcmp(git, target->view->path) == 0)
        return false;
    /* All of it, since the directories of other submodules may lie below. */
    nofollow_walk(git, find_object, &search);
    return !search.found;
}

static bool may_go(const struct target *target)
{
    bool stays = target->access.flags & STAYS || (target->access.kind == ACCESS_SETTINGS &&
                                                  !(target->access.flags & IN_WORKTREE_DIR));
    return !target->foreign && (!stays || is_empty_submodule(target));
}

/* All at once: without its HEAD, a folder further down could pass for a submodule's directory. */
static int remove_submodule(struct fs *fs, const struct target *target)
{
    AUTO_FREE char *git = target_git(target), *doomed = nofollow_temporary(git);
    if (!nofollow_rename(git, doomed, false))
        return errno;
    nofollow_remove(doomed);
    layer_drop(fs->layer, git);
    layer_drop(fs->session_layer, git);
    return 0;
}

int change_unlink(struct fs *fs, const struct target *target)
{
    const struct access *access = &target->access;
    /* The host has no such file. */
    if (access->form == FORM_HEAD && access->flags & IN_NEW_SUBMODULE) {
        layer_drop(fs->session_layer, target->path);
        return 0;
    }
    if (!may_go(target) || access->kind == ACCESS_OBJECT || access->kind == ACCESS_READ_ONLY)
        return target_refuse_as_listed(fs, target);
    /* Else the sandbox could put a lock of its own there, for git on the host to rename. */
    if (access->kind == ACCESS_OWN && !target_is_own(target) &&
        (fs->repeated || !(access->flags & ANYONE_REMOVES)))
        return fs->repeated || !nofollow_type(target->path) ? ENOENT
                                                            : target_refuse_as_listed(fs, target);
    if (access->form == FORM_HEAD && !(access->flags & IN_WORKTREE_DIR))
        return remove_submodule(fs, target);
    if (access->kind == ACCESS_HELD || access->kind == ACCESS_PRIVATE) {
        fs->changed |= access->kind == ACCESS_HELD;
        if (!exists(fs, target))
            return ENOENT;
        if (access->flags & ANYONE_REMOVES)
            nofollow_unlink(target->path, 0);
        return layer_delete(fs->layer, target->path) ? 0 : errno;
    }
    bool was_copy =
        access->kind != ACCESS_SHARED && access->kind != ACCESS_OWN && exists(fs, target);
    if (was_copy)
        layer_drop(access->kind == ACCESS_SETTINGS ? fs->layer : fs->session_layer, target->path);
    return nofollow_unlink(target->path, 0) || (was_copy && errno == ENOENT) ? 0 : errno;
}

/* With its checkout go the deletions that were held in it. */
static bool is_whole_worktree(const struct target *target)
{
    if (target->access.flags & IN_WORKTREE_DIR)
        return target->access.git_len == strlen(target->path);
    return target->access.kind == ACCESS_SHARED && target->view->kind == VIEW_FILES &&
           !(target->access.flags & IN_WORK_TREE);
}

static int remove_folder(struct fs *fs, const struct target *target)
{
    AUTO_STRV struct strv names = {0};
    enum access_kind kind = target->access.kind;
    target_list(fs, target, &names);
    if (!exists(fs, target) || names.len > 0)
        return names.len > 0 ? ENOTEMPTY : ENOENT;
    if (!may_go(target) || (kind == ACCESS_OWN && !target_is_own(target)) ||
        (kind != ACCESS_SHARED && kind != ACCESS_OWN && !target_is_layered(target)))
        return target_refuse_as_listed(fs, target);
    mode_t real = nofollow_type(target->path);
    fs->changed |= kind == ACCESS_HELD;
    if (target_is_layered(target) && real != S_IFDIR)
        return layer_delete(fs->layer, target->path) ? 0 : errno;
    if (kind != ACCESS_PRIVATE &&
        (is_whole_worktree(target) ? nofollow_remove(target->path)
                                   : nofollow_unlink(target->path, AT_REMOVEDIR))) {
        drop_folder(fs->layer, target);
        drop_folder(fs->session_layer, target);
        return 0;
    }
    return target_is_layered(target) && layer_hide_folder(fs->layer, target->path, true) ? 0
                                                                                         : errno;
}

int fs_remove(struct fs *fs, uint64_t parent, const char *name, bool folder)
{
    AUTO_TARGET struct target target = {0};
    AUTO_FREE char *file = NULL;
    int error = target_of_name(fs, parent, name, &target);
    if (error)
        return error;
    mode_t type = target_resolve(fs, &target, &file) ? 0 : nofollow_type(file);
    if (type && (type == S_IFDIR) != folder)
        return folder ? ENOTDIR : EISDIR;
    /* Whoever has it open goes on using it. */
    if (target.node && target.node->type == S_IFREG)
        target_fd(fs, &target, O_PATH);
    error = !type ? ENOENT : folder ? remove_folder(fs, &target) : change_unlink(fs, &target);
    if (!error || error == ENOENT)
        node_unname(fs->nodes, target.node);
    return error == ENOENT && fs->repeated ? 0 : error;
}

void fs_remove_leftovers(struct fs *fs)
{
    for (struct node *node = NULL; (node = node_next(fs->nodes, node));) {
        AUTO_TARGET struct target target = {0};
        AUTO_FREE char *file = NULL;
        if (node->own && node->named &&
            target_of_node(fs, node_number(fs->nodes, node), &target) == 0 &&
            (target.access.kind == ACCESS_OWN || target.access.kind == ACCESS_PRIVATE ||
             staged_is_pending(&target)) &&
            target_resolve(fs, &target, &file) == 0 && nofollow_identity(file) == node->identity)
            nofollow_remove(file);
    }
}
