#include "backend/protect/filter/node.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "backend/base/clock.h"
#include "backend/base/file.h"
#include "backend/base/hash.h"

enum {
    GROWTH = 256,
    BUCKETS = 1 << 16,
    DELETED_KEPT_MS = 10 * 60 * 1000
};

/* What can be worked out again from the table. */
struct extra {
    uint32_t next; /* in its bucket, or among the free places */
    uint32_t children;
    int fd, mode;
    bool has_fd, recent;
};

struct nodes {
    struct node *table;
    struct extra *extra;
    uint32_t *buckets;
    uint32_t count, free, hand;
    size_t open, open_max;
    uint64_t swept_at;
    int file;
    off_t offset;
};

uint64_t node_number(const struct nodes *nodes, const struct node *node)
{
    return node - nodes->table;
}

static struct extra *extra_of(const struct nodes *nodes, const struct node *node)
{
    return &nodes->extra[node - nodes->table];
}

static uint32_t *bucket_of(const struct nodes *nodes, uint32_t parent, const char *name)
{
    return &nodes->buckets[hash_add(HASH_START + parent, name, strlen(name)) % BUCKETS];
}

static void link_in(struct nodes *nodes, struct node *node)
{
    uint32_t *bucket = bucket_of(nodes, node->parent, node->name);
    extra_of(nodes, node)->next = *bucket;
    *bucket = node_number(nodes, node);
}

static void link_out(struct nodes *nodes, struct node *node)
{
    uint32_t *link = bucket_of(nodes, node->parent, node->name);
    while (*link && *link != node_number(nodes, node))
        link = &nodes->extra[*link].next;
    if (*link)
        *link = extra_of(nodes, node)->next;
}

static void index_places(struct nodes *nodes, uint32_t count)
{
    uint32_t first = nodes->count;
    nodes->extra = xrealloc(nodes->extra, count, sizeof *nodes->extra);
    memset(nodes->extra + first, 0, (count - first) * sizeof *nodes->extra);
    nodes->count = count;
    for (uint32_t i = count; i-- > first && i > NODE_ROOT;) {
        struct node *node = &nodes->table[i];
        node->name[NAME_MAX] = '\0';
        if (!node->type || node->parent >= count) {
            node->type = 0;
            nodes->extra[i].next = nodes->free;
            nodes->free = i;
            continue;
        }
        nodes->extra[node->parent].children++;
        if (node->named)
            link_in(nodes, node);
    }
}

/* With the blocks allocated, a full disk is an error here and no signal later. */
static bool grow(struct nodes *nodes, uint32_t count)
{
    errno = count > NODES_MAX ? ENFILE
                              : posix_fallocate(nodes->file, nodes->offset,
                                                (off_t)(count * sizeof *nodes->table));
    if (errno != 0)
        return false;
    index_places(nodes, count);
    return true;
}

struct nodes *nodes_open(int file, off_t offset, size_t descriptors)
{
    struct stat info;
    void *table = mmap(NULL, NODES_MAX * sizeof(struct node), PROT_READ | PROT_WRITE, MAP_SHARED,
                       file, offset);
    if (table == MAP_FAILED || fstat(file, &info) < 0)
        return NULL;
    struct nodes *nodes = xmalloc(sizeof *nodes);
    *nodes = (struct nodes){.table = table,
                            .buckets = xcalloc(BUCKETS, sizeof *nodes->buckets),
                            .open_max = descriptors,
                            .swept_at = clock_boot_ms(),
                            .file = file,
                            .offset = offset};
    size_t stored = info.st_size > offset ? (info.st_size - offset) / sizeof(struct node) : 0;
    if (!grow(nodes, stored > GROWTH ? stored : GROWTH)) {
        nodes_close(nodes);
        return NULL;
    }
    nodes->table[NODE_ROOT] = (struct node){.type = S_IFDIR, .lookups = 1, .named = true};
    return nodes;
}

static void close_fd(struct nodes *nodes, struct extra *extra)
{
    if (!extra->has_fd)
        return;
    fd_close(&extra->fd);
    extra->has_fd = false;
    nodes->open--;
}

void nodes_close(struct nodes *nodes)
{
    for (uint32_t i = 0; i < nodes->count; i++)
        close_fd(nodes, &nodes->extra[i]);
    munmap(nodes->table, NODES_MAX * sizeof(struct node));
    free(nodes->extra);
    free(nodes->buckets);
    free(nodes);
}

struct node *node_by_number(struct nodes *nodes, uint64_t number)
{
    return number > 0 && number < nodes->count && nodes->table[number].type ? &nodes->table[number]
                                                                            : NULL;
}

struct node *node_by_name(struct nodes *nodes, const struct node *parent, const char *name)
{
    uint32_t number = node_number(nodes, parent);
    for (uint32_t i = *bucket_of(nodes, number, name); i; i = nodes->extra[i].next)
        if (nodes->table[i].parent == number && strcmp(nodes->table[i].name, name) == 0)
            return &nodes->table[i];
    return NULL;
}

