/* The requests that change nothing. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/hash.h"
#include "backend/protect/filter/target.h"
#include "backend/protect/layer.h"

/* A view is there for good, even while its file seems deleted, since it is mounted from here. */
static int look_up_view(struct fs *fs, const char *name, struct fs_entry *entry)
{
    char *end;
    uint64_t id = strtoull(name, &end, 16);
    struct node *root = node_by_number(fs->nodes, NODE_ROOT);
    for (size_t i = 0; i < fs->view_count && !*end; i++) {
        if (fs->views[i].id != id || !nofollow_stat(fs->views[i].path, &entry->info))
            continue;
        mode_t type = entry->info.st_mode & S_IFMT;
        struct node *node = node_by_name(fs->nodes, root, name);
        if (type != S_IFDIR && type != S_IFREG)
            break;
        if ((!node || node->type != type) && !(node = node_add(fs->nodes, root, name, type)))
            return errno;
        node->view = id;
        node->lookups++;
        entry->number = node_number(fs->nodes, node);
        return 0;
    }
    return ENOENT;
}

static int bring_settings_in_step(struct fs *fs, const struct target *target)
{
    uint64_t stamp = nofollow_stamp(target->path);
    if ((!stamp && !layer_type(fs->layer, target->path)) ||
        layer_changes(fs->layer, target->path, stamp) == 0)
        return 0;
    return fs->ask(fs, &(struct message){.type = MESSAGE_SETTINGS, .path = target->path});
}

int fs_lookup(struct fs *fs, uint64_t parent, const char *name, struct fs_entry *entry)
{
    AUTO_TARGET struct target target = {0};
    *entry = (struct fs_entry){0};
    if (parent == NODE_ROOT)
        return strlen(name) > NAME_MAX ? ENAMETOOLONG : look_up_view(fs, name, entry);
    int error = target_of_name(fs, parent, name, &target);
    if (!error && target.access.kind == ACCESS_SETTINGS)
        error = bring_settings_in_step(fs, &target);
    error = error ? error : target_enter(fs, &target, entry);
    /* A folder is known by its path, so it does not matter if the host makes it anew. */
    if (!error && S_ISDIR(entry->info.st_mode) && target.access.kind == ACCESS_SHARED &&
        target.access.git_len && !(target.access.flags & IN_WORKTREE_DIR))
        entry->lasting =
            target.view->kind == VIEW_GIT && target.access.git_len == strlen(target.view->path) &&
            (target.access.flags & STAYS || strcmp(target.parent->name, "objects") == 0);
    return error == EINVAL ? ENOENT : error;
}

/* Most reads need no more than the descriptor that the lookup left. */
static int open_node(struct fs *fs, uint64_t number, int mode, int *fd)
{
    const struct node *node = node_by_number(fs->nodes, number);
    AUTO_TARGET struct target target = {0};
    if (node && node->parent != NODE_ROOT && (*fd = node_fd(fs->nodes, node, mode)) >= 0)
        return 0;
    int error = target_of_node(fs, number, &target);
    if (!error && target.node->type == S_IFDIR)
        return EISDIR;
    return error ? error : (*fd = target_fd(fs, &target, mode)) < 0 ? errno : 0;
}

int fs_stat(struct fs *fs, uint64_t number, struct fs_entry *entry)
{
    const struct node *node = node_by_number(fs->nodes, number);
    *entry =
        (struct fs_entry){.number = number, .info = {.st_mode = S_IFDIR | 0555, .st_nlink = 2}};
    if (!node || number == NODE_ROOT)
        return node ? 0 : ESTALE;
    if (node->type != S_IFDIR) {
        int fd, error = open_node(fs, number, O_PATH, &fd);
        entry->lasting = node->lasting;
        return error ? error : fstat(fd, &entry->info) < 0 ? errno : 0;
    }
    AUTO_TARGET struct target target = {0};
    AUTO_FREE char *file = NULL;
    int error = target_of_node(fs, number, &target);
    error = error ? error : target_resolve(fs, &target, &file);
    return error                                                               ? error
           : nofollow_stat(file, &entry->info) && S_ISDIR(entry->info.st_mode) ? 0
                                                                               : ENOENT;
}

int fs_open_to_read(struct fs *fs, uint64_t number, int *fd)
{
    return open_node(fs, number, O_RDONLY, fd);
}

int fs_read_link(struct fs *fs, uint64_t number, struct buf *target)
{
    int fd, error = open_node(fs, number, O_PATH, &fd);
    ssize_t len = error ? -1 : readlinkat(fd, "", buf_room(target, PATH_MAX), PATH_MAX - 1);
    target->len += len > 0 ? len : 0;
    return error ? error : len < 0 ? EINVAL : 0;
}

/* It depends on the name alone, so a folder can be emptied while it is listed. */
static int64_t offset_of(const char *name)
{
    return (int64_t)(hash_add(HASH_START, name, strlen(name)) >> 2) + 3;
}

static int by_offset(const void *a, const void *b)
{
    int64_t first = offset_of(*(char *const *)a), second = offset_of(*(char *const *)b);
    return (first > second) - (first < second);
}

int fs_list(struct fs *fs, uint64_t number, int64_t offset,
            bool (*add)(void *context, const char *name, int64_t offset), void *context)
{
    AUTO_TARGET struct target target = {0};
    int error = number == NODE_ROOT ? 0 : target_of_node(fs, number, &target);
    if (error || (target.node && target.node->type != S_IFDIR))
        return error ? error : ENOTDIR;
    if (offset == 0 || fs->listed != target.node) {
        strv_free(&fs->listing);
        if ((fs->listed = target.node))
            target_list(fs, &target, &fs->listing);
        if (fs->listing.len > 0)
            qsort(fs->listing.items, fs->listing.len, sizeof *fs->listing.items, by_offset);
        nodes_close_deleted(fs->nodes);
    }
    bool more = (offset >= 1 || add(context, ".", 1)) && (offset >= 2 || add(context, "..", 2));
    for (size_t i = 0; more && i < fs->listing.len; i++) {
        int64_t own = offset_of(fs->listing.items[i]);
        more = own <= offset || add(context, fs->listing.items[i], own);
    }
    return 0;
}

int fs_may_write(struct fs *fs, uint64_t number)
{
    AUTO_TARGET struct target target = {0};
    int error = target_of_node(fs, number, &target);
    enum access_kind kind = target.access.kind;
    return error                                                                 ? error
           : target.foreign || kind == ACCESS_OBJECT || kind == ACCESS_READ_ONLY ? EACCES
                                                                                 : 0;
}
