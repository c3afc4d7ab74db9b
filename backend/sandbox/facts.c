#include "backend/sandbox/facts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/hash.h"
#include "config.h"

enum {
    FACTS_VERSION = 1,
    RLIMIT_WANTED = 1 << 20
};

static uint64_t hard_limit(int resource)
{
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    return limit.rlim_max < RLIMIT_WANTED ? limit.rlim_max : RLIMIT_WANTED;
}

/* As root, podman first lowers its own limit to pid_max, and cannot raise it again. */
static uint64_t process_limit(void)
{
    struct err ignored;
    AUTO_BUF struct buf text = {0};
    uint64_t limit = hard_limit(RLIMIT_NPROC);
    if (!file_read("/proc/sys/kernel/pid_max", 64, &text, &ignored))
        return limit;
    return zmin(limit, strtoul(buf_str(&text), NULL, 10));
}

void facts_assume(struct facts *facts)
{
    *facts = (struct facts){.version = 403,
                            .rootless = geteuid() != 0,
                            .memory = true,
                            .cpus = true,
                            .pids = true,
                            .network = FACTS_SLIRP,
                            .uid = geteuid(),
                            .gid = getegid(),
                            .nofile = hard_limit(RLIMIT_NOFILE),
                            .nproc = process_limit()};
}

static void describe_file(const char *path, struct buf *out)
{
    struct stat info = {0};
    if (path)
        stat(path, &info);
    buf_printf(out, "%lld.%lld ", (long long)info.st_mtime, (long long)info.st_size);
}

/* Changes when anything changes that the probe's answer depends on. */
static char *host_key(const struct paths *paths)
{
    static const char *const programs[] = {"podman", "crun", "runc", "pasta", "slirp4netns"};
    AUTO_BUF struct buf text = {0};
    struct utsname system = {0};
    struct err ignored;
    uname(&system);
    buf_printf(&text, "%s %s %u %d ", PACKAGE_VERSION, system.release, geteuid(),
               access("/dev/net/tun", R_OK | W_OK));
    for (size_t i = 0; i < COUNT(programs); i++) {
        AUTO_FREE char *path = file_find_program(programs[i]);
        describe_file(path, &text);
    }
    AUTO_FREE char *settings = xasprintf("%s/.config/containers/containers.conf", paths->home);
    describe_file(settings, &text);
    describe_file("/etc/containers/containers.conf", &text);
    describe_file("/etc/subuid", &text);
    AUTO_FREE char *delegated =
        xasprintf("/sys/fs/cgroup/user.slice/user-%u.slice/user@%u.service/cgroup.controllers",
                  geteuid(), geteuid());
    file_read("/sys/fs/cgroup/cgroup.controllers", 1024, &text, &ignored);
    file_read(delegated, 1024, &text, &ignored);
    buf_printf(&text, "%d", file_exists("/sys/fs/selinux/enforce"));
    return xasprintf("%016" PRIx64, hash_add(HASH_START, text.data, text.len));
}

bool facts_load(const struct paths *paths, struct facts *facts)
{
    struct err ignored;
    AUTO_FREE char *path = xasprintf("%s/host.json", paths->state);
    AUTO_JS json_object *file = js_load(path, FACTS_VERSION, &ignored);
    facts_assume(facts);
    if (!file)
        return false;
    facts->version = (int)js_int(file, "podman", 0);
    snprintf(facts->runtime, sizeof facts->runtime, "%s", js_str(file, "runtime", ""));
    facts->rootless = js_bool(file, "rootless");
    facts->selinux = js_bool(file, "selinux");
    facts->memory = js_bool(file, "memory");
    facts->cpus = js_bool(file, "cpus");
    facts->pids = js_bool(file, "pids");
    facts->network = iclamp((int)js_int(file, "network", 0), FACTS_NO_NETWORK, FACTS_BRIDGE);
    AUTO_FREE char *key = host_key(paths);
    return strcmp(js_str(file, "host", ""), key) == 0;
}

bool facts_store(const struct paths *paths, const struct facts *facts, struct err *err)
{
    AUTO_FREE char *path = xasprintf("%s/host.json", paths->state);
    AUTO_FREE char *key = host_key(paths);
    AUTO_JS json_object *file = js_new("host", key);
    js_set_int(file, "podman", facts->version);
    js_set_str(file, "runtime", facts->runtime);
    js_set_bool(file, "rootless", facts->rootless);
    js_set_bool(file, "selinux", facts->selinux);
    js_set_bool(file, "memory", facts->memory);
    js_set_bool(file, "cpus", facts->cpus);
    js_set_bool(file, "pids", facts->pids);
    js_set_int(file, "network", facts->network);
    return js_store(path, FACTS_VERSION, file, err);
}

void facts_forget(const struct paths *paths)
{
    struct err ignored;
    AUTO_FREE char *path = xasprintf("%s/host.json", paths->state);
    AUTO_JS json_object *file = js_load(path, FACTS_VERSION, &ignored);
    if (!file)
        return;
    js_set_str(file, "host", "");
    js_store(path, FACTS_VERSION, file, &ignored);
}

void facts_podman(const struct facts *facts, struct strv *argv)
{
    strv_add(argv, "podman");
    if (*facts->runtime)
        strv_add_all(argv, "--runtime", facts->runtime);
}

void facts_ulimits(const struct facts *facts, struct strv *argv)
{
    strv_add(argv, "--ulimit");
    strv_addf(argv, "nofile=%" PRIu64 ":%" PRIu64, facts->nofile, facts->nofile);
    strv_add(argv, "--ulimit");
    strv_addf(argv, "nproc=%" PRIu64 ":%" PRIu64, facts->nproc, facts->nproc);
}
