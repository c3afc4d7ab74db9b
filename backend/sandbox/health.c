#include "backend/sandbox/health.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/outside.h"
#include "backend/login/manager.h"
#include "backend/login/scope.h"
#include "backend/protect/fuse_check.h"
#include "backend/rules/engine.h"
#include "backend/sandbox/image.h"
#include "backend/sandbox/probe.h"

enum {
    IDS_NEEDED = 65536,
    TRIAL_S = 30
};

void health_add(json_object *findings, const char *check, enum health_grade grade,
                const char *remedy, const char *format, ...)
{
    static const char *const statuses[] = {"ok", "warn", "fail"};
    struct err detail;
    va_list args;
    va_start(args, format);
    vsnprintf(detail.text, sizeof detail.text, format, args);
    va_end(args);
    AUTO_FREE char *clean = text_cleaned(detail.text);
    json_object *finding = js_new("check", check);
    js_set_str(finding, "status", statuses[grade]);
    js_set_str(finding, "detail", clean);
    js_set_str(finding, "remedy", grade == HEALTH_OK ? NULL : remedy);
    json_object_array_add(findings, finding);
}

static const char *user_name(void)
{
    const struct passwd *user = getpwuid(geteuid());
    return user ? user->pw_name : "USER";
}

static void check_subuids(json_object *host, json_object *findings)
{
    if (geteuid() == 0) {
        health_add(findings, "subuids", HEALTH_WARN, "run abx-tui as an ordinary user",
                   "not used: podman runs as root, so an escape from a sandbox would be root");
        return;
    }
    int64_t count = 0;
    json_object *ranges = js_get(js_get(host, "idMappings"), "uidmap");
    js_each(range, ranges)
        count += js_int(range, "container_id", 0) > 0 ? js_int(range, "size", 0) : 0;
    AUTO_FREE char *remedy = xasprintf(
        "install uidmap; sudo usermod --add-subuids 100000-165535 --add-subgids 100000-165535 %s "
        "(a range that /etc/subuid leaves free); podman system migrate",
        user_name());
    health_add(findings, "subuids",
               count >= IDS_NEEDED ? HEALTH_OK
               : count > 1000      ? HEALTH_WARN
                                   : HEALTH_FAIL,
               remedy, "podman can map %lld subordinate ids", (long long)count);
}

static void check_cgroups(json_object *host, const struct facts *facts, json_object *findings)
{
    const char *version = js_str(host, "cgroupVersion", "unknown");
    bool all = facts->memory && facts->cpus && facts->pids;
    health_add(findings, "cgroups", all ? HEALTH_OK : HEALTH_WARN,
               strcmp(version, "v2") != 0
                   ? "boot with systemd.unified_cgroup_hierarchy=1"
                   : "put \"[Service]\" and \"Delegate=cpu memory pids\" in "
                     "/etc/systemd/system/user@.service.d/delegate.conf, and log in again",
               "%s; %s%s%s%s", version,
               all ? "the memory, CPU and process limits are enforced" : "not enforced:",
               facts->memory ? "" : " memory", facts->cpus ? "" : " cpus",
               facts->pids ? "" : " pids");
}

static void check_storage(json_object *store, json_object *findings)
{
    const char *driver = js_str(store, "graphDriverName", "unknown");
    bool slow = strcmp(driver, "vfs") == 0;
    health_add(findings, "storage driver", slow ? HEALTH_WARN : HEALTH_OK,
               "put \"[storage]\" and 'driver = \"overlay\"' in ~/.config/containers/storage.conf; "
               "\"podman system reset\" must come first, and removes all images and containers",
               "%s%s", driver, slow ? ", which copies the whole image for every sandbox" : "");
}

static void check_network(const struct facts *facts, json_object *findings)
{
    static const char *const details[] = {
        [FACTS_NO_NETWORK] = "neither pasta nor slirp4netns can be used, so sandboxes have none",
        [FACTS_PASTA] = "pasta",
        [FACTS_SLIRP] = "slirp4netns",
        [FACTS_BRIDGE] = "podman's bridge, since neither pasta nor slirp4netns can be used"};
    bool good = facts->network == FACTS_PASTA || facts->network == FACTS_SLIRP;
    health_add(findings, "network", good ? HEALTH_OK : HEALTH_WARN,
               access("/dev/net/tun", R_OK | W_OK) == 0
                   ? "install passt (podman 4.4 and later) or slirp4netns"
                   : "both need to open /dev/net/tun: load the module tun, and give it mode 0666",
               "%s", details[facts->network]);
}

static void check_fuse(json_object *findings)
{
    AUTO_CLOSE int fuse = open("/dev/fuse", O_RDWR | O_CLOEXEC);
    struct stat info;
    errno = fuse < 0 ? errno : ENODEV;
    if (fuse >= 0 && fstat(fuse, &info) == 0 && fuse_is_device(&info))
        health_add(findings, "FUSE", HEALTH_OK, NULL, "git in a sandbox shares your repository");
    else
        health_add(findings, "FUSE", HEALTH_WARN, FUSE_REMEDY, FUSE_LACK " (/dev/fuse: %m)");
}

