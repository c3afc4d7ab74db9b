#include "backend/base/paths.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/clock.h"
#include "backend/base/file.h"
#include "backend/base/hash.h"

/* Like realpath, for a path whose end need not exist yet. */
static char *resolve(const char *path)
{
    char *real = realpath(path, NULL);
    const char *slash = strrchr(path, '/');
    if (real || !slash)
        return real ? real : xstrdup(path);
    AUTO_FREE char *parent = xstrndup(path, slash - path);
    AUTO_FREE char *real_parent = resolve(parent);
    if (!slash[1] || strcmp(slash, "/.") == 0)
        return xstrdup(real_parent);
    return xasprintf("%s%s", real_parent, slash);
}

static char *resolve_in(const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    return resolve(path);
}

static char *xdg_folder(const char *variable, const char *home, const char *fallback)
{
    const char *value = getenv(variable);
    if (value && *value == '/')
        return resolve_in(value, "abx-tui");
    AUTO_FREE char *base = xasprintf("%s/%s", home, fallback);
    return resolve_in(base, "abx-tui");
}

/* Looks beside the program first, so that a build tree and a moved prefix both work. */
static char *find_installed(const char *self, const char *in_build_tree, const char *in_prefix,
                            const char *configured)
{
    const char *names[] = {in_build_tree, in_prefix};
    for (size_t i = 0; i < COUNT(names); i++) {
        AUTO_FREE char *path = xasprintf("%.*s%s", (int)(path_base(self) - self), self, names[i]);
        char *real = realpath(path, NULL);
        if (real)
            return real;
    }
    return xstrdup(configured);
}

/* Where it was, if an installation has just replaced it. */
static char *find_self(void)
{
    static const char deleted[] = " (deleted)";
    char path[PATH_MAX], *real = realpath("/proc/self/exe", NULL);
    if (real)
        return real;
    ssize_t len = readlink("/proc/self/exe", path, sizeof path) - (ssize_t)strlen(deleted);
    return len > 0 && memcmp(path + len, deleted, strlen(deleted)) == 0 ? xstrndup(path, len)
                                                                        : NULL;
}

bool paths_find(struct paths *paths, struct err *err)
{
    *paths = (struct paths){.found_ms = clock_wall_ms()};
    const char *home = getenv("HOME");
    if (!home || *home != '/') {
        const struct passwd *user = getpwuid(getuid());
        if (!user)
            return fail(err, "cannot tell the home folder; set HOME");
        home = user->pw_dir;
    }
    paths->home = resolve(home);

    const char *own = getenv("ABX_HOME");
    if (own && *own) {
        AUTO_FREE char *cwd = getcwd(NULL, 0);
        AUTO_FREE char *root = paths_expand(paths, cwd ? cwd : "/", own);
        /* Children may start in another folder. */
        setenv("ABX_HOME", root, 1);
        paths->config = resolve_in(root, "config");
        paths->state = resolve_in(root, "state");
        paths->run = resolve_in(root, "run");
    } else {
        paths->config = xdg_folder("XDG_CONFIG_HOME", paths->home, ".config");
        paths->state = xdg_folder("XDG_STATE_HOME", paths->home, ".local/state");
        /* Not XDG_RUNTIME_DIR: logout removes it, and not every login sets it. */
        paths->run = resolve_in(paths->state, "run");
    }
    paths->socket = xasprintf("%s/server.sock", paths->run);
    snprintf(paths->id, sizeof paths->id, "%016" PRIx64,
             hash_add(HASH_START, paths->state, strlen(paths->state)));

    paths->self = find_self();
    if (!paths->self)
        return fail_errno(err, "cannot find this program through /proc");
    paths->init = find_installed(paths->self, "abx-init", "../libexec/abx-tui/abx-init",
                                 ABX_LIBEXECDIR "/abx-init");
    paths->egress = find_installed(paths->self, "abx-egress", "../libexec/abx-tui/abx-egress",
                                   ABX_LIBEXECDIR "/abx-egress");
    paths->protect = find_installed(paths->self, "abx-protect", "../libexec/abx-tui/abx-protect",
                                    ABX_LIBEXECDIR "/abx-protect");
    paths->data = find_installed(paths->self, "abx-data", "../share/abx-tui", ABX_DATADIR);
    return true;
}

void paths_free(struct paths *paths)
{
    char *all[] = {paths->home, paths->config, paths->state,  paths->run,     paths->socket,
                   paths->self, paths->init,   paths->egress, paths->protect, paths->data};
    for (size_t i = 0; i < COUNT(all); i++)
        free(all[i]);
    *paths = (struct paths){0};
}

static bool make_private(const char *path, struct err *err)
{
    struct stat info;
    if (!file_make_dirs(path, err))
        return false;
    if (stat(path, &info) < 0)
        return fail_errno(err, "cannot use %s", path);
    if (info.st_uid != geteuid())
        return fail(err, "%s belongs to another user; set ABX_HOME to a folder of your own", path);
    if ((info.st_mode & 077) && chmod(path, 0700) < 0)
        return fail_errno(err, "cannot make %s private", path);
    return true;
}

bool paths_prepare(const struct paths *paths, struct err *err)
{
    return make_private(paths->state, err) && make_private(paths->run, err);
}

char *paths_installed(const struct paths *paths)
{
    AUTO_FREE char *link = xasprintf("%s/successor", paths->run);
    struct stat info;
    char *path = NULL;
    if (lstat(link, &info) == 0 && access(link, X_OK) == 0 &&
        info.st_mtim.tv_sec * 1000LL + info.st_mtim.tv_nsec / 1000000 > paths->found_ms)
        path = realpath(link, NULL);
    if (!path && !file_exists(paths->self))
        path = file_find_program("abx-tui");
    return path ? path : xstrdup(paths->self);
}

/* If it fails, "server restart" sees the wrong program answer, and tries again. */
void paths_nominate(const struct paths *paths)
{
    AUTO_FREE char *link = xasprintf("%s/successor", paths->run);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    unlink(link);
    /* The kernel's own stamp may lag behind the clock that it is compared with. */
    if (symlink(paths->self, link) == 0)
        utimensat(AT_FDCWD, link, (struct timespec[]){now, now}, AT_SYMLINK_NOFOLLOW);
}

char *paths_expand(const struct paths *paths, const char *base, const char *path)
{
    if (path[0] == '~' && (path[1] == '/' || !path[1]))
        return xasprintf("%s%s", paths->home, path + 1);
    return path[0] == '/' ? xstrdup(path) : xasprintf("%s/%s", base, path);
}