struct node *node_next(struct nodes *nodes, const struct node *node)
{
    for (uint64_t i = node ? node_number(nodes, node) + 1 : NODE_ROOT + 1; i < nodes->count; i++)
        if (nodes->table[i].type)
            return &nodes->table[i];
    return NULL;
}

/* A lock stays the sandbox's own even when its kernel has dropped it from the cache. */
static void free_if_unused(struct nodes *nodes, struct node *node)
{
    while (node_number(nodes, node) > NODE_ROOT && node->type && node->lookups == 0 &&
           !(node->own && node->named) && extra_of(nodes, node)->children == 0) {
        struct extra *extra = extra_of(nodes, node);
        if (node->named)
            link_out(nodes, node);
        close_fd(nodes, extra);
        node->type = 0;
        extra->next = nodes->free;
        nodes->free = node_number(nodes, node);
        node = &nodes->table[node->parent];
        extra_of(nodes, node)->children--;
    }
}

void node_unname(struct nodes *nodes, struct node *node)
{
    if (!node || !node->named)
        return;
    link_out(nodes, node);
    node->named = false;
    free_if_unused(nodes, node);
}

void node_forget(struct nodes *nodes, struct node *node, uint64_t lookups)
{
    if (node_number(nodes, node) == NODE_ROOT)
        return;
    node->lookups -= lookups < node->lookups ? lookups : node->lookups;
    free_if_unused(nodes, node);
}

static void give_name(struct nodes *nodes, struct node *node, struct node *parent, const char *name)
{
    extra_of(nodes, parent)->children++;
    node_unname(nodes, node_by_name(nodes, parent, name));
    node->parent = node_number(nodes, parent);
    snprintf(node->name, sizeof node->name, "%s", name);
    node->named = true;
    node->lasting = false;
    link_in(nodes, node);
}

struct node *node_add(struct nodes *nodes, struct node *parent, const char *name, mode_t type)
{
    if (!nodes->free && !grow(nodes, nodes->count + GROWTH))
        return NULL;
    struct node *node = &nodes->table[nodes->free];
    nodes->free = extra_of(nodes, node)->next;
    *node = (struct node){.view = parent->view};
    give_name(nodes, node, parent, name);
    node->type = type;
    return node;
}

void node_move(struct nodes *nodes, struct node *node, struct node *parent, const char *name)
{
    struct node *old_parent = &nodes->table[node->parent];
    if (node->named)
        link_out(nodes, node);
    give_name(nodes, node, parent, name);
    extra_of(nodes, old_parent)->children--;
    free_if_unused(nodes, old_parent);
    free_if_unused(nodes, node);
}

/* One that has lost its name cannot be opened again, so those go last. */
static void make_room(struct nodes *nodes)
{
    for (uint64_t steps = 0; nodes->open >= nodes->open_max; steps++) {
        nodes->hand = (nodes->hand + 1) % nodes->count;
        struct extra *extra = &nodes->extra[nodes->hand];
        if (!extra->recent && (nodes->table[nodes->hand].named || steps > 2ULL * nodes->count))
            close_fd(nodes, extra);
        extra->recent = false;
    }
}

void node_set_fd(struct nodes *nodes, const struct node *node, int fd, int mode)
{
    struct extra *extra = extra_of(nodes, node);
    close_fd(nodes, extra);
    make_room(nodes);
    extra->fd = fd;
    extra->mode = mode;
    extra->has_fd = extra->recent = true;
    nodes->open++;
}

int node_fd(struct nodes *nodes, const struct node *node, int mode)
{
    struct extra *extra = extra_of(nodes, node);
    errno = ESTALE;
    if (!extra->has_fd)
        return -1;
    extra->recent = true;
    if (mode == O_PATH || mode == extra->mode || extra->mode == O_RDWR)
        return extra->fd;
    char path[32];
    struct stat info;
    snprintf(path, sizeof path, "/proc/self/fd/%d", extra->fd);
    errno = EINVAL;
    int fd = node->type == S_IFREG ? open(path, mode | O_CLOEXEC) : -1;
    /* git makes its temporary files read-only from the start. */
    if (fd < 0 && errno == EACCES && (node->own || node->copy || node->written) &&
        fstat(extra->fd, &info) == 0 && chmod(path, 0600) == 0) {
        fd = open(path, mode | O_CLOEXEC);
        chmod(path, info.st_mode & 0777);
    }
    if (fd >= 0)
        node_set_fd(nodes, node, fd, mode);
    return fd;
}

void node_stop_writing(struct nodes *nodes, const struct node *node)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", node_fd(nodes, node, O_PATH));
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd >= 0)
        node_set_fd(nodes, node, fd, O_PATH);
}

void nodes_close_deleted(struct nodes *nodes)
{
    if (clock_boot_ms() < nodes->swept_at + DELETED_KEPT_MS)
        return;
    nodes->swept_at = clock_boot_ms();
    for (uint32_t i = 0; i < nodes->count; i++) {
        struct extra *extra = &nodes->extra[i];
        struct stat info;
        if (extra->has_fd && !extra->recent && nodes->table[i].named &&
            fstat(extra->fd, &info) == 0 && info.st_nlink == 0)
            close_fd(nodes, extra);
        extra->recent = false;
    }
}
