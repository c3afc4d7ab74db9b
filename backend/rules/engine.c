#include "backend/rules/engine.h"

#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "config.h"

const char *engine_left_out(void)
{
#ifdef ABX_BPF_MISSING
    return ABX_BPF_MISSING;
#else
    return NULL;
#endif
}

char *engine_own_guard(const struct paths *paths)
{
    return xasprintf("%.*sabx-guard", (int)(path_base(paths->init) - paths->init), paths->init);
}

bool engine_check_kernel(struct err *err)
{
    AUTO_BUF struct buf modules = {0};
    struct statfs system;
    buf_u8(&modules, ',');
    if (!file_read("/sys/kernel/security/lsm", 4096, &modules, err))
        return fail(err, "the kernel lists no security modules in /sys/kernel/security/lsm");
    if (!strstr(buf_str(&modules), ",bpf"))
        return fail(err, "bpf is not among the kernel's security modules");
    if (!file_exists("/sys/kernel/btf/vmlinux"))
        return fail(err, "the kernel has no BTF");
    return (statfs("/sys/fs/cgroup", &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC) ||
           fail(err, "this host does not use cgroup v2 alone");
}

/* Otherwise whoever can change sudo or the guard, an agent perhaps, gets root from the password. */
static bool is_roots_alone(const char *path)
{
    AUTO_FREE char *part = xstrdup(path);
    for (char *end = part + strlen(part); end; end = strrchr(part, '/')) {
        struct stat info;
        *end = '\0';
        if (lstat(*part ? part : "/", &info) < 0 || info.st_uid != 0 || (info.st_mode & 022))
            return false;
    }
    return true;
}

/* Never by the user's PATH, which may lead into a project. The caller frees it. */
static char *find_sudo(void)
{
    static const char *const places[] = {"/usr/local/bin/sudo", "/usr/bin/sudo", "/bin/sudo",
                                         "/run/wrappers/bin/sudo"};
    for (size_t i = 0; i < COUNT(places); i++) {
        AUTO_FREE char *real = realpath(places[i], NULL);
        if (real && is_roots_alone(real))
            return xstrdup(real);
    }
    return NULL;
}

bool engine_command(const struct paths *paths, bool password, struct strv *argv, struct err *err)
{
    AUTO_FREE char *own = engine_own_guard(paths), *sudo = find_sudo();
    const char *places[] = {own, ENGINE_SYSTEM_GUARD, "/usr/libexec/abx-tui/abx-guard"};
    if (engine_left_out())
        return fail(err, "this build has no abx-guard: %s", engine_left_out());
    if (geteuid() == 0) {
        strv_add(argv, own);
        return true;
    }
    for (size_t i = 0; i < COUNT(places); i++) {
        if (!is_roots_alone(places[i]))
            continue;
        if (!sudo)
            return fail(err, "sudo is not installed");
        if (password)
            strv_add_all(argv, sudo, "-S", "-p", ENGINE_PROMPT, "--", places[i]);
        else
            strv_add_all(argv, sudo, "-n", "--", places[i]);
        return true;
    }
    return fail(err, "abx-guard is not installed where only root can change it");
}

void engine_environment(struct strv *env)
{
    strv_add_all(env, "LC_ALL=C", "PATH=/usr/sbin:/usr/bin:/sbin:/bin");
}

bool engine_wants_password(const char *said)
{
    /* The second is sudo-rs. */
    return strstr(said, "password is required") || strstr(said, "authentication is required");
}

bool engine_is_plausible(const struct paths *paths, struct err *err)
{
    AUTO_STRV struct strv argv = {0};
    return (engine_left_out() || engine_check_kernel(err)) &&
           engine_command(paths, false, &argv, err);
}
