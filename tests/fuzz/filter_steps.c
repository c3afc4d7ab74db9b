/* Plays the sandbox's kernel, but keeps none of a kernel's promises. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/protect/filter/fs.h"
#include "tests/fuzz/filter.h"

enum {
    DESCRIPTORS = 4, /* few, so that some are closed and opened again */
    REMEMBERED = 8
};

static const struct {
    enum view_kind kind;
    const char *name;
} views[] = {{VIEW_GIT, ".git"},
             {VIEW_FILES, ".claude"},
             {VIEW_FILES, ".mcp.json"},
             {VIEW_POINTER, "lib/.git"},
             {VIEW_WORK_TREE, "tree"}};

struct kernel {
    struct fs fs; /* first, for `answer` */
    const struct filter_step *step;
    char *outside;
    int table;
    int64_t append_at;
    uint64_t nodes[REMEMBERED]; /* the latest first */
};

/* A name in a folder. */
struct place {
    uint64_t parent;
    char name[NAME_MAX + 1];
};

static int answer(struct fs *fs, const struct message *message)
{
    (void)message;
    return ((struct kernel *)fs)->step->options & FILTER_DENIED ? EPERM : 0;
}

static void remember(struct kernel *kernel, uint64_t number)
{
    memmove(kernel->nodes + 1, kernel->nodes, sizeof kernel->nodes - sizeof *kernel->nodes);
    kernel->nodes[0] = number;
}

static uint64_t earlier_node(const struct kernel *kernel)
{
    const struct filter_step *step = kernel->step;
    return step->options & FILTER_INVENTED ? step->number
                                           : kernel->nodes[step->number % REMEMBERED];
}

static void move_on(struct place *place, uint64_t parent, const char *name, size_t len)
{
    place->parent = parent;
    *(char *)mempcpy(place->name, name, zmin(len, NAME_MAX)) = '\0';
}

static int find_place(struct kernel *kernel, const char *path, bool makes, struct place *place)
{
    struct fs *fs = &kernel->fs;
    size_t view = 0;
    while (view < COUNT(views) && !path_within(path, views[view].name))
        view++;
    if (view == COUNT(views))
        return ENOENT;
    AUTO_FREE char *id = xasprintf(
        "%s%" PRIx64, kernel->step->options & FILTER_SECOND_VIEW ? "0" : "", fs->views[view].id);
    move_on(place, NODE_ROOT, id, strlen(id));
    for (path += strlen(views[view].name); *path++; path += strcspn(path, "/")) {
        struct fs_entry entry;
        int error = fs_lookup(fs, place->parent, place->name, &entry);
        if (error == ENOENT && makes)
            error = fs_make(fs, place->parent, place->name, S_IFDIR | 0777, NULL, 0, &entry);
        if (error)
            return error;
        move_on(place, entry.number, path, strcspn(path, "/"));
    }
    return 0;
}

static int create(struct kernel *kernel, const struct place *place, mode_t type)
{
    const struct filter_step *step = kernel->step;
    struct fs_entry entry;
    int error = fs_make(&kernel->fs, place->parent, place->name, type | 07777,
                        type == S_IFLNK ? kernel->outside : NULL,
                        step->options & FILTER_VARIANT ? O_EXCL : O_TRUNC, &entry);
    if (error)
        return error;
    remember(kernel, entry.number);
    return type == S_IFREG && step->bytes.len > 0
               ? fs_write(&kernel->fs, entry.number, step->bytes.data, step->bytes.len, 0)
               : 0;
}

static int replace(struct kernel *kernel, const struct place *place)
{
    const char *path = kernel->step->path;
    AUTO_FREE char *name =
        xasprintf(path && strstr(path, "objects/") ? "tmp_obj_%s" : "%s.lock", place->name);
    struct place temporary;
    move_on(&temporary, place->parent, name, strlen(name));
    int error = create(kernel, &temporary, S_IFREG);
    return error ? error
                 : fs_rename(&kernel->fs, place->parent, name, place->parent, place->name, true);
}

static int change_name(struct kernel *kernel, const struct place *place)
{
    const struct filter_step *step = kernel->step;
    struct fs *fs = &kernel->fs;
    struct fs_entry entry;
    struct place other;
    int error;
    switch (step->move) {
    case FILTER_CREATE:
        return create(kernel, place, S_IFREG);
    case FILTER_MAKE_FOLDER:
        return create(kernel, place, S_IFDIR);
    case FILTER_MAKE_LINK:
        return create(kernel, place, S_IFLNK);
    case FILTER_REPLACE:
        return replace(kernel, place);
    case FILTER_REMOVE:
        error = fs_remove(fs, place->parent, place->name, false);
        return error == EISDIR ? fs_remove(fs, place->parent, place->name, true) : error;
    default:
        /* A later step can then write through the node that has moved. */
        if (step->number == 0 && fs_lookup(fs, place->parent, place->name, &entry) == 0)
            remember(kernel, entry.number);
        error = find_place(kernel, step->other, true, &other);
        return error ? error
                     : fs_rename(fs, place->parent, place->name, other.parent, other.name,
                                 !(step->options & FILTER_VARIANT));
    }
}

