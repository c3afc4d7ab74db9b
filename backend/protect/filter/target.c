#include "backend/protect/filter/target.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/hash.h"
#include "backend/base/text.h"
#include "backend/protect/filter/staged.h"
#include "backend/protect/filter/translate.h"
#include "backend/protect/layer.h"
#include "backend/protect/mounts.h"

uint64_t fs_view_id(enum view_kind kind, const char *path, const char *repository)
{
    uint64_t hash = hash_add(HASH_START + kind, path, strlen(path) + 1);
    return hash_add(hash, repository, repository ? strlen(repository) : 0);
}

static const struct view *find_view(const struct fs *fs, uint64_t id)
{
    for (size_t i = 0; i < fs->view_count; i++)
        if (fs->views[i].id == id)
            return &fs->views[i];
    return NULL;
}

void fs_add_view(struct fs *fs, enum view_kind kind, const char *path, const char *repository)
{
    uint64_t id = fs_view_id(kind, path, repository);
    if (find_view(fs, id))
        return;
    fs->views = xrealloc(fs->views, fs->view_count + 1, sizeof *fs->views);
    fs->views[fs->view_count++] = (struct view){
        id, kind, xstrdup(path), xstrdup(repository && *repository ? repository : NULL)};
}

void fs_finish(struct fs *fs)
{
    for (size_t i = 0; i < fs->view_count; i++) {
        free(fs->views[i].path);
        free(fs->views[i].repository);
    }
    free(fs->views);
    strv_free(&fs->listing);
    message_free(&fs->report);
}

void fs_report(struct fs *fs, enum message_type type, const char *path, const char *other)
{
    message_free(&fs->report);
    fs->report = (struct message){.type = type, .path = xstrdup(path), .other = xstrdup(other)};
    fs->has_report = true;
}

void target_free(struct target *target)
{
    mem_free_at(&target->path);
}

char *target_git(const struct target *target)
{
    return xstrndup(target->path, target->access.git_len);
}

/* "git gc" expires the log of every worktree, under the lock on its HEAD. */
static bool is_for_reflog(const struct target *target)
{
    const char *name = target->path + target->access.git_len;
    return strcmp(name, "/HEAD.lock") == 0 || path_within(name, "/logs");
}

static int describe(struct fs *fs, const struct node *node, const char *name, struct target *target)
{
    char path[PATH_MAX], *start = path + sizeof path - 1;
    *start = '\0';
    if (!(target->view = find_view(fs, node->view)))
        return ESTALE;
    for (;; node = node_by_number(fs->nodes, node->parent), name = NULL) {
        const char *parts[] = {name, !node                       ? NULL
                                     : node->parent == NODE_ROOT ? target->view->path + 1
                                                                 : node->name};
        for (size_t i = 0; i < COUNT(parts); i++) {
            size_t len = parts[i] ? strlen(parts[i]) : 0;
            if (len >= (size_t)(start - path))
                return ENAMETOOLONG;
            if (!parts[i])
                continue;
            start = memcpy(start - len, parts[i], len);
            *--start = '/';
        }
        if (!node)
            return ESTALE;
        if (node->parent == NODE_ROOT)
            break;
    }
    target->path = xstrdup(start);
    target->access = access_of(target->view->kind, target->view->path, target->path);
    target->foreign = target->access.flags & IN_WORKTREE_DIR && !is_for_reflog(target) &&
                      translate_is_foreign(fs, target);
    return 0;
}

int target_of_node(struct fs *fs, uint64_t number, struct target *target)
{
    *target = (struct target){.node = node_by_number(fs->nodes, number)};
    if (!target->node || number == NODE_ROOT)
        return target->node ? EPERM : ESTALE;
    if (target->node->parent != NODE_ROOT)
        target->parent = node_by_number(fs->nodes, target->node->parent);
    return describe(fs, target->node, NULL, target);
}

/* A file with such a name may be about to replace a protected one. */
static bool is_temporary(const char *name)
{
    const char *digits = name + strlen(NOFOLLOW_OWN);
    return layer_is_own_name(name) && strlen(digits) == 2 * sizeof(uint64_t) &&
           !digits[strspn(digits, "0123456789abcdefABCDEF")];
}

