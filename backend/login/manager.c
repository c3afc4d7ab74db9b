#include "backend/login/manager.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/sock.h"

/* The caller frees it. */
static char *runtime_path(const char *suffix)
{
    return xasprintf("/run/user/%u%s", geteuid(), suffix);
}

/* NULL if it is not installed. The caller frees it. */
static char *find(const char *program)
{
    static const char *const folders[] = {"/usr/bin", "/bin", "/run/current-system/sw/bin"};
    for (size_t i = 0; i < COUNT(folders); i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", folders[i], program);
        if (access(path, X_OK) == 0)
            return xstrdup(path);
    }
    return NULL;
}

bool manager_exists(void)
{
    return file_is_dir("/run/systemd/system");
}

bool manager_is_reachable(void)
{
    if (!manager_exists())
        return false;
    AUTO_FREE char *path =
        geteuid() == 0 ? xstrdup("/run/dbus/system_bus_socket") : runtime_path("/bus");
    AUTO_CLOSE int bus = sock_connect(path);
    return bus >= 0;
}

void manager_command(const char *program, struct strv *argv)
{
    char *path = find(program);
    strv_take(argv, path ? path : xasprintf("/usr/bin/%s", program));
    strv_add_all(argv, geteuid() == 0 ? "--system" : "--user", "--quiet");
}

static void set(struct strv *env, const char *name, const char *value)
{
    if (env)
        strv_setenv(env, name, value);
    else
        setenv(name, value, 1);
}

void manager_environment(struct strv *env)
{
    if (geteuid() == 0)
        return;
    AUTO_FREE char *folder = runtime_path(""), *bus = xasprintf("unix:path=%s/bus", folder);
    const char *own = env ? strv_getenv(env, "XDG_RUNTIME_DIR") : getenv("XDG_RUNTIME_DIR");
    struct stat info;
    /* podman remembers its runtime folder, so one that the user has chosen stays. */
    if (!own || stat(own, &info) < 0 || info.st_uid != geteuid())
        set(env, "XDG_RUNTIME_DIR", folder);
    set(env, "DBUS_SESSION_BUS_ADDRESS", bus);
}

long long manager_generation(void)
{
    AUTO_FREE char *bus = runtime_path("/bus");
    struct stat info;
    if (geteuid() == 0 || !manager_exists() || stat(bus, &info) < 0)
        return 0;
    return info.st_mtim.tv_sec * 1000LL + info.st_mtim.tv_nsec / 1000000;
}

const char *manager_linger_remedy(void)
{
    static char name[256], remedy[sizeof name + 32];
    if (geteuid() == 0 || !manager_exists())
        return NULL;
    if (!*remedy) {
        const struct passwd *user = getpwuid(geteuid());
        snprintf(name, sizeof name, "%s", user ? user->pw_name : "$USER");
        snprintf(remedy, sizeof remedy, "loginctl enable-linger %s", name);
    }
    AUTO_FREE char *marker = xasprintf("/var/lib/systemd/linger/%s", name);
    return file_exists(marker) ? NULL : remedy;
}

bool manager_may_warn(void)
{
    const char *quiet = getenv("ABX_NO_LINGER_WARNING");
    return !quiet || !*quiet;
}