static void check_logout(json_object *findings)
{
    const char *remedy = manager_linger_remedy();
    struct err why;
    health_add(findings, "lingering", remedy ? HEALTH_WARN : HEALTH_OK, remedy, "%s",
               !manager_exists() ? "not needed: systemd does not run this machine"
               : geteuid() == 0  ? "not needed for root"
               : remedy          ? "off, so sessions can end when you log out"
                                 : "on");
    if (!manager_exists())
        return;
    if (scope_enter("doctor", &why))
        health_add(findings, "scopes", HEALTH_OK, NULL, "sessions leave the login's scope");
    else
        health_add(findings, "scopes", HEALTH_WARN,
                   "install dbus-user-session, log in again, and run \"abx-tui server restart\"",
                   "sessions stay in the login's scope: %s", why.text);
}

/* NULL after a trial load has worked; otherwise the remedy, which the caller frees. */
static char *try_bpf(const struct paths *paths, struct err *why)
{
    static const char kernel[] = "it takes Linux 6.2 or a current 6.1, with CONFIG_BPF_LSM and "
                                 "CONFIG_DEBUG_INFO_BTF, bpf in its lsm= parameter, and cgroup v2";
    AUTO_STRV struct strv argv = {0}, env = {0};
    AUTO_FREE char *own = engine_own_guard(paths);
    if (!engine_left_out() && !engine_check_kernel(why))
        return xstrdup(kernel);
    if (!engine_command(paths, false, &argv, why))
        return engine_left_out()
                   ? xstrdup("install clang and libbpf's development files, and build again")
               : text_starts(why->text, "sudo")
                   ? xstrdup("install sudo")
                   : xasprintf("sudo install -D %s " ENGINE_SYSTEM_GUARD, own);
    strv_add(&argv, "--trial");
    engine_environment(&env);
    if (child_run((struct child_options){.argv = &argv, .env = &env, .timeout_s = TRIAL_S}, NULL,
                  why))
        return NULL;
    if (text_starts(why->text, "abx-guard:"))
        return xstrdup(kernel);
    return xasprintf("sudo install -m 440 %s/bpf/abx-guard.sudoers /etc/sudoers.d/abx-guard; "
                     "sudo groupadd -f abx-tui; sudo usermod -aG abx-tui %s",
                     paths->data, user_name());
}

static void check_bpf(const struct paths *paths, json_object *findings)
{
    struct err why;
    AUTO_FREE char *remedy = try_bpf(paths, &why);
    if (!remedy)
        health_add(findings, "BPF", HEALTH_OK, NULL, "a trial load worked, so block rules use it");
    else if (engine_wants_password(why.text))
        health_add(findings, "BPF", HEALTH_WARN, remedy,
                   "not tried: sudo wants a password, which a launch with block rules asks for");
    else
        health_add(findings, "BPF", HEALTH_WARN, remedy, "block rules use seccomp: %s", why.text);
}

static void check_key_files(const struct paths *paths, json_object *findings)
{
    AUTO_STRV struct strv files = {0};
    outside_files(paths, &files);
    for (size_t i = 0; i < files.len; i++) {
        struct stat info;
        AUTO_FREE char *remedy = xasprintf("chmod 600 %s", files.items[i]);
        if (stat(files.items[i], &info) == 0 && (info.st_mode & 077))
            health_add(findings, "keys", HEALTH_WARN, remedy, "%s is not private", files.items[i]);
    }
}

bool health_check_host(const struct paths *paths, struct facts *facts, json_object *findings)
{
    struct err why, ignored;
    bool works = probe_host(paths, facts, &why);
    if (!works)
        probe_guess(paths, facts);
    AUTO_JS json_object *info =
        image_query(facts, (const char *const[]){"info", "--format", "json", NULL}, &ignored);
    json_object *host = js_get(info, "host");
    if (works)
        health_add(findings, "podman", HEALTH_OK, NULL, "%s, %s, with %s",
                   js_str(js_get(info, "version"), "Version", "unknown"),
                   facts->rootless ? "rootless" : "as root",
                   js_str(js_get(host, "ociRuntime"), "name", "its default runtime"));
    else
        health_add(findings, "podman", HEALTH_FAIL,
                   "install podman 4.3 or later with crun or runc, until \"podman info\" works",
                   "%s", why.text);
    check_subuids(host, findings);
    if (works)
        check_cgroups(host, facts, findings);
    if (info) {
        check_storage(js_get(info, "store"), findings);
        check_network(facts, findings);
    }
    check_fuse(findings);
    check_logout(findings);
    check_bpf(paths, findings);
    check_key_files(paths, findings);
    return works;
}