/* The layers have files of their own with these names, so none may be on a path into a layer. */
static bool is_reserved(const struct view *view, const char *path)
{
    if (!strcasestr(path + strlen(view->path), "/" NOFOLLOW_OWN))
        return false;
    struct access access = access_of(view->kind, view->path, path);
    return access.kind != ACCESS_SHARED || !(access.flags & IN_WORK_TREE) ||
           is_temporary(path_base(path));
}

int target_of_name(struct fs *fs, uint64_t parent, const char *name, struct target *target)
{
    *target = (struct target){.parent = node_by_number(fs->nodes, parent)};
    if (!target->parent || parent == NODE_ROOT)
        return target->parent ? EPERM : ESTALE;
    /* Only its children keep it, so it could be freed in the middle of the request. */
    if (target->parent->lookups == 0)
        return ESTALE;
    if (target->parent->type != S_IFDIR)
        return ENOTDIR;
    if (strlen(name) > NAME_MAX)
        return ENAMETOOLONG;
    if (!*name || strchr(name, '/') || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return EINVAL;
    target->node = node_by_name(fs->nodes, target->parent, name);
    int error = describe(fs, target->parent, name, target);
    target->reserved = !error && is_reserved(target->view, target->path);
    return target->reserved ? EINVAL : error;
}

int target_of_new_name(struct fs *fs, uint64_t parent, const char *name, struct target *target)
{
    int error = target_of_name(fs, parent, name, target);
    if (target->reserved)
        return target_refuse(
            fs, target, "abx-tui keeps names that start with \"" NOFOLLOW_OWN "\" for itself here");
    return error;
}

bool target_is_layered(const struct target *target)
{
    enum access_kind kind = target->access.kind;
    return kind == ACCESS_HELD || kind == ACCESS_PRIVATE || kind == ACCESS_SETTINGS;
}

bool target_is_own(const struct target *target)
{
    return target->node && target->node->own &&
           target->node->identity == nofollow_identity(target->path);
}

int target_resolve(struct fs *fs, const struct target *target, char **file)
{
    const char *path = target->path;
    if (target->access.kind == ACCESS_SETTINGS)
        *file =
            layer_type(fs->layer, path) == S_IFREG ? layer_path(fs->layer, path) : xstrdup(path);
    else if (target_is_layered(target) || (!target->parent && target->view->kind == VIEW_WORK_TREE))
        *file = layer_resolve(fs->layer, path);
    else if (target->access.kind == ACCESS_TRANSLATED || target->access.form == FORM_INDEX)
        *file = translate_resolve(fs, target);
    else if (staged_is_pending(target))
        *file = staged_path(fs, path);
    else
        *file = xstrdup(path);
    return *file ? 0 : ENOENT;
}

/* Other kinds of file do not exist for the sandbox. */
static int open_file(const char *file, struct stat *info)
{
    AUTO_CLOSE int fd = nofollow_open(file, O_PATH, 0);
    if (fd < 0 || fstat(fd, info) < 0) {
        errno = errno == ENOTDIR || errno == ELOOP ? ENOENT : errno;
        return -1;
    }
    errno = ENOENT;
    return S_ISREG(info->st_mode) || S_ISDIR(info->st_mode) || S_ISLNK(info->st_mode) ? fd_take(&fd)
                                                                                      : -1;
}

static void bind(struct fs *fs, const struct target *target, const char *file, int fd,
                 uint64_t identity)
{
    struct node *node = target->node;
    bool is_same = node->identity == identity && node_fd(fs->nodes, node, O_PATH) >= 0;
    node->identity = identity;
    node->copy = strcmp(file, target->path) != 0;
    if (is_same || node->type == S_IFDIR)
        fd_close(&fd);
    else
        node_set_fd(fs->nodes, node, fd, O_PATH);
}

int target_rebind(struct fs *fs, const struct target *target, const char *file)
{
    struct stat info;
    AUTO_CLOSE int fd = open_file(file, &info);
    if (fd < 0)
        return errno;
    if ((info.st_mode & S_IFMT) != target->node->type)
        return ESTALE;
    uint64_t identity = nofollow_identity_of(fd);
    bind(fs, target, file, fd_take(&fd), identity);
    return 0;
}

int target_enter(struct fs *fs, struct target *target, struct fs_entry *entry)
{
    AUTO_FREE char *file = NULL;
    int error = target_resolve(fs, target, &file);
    AUTO_CLOSE int fd = error ? -1 : open_file(file, &entry->info);
    if (fd < 0) {
        error = error ? error : errno;
        if (error == ENOENT)
            node_unname(fs->nodes, target->node);
        target->node = NULL;
        return error;
    }
    mode_t type = entry->info.st_mode & S_IFMT;
    uint64_t identity = nofollow_identity_of(fd);
    struct node *node = target->node;
    if (!node || node->type != type ||
        ((type != S_IFDIR || node->own) && node->identity != identity))
        node = target->node = node_add(fs->nodes, target->parent, path_base(target->path), type);
    if (!node)
        return errno;
    bind(fs, target, file, fd_take(&fd), identity);
    node->lookups++;
    entry->number = node_number(fs->nodes, node);
    entry->lasting = node->lasting = target->access.kind == ACCESS_OBJECT && !node->own &&
                                     target->access.form != FORM_LFS_OBJECT;
    return 0;
}

int target_fd(struct fs *fs, const struct target *target, int mode)
{
    struct node *node = target->node;
    int fd = target->parent ? node_fd(fs->nodes, node, mode) : -1;
    if (fd >= 0 || (target->parent && (errno != ESTALE || !node->named)))
        return fd;
    /* The top of a view is mounted, so it has to follow whichever file is the right one now. */
    AUTO_FREE char *file = NULL;
    int error = target_resolve(fs, target, &file);
    if (!error && target->parent && nofollow_identity(file) != node->identity)
        error = ESTALE;
    error = error ? error : target_rebind(fs, target, file);
    errno = error;
    return error ? -1 : node_fd(fs->nodes, node, mode);
}

void target_list(struct fs *fs, const struct target *target, struct strv *names)
{
    AUTO_STRV struct strv real = {0};
    layer_list(fs->layer, target->path, names);
    /* That leaves out every name like the layer's own. */
    if (target->access.kind == ACCESS_SHARED && target->view->kind != VIEW_GIT)
        nofollow_list(target->path, &real);
    for (size_t i = 0; i < real.len; i++) {
        if (!layer_is_own_name(real.items[i]))
            continue;
        AUTO_FREE char *path = path_join(target->path, real.items[i]);
        if (!is_reserved(target->view, path))
            strv_add(names, real.items[i]);
    }
}

int target_refuse(struct fs *fs, const struct target *target, const char *why)
{
    AUTO_FREE char *inside = mounts_to_sandbox(fs->spec, target->path);
    AUTO_FREE char *text = xasprintf("cannot change %s: %s", inside ? inside : target->path, why);
    fs_report(fs, MESSAGE_REFUSED, target->path, text);
    return EPERM;
}

int target_refuse_as_listed(struct fs *fs, const struct target *target)
{
    const char *why = "the user's git relies on it, so the sandbox may only read it";
    const char *name = target->path + target->access.git_len;
    bool is_read_only = target->access.kind == ACCESS_READ_ONLY;
    if (target->foreign)
        why = "it belongs to a worktree outside the sandbox";
    else if (target->access.kind == ACCESS_OBJECT)
        why = "the sandbox may add objects, but not remove or replace one; leave that to git on "
              "the host";
    else if (is_read_only && text_starts(name, "/objects/pack/"))
        why = "the sandbox may add only packs named pack-*; leave repacking to git on the host";
    else if (is_read_only && text_starts(name, "/sharedindex."))
        why = "a split index cannot be checked, so the sandbox cannot write one";
    else if (target->access.kind == ACCESS_OWN)
        why = "git outside this sandbox made it; if none is running, the user can remove it";
    else if (target->access.kind == ACCESS_CHECKED)
        why = "in the sandbox only git may replace it, under its lock";
    else if (target->access.form == FORM_POINTER)
        why = "a new repository cannot be made here until the session is restarted";
    return target_refuse(fs, target, why);
}