static bool take_name(void *context, const char *name, int64_t offset)
{
    (void)context, (void)offset;
    return *name;
}

static int read_node(struct fs *fs, uint64_t number, int64_t offset)
{
    AUTO_BUF struct buf link = {0};
    struct fs_entry entry;
    int fd;
    fs_may_write(fs, number);
    fs_open_to_read(fs, number, &fd);
    fs_read_link(fs, number, &link);
    fs_list(fs, number, offset, take_name, NULL);
    return fs_stat(fs, number, &entry);
}

static int use_node(struct kernel *kernel, uint64_t number)
{
    const struct filter_step *step = kernel->step;
    struct fs *fs = &kernel->fs;
    struct node *node = node_by_number(fs->nodes, number);
    bool variant = step->options & FILTER_VARIANT;
    switch (step->move) {
    case FILTER_WRITE:
        return fs_write(fs, number, step->bytes.data, step->bytes.len, variant ? -1 : 0);
    case FILTER_TRUNCATE:
        return fs_truncate(fs, number, variant ? INT64_MIN : step->number);
    case FILTER_SET_MODE:
        return fs_set_mode(fs, number, variant ? 0 : 07777);
    case FILTER_SET_TIMES:
        return fs_set_times(fs, number, (struct timespec[]){{1, 0}, {1, 0}});
    case FILTER_FORGET:
        if (node)
            node_forget(fs->nodes, node, variant ? 1 : UINT64_MAX);
        return 0;
    default:
        return read_node(fs, number, variant ? step->number : 0);
    }
}

static void open_table(struct kernel *kernel)
{
    if (kernel->fs.nodes)
        nodes_close(kernel->fs.nodes);
    kernel->fs.listed = NULL;
    if (!(kernel->fs.nodes = nodes_open(kernel->table, 0, DESCRIPTORS)))
        abort();
}

static int take_step(struct kernel *kernel, const struct filter_step *step)
{
    bool makes = step->move >= FILTER_CREATE && step->move <= FILTER_REPLACE;
    bool names = makes || step->move == FILTER_REMOVE || step->move == FILTER_RENAME;
    struct fs_entry entry;
    struct place place;
    int error = 0;
    kernel->step = step;
    kernel->append_at = -1;
    kernel->fs.repeated = step->options & FILTER_REPEATED;
    if (step->move == FILTER_RESTART) {
        open_table(kernel);
        return 0;
    }
    if (!step->path)
        return names ? EINVAL : use_node(kernel, earlier_node(kernel));
    if (step->options & FILTER_OLD_PARENT)
        move_on(&place, earlier_node(kernel), path_base(step->path), strlen(path_base(step->path)));
    else
        error = find_place(kernel, step->path, makes, &place);
    if (error || names)
        return error ? error : change_name(kernel, &place);
    if ((error = fs_lookup(&kernel->fs, place.parent, place.name, &entry)))
        return error;
    remember(kernel, entry.number);
    return step->move == FILTER_LOOK_UP ? 0 : use_node(kernel, entry.number);
}

char *filter_run(const struct filter_step *steps, size_t count, int *results)
{
    const char *root = filter_host_reset();
    AUTO_FREE char *project = path_join(root, "project"), *state = path_join(root, "state"),
                   *outside = path_join(root, "outside"), *git = path_join(project, ".git");
    AUTO_FREE char *layer = path_join(state, "held"), *session = path_join(state, "session"),
                   *worktrees = path_join(state, "worktrees");
    AUTO_CLOSE int table = memfd_create("nodes", MFD_CLOEXEC);
    char inside[] = "/workspace";
    const struct paths paths = {.config = state, .state = state, .run = state};
    const struct spec spec = {.mounts = &(struct mount){project, inside, false}, .mount_count = 1};
    struct kernel kernel = {.fs = {&paths, &spec, layer, session, worktrees, .reports_head = true,
                                   .ask = answer, .append_at = &kernel.append_at},
                            .outside = outside,
                            .table = table};
    mode_t mask = umask(0);
    for (size_t i = 0; i < COUNT(views); i++) {
        AUTO_FREE char *path = path_join(project, views[i].name);
        fs_add_view(&kernel.fs, views[i].kind, path, git);
    }
    open_table(&kernel);
    for (size_t i = 0; i < count; i++) {
        int result = take_step(&kernel, &steps[i]);
        if (results)
            results[i] = result;
    }
    fs_remove_leftovers(&kernel.fs);
    nodes_close(kernel.fs.nodes);
    fs_finish(&kernel.fs);
    umask(mask);
    return filter_host_fault();
}
