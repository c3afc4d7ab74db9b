#include "backend/init/lookup.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "backend/base/file.h"

/* The kernel's own limits. */
enum {
    LINKS_MAX = 40,
    SHEBANG_MAX = 256
};

/*
 * We walk by hand because the kernel would take "/" and /proc/self, where /dev/fd leads, as ours.
 */
struct walk {
    pid_t thread;
    int at;
    char *text;
    const char *rest; /* of `text` */
    int links;
};

static void walk_free(struct walk *walk)
{
    fd_close(&walk->at);
    free(walk->text);
}

static bool move(struct walk *walk, int to)
{
    fd_close(&walk->at);
    walk->at = to;
    return to >= 0;
}

static int open_of(pid_t thread, const char *entry)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", thread, entry);
    return open(path, O_PATH | O_CLOEXEC);
}

static bool is_at_root(const struct walk *walk)
{
    AUTO_CLOSE int root = open_of(walk->thread, "root");
    struct stat a, b;
    return root >= 0 && fstat(root, &a) == 0 && fstat(walk->at, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool follow(struct walk *walk, const char *name, const char *target)
{
    if (++walk->links > LINKS_MAX) {
        errno = ELOOP;
        return false;
    }
    struct statfs system;
    if (fstatfs(walk->at, &system) == 0 && system.f_type == PROC_SUPER_MAGIC) {
        bool self = strcmp(name, "self") == 0 || strcmp(name, "thread-self") == 0;
        return move(walk,
                    self ? open_of(walk->thread, ".") : openat(walk->at, name, O_PATH | O_CLOEXEC));
    }
    char *text = xasprintf("%s%s", target, walk->rest);
    free(walk->text);
    walk->rest = walk->text = text;
    return text[0] != '/' || move(walk, open_of(walk->thread, "root"));
}

static bool step(struct walk *walk)
{
    AUTO_FREE char *name = xstrndup(walk->rest, strcspn(walk->rest, "/"));
    walk->rest += strlen(name);
    if (strcmp(name, "..") == 0 && is_at_root(walk))
        return true;
    char target[PATH_MAX];
    ssize_t len = readlinkat(walk->at, name, target, sizeof target - 1);
    if (len < 0) {
        /* In the /proc of another PID namespace, "self" leads nowhere for us. */
        struct stat link;
        if (errno == ENOENT && fstatat(walk->at, name, &link, AT_SYMLINK_NOFOLLOW) == 0)
            return follow(walk, name, name);
        return move(walk, openat(walk->at, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    }
    target[len] = '\0';
    return follow(walk, name, target);
}

static int open_start(pid_t thread, int folder, const char *path)
{
    if (path[0] == '/' || folder == AT_FDCWD)
        return open_of(thread, path[0] == '/' ? "root" : "cwd");
    char entry[32];
    snprintf(entry, sizeof entry, "fd/%d", folder);
    int fd = open_of(thread, entry);
    if (fd < 0 && errno == ENOENT)
        errno = EBADF;
    return fd;
}

int lookup_program(pid_t thread, int folder, const char *path, int flags)
{
    if (!path[0] && !(flags & AT_EMPTY_PATH)) {
        errno = ENOENT;
        return -1;
    }
    CLEANUP(walk_free) struct walk walk = {.thread = thread, .rest = path};
    walk.at = open_start(thread, folder, path);
    if (walk.at < 0)
        return -1;
    while (*(walk.rest += strspn(walk.rest, "/")))
        if (!step(&walk))
            return -1;
    struct stat file;
    if (fstat(walk.at, &file) == 0 && S_ISREG(file.st_mode) && (file.st_mode & 0111))
        return fd_take(&walk.at);
    errno = EACCES;
    return -1;
}

char *lookup_name(int file)
{
    static const char deleted[] = " (deleted)";
    AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", file);
    char path[PATH_MAX];
    ssize_t len = readlink(link, path, sizeof path - 1);
    if (len < 0)
        return NULL;
    path[len] = '\0';
    if ((size_t)len > strlen(deleted) && strcmp(path + len - strlen(deleted), deleted) == 0)
        path[len - strlen(deleted)] = '\0';
    return xstrdup(path_base(path));
}

bool lookup_interpreter(int file, struct strv *words)
{
    AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", file);
    /* Without O_NONBLOCK, a lease on the file would hold us. */
    AUTO_CLOSE int fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char line[SHEBANG_MAX] = {0};
    if (fd < 0 || read(fd, line, sizeof line - 1) < 2 || strncmp(line, "#!", 2) != 0)
        return false;
    size_t end = strcspn(line, "\n");
    while (line[end - 1] == ' ' || line[end - 1] == '\t')
        end--;
    line[end] = '\0';
    const char *at = line + 2 + strspn(line + 2, " \t");
    size_t len = strcspn(at, " \t");
    if (len == 0)
        return false;
    strv_take(words, xstrndup(at, len));
    at += len + strspn(at + len, " \t");
    if (*at)
        strv_add(words, at);
    return true;
}
