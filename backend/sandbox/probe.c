#include "backend/sandbox/probe.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/sandbox/argv.h"

enum {
    OLDEST_PODMAN = 403,
    PODMAN_TIMEOUT_S = 60,
    INIT_SIZE_MAX = 32 << 20
};

static bool installed(const char *program)
{
    AUTO_FREE char *path = file_find_program(program);
    return path != NULL;
}

static enum facts_network pick_network(json_object *host, const struct facts *facts)
{
    if (access("/dev/net/tun", R_OK | W_OK) == 0) {
        if (facts->rootless && facts->version >= 404 &&
            (*js_str(js_get(host, "pasta"), "executable", "") || installed("pasta")))
            return FACTS_PASTA;
        if (*js_str(js_get(host, "slirp4netns"), "executable", ""))
            return FACTS_SLIRP;
    }
    return facts->rootless ? FACTS_NO_NETWORK : FACTS_BRIDGE;
}

static void read_host(json_object *host, struct facts *facts)
{
    facts->rootless = js_bool(js_get(host, "security"), "rootless");
    facts->selinux = js_bool(js_get(host, "security"), "selinuxEnabled");
    facts->network = pick_network(host, facts);

    bool unified = strcmp(js_str(host, "cgroupVersion", ""), "v2") == 0;
    if (facts->rootless && !unified)
        facts->memory = facts->cpus = facts->pids = false;
    bool crun = strcmp(js_str(js_get(host, "ociRuntime"), "name", ""), "crun") == 0;
    if (crun && !unified && file_exists("/sys/fs/cgroup/unified") && installed("runc"))
        snprintf(facts->runtime, sizeof facts->runtime, "runc");
}

static bool ask_podman(struct facts *facts, struct err *err)
{
    AUTO_STRV struct strv argv = {0};
    AUTO_BUF struct buf out = {0};
    facts_assume(facts);
    if (!installed("podman"))
        return fail(err, "podman is not installed; install it, or use --sandbox off");
    strv_add_all(&argv, "podman", "info", "--format", "json");
    if (!child_run((struct child_options){.argv = &argv, .timeout_s = PODMAN_TIMEOUT_S}, &out, err))
        return fail_wrap(err, "podman does not work");
    AUTO_JS json_object *info = js_parse(out.data, out.len);
    char *end;
    const char *version = js_str(js_get(info, "version"), "Version", "unknown");
    long major = strtol(version, &end, 10);
    facts->version = (int)(major * 100 + (*end == '.' ? strtol(end + 1, NULL, 10) : 0));
    if (facts->version < OLDEST_PODMAN)
        return fail(err, "podman's version is %s; 4.3 or later is needed", version);
    if (js_bool(js_get(info, "host"), "serviceIsRemote"))
        return fail(err, "podman is set to use a remote service; a local one is needed");
    read_host(js_get(info, "host"), facts);
    return true;
}

/* Runs abx-init alone in an empty root, and keeps only the limits that it finds in force. */
static bool trial(const struct paths *paths, struct facts *facts, struct err *err)
{
    AUTO_FREE char *root = xasprintf("%s/probe", paths->state);
    AUTO_FREE char *init = argv_init_copy(paths);
    AUTO_SPEC struct spec spec;
    AUTO_STRV struct strv argv = {0};
    AUTO_BUF struct buf out = {0};
    spec_init(&spec);
    spec.memory = 256 << 20;
    spec.cpus = 500;
    spec.pids = 100;
    /* Made by a rootless podman, this mount point would be another user's, and never go. */
    AUTO_FREE char *nested = xasprintf("%s/var/tmp", root);
    if (!file_make_dirs(nested, err))
        return false;
    chmod(root, 0755);
    facts_podman(facts, &argv);
    strv_add(&argv, "run");
    argv_hardening(&spec, facts, &argv);
    argv_bind(&(struct mount){init, INIT_TARGET, true}, facts, &argv);
    strv_add_all(&argv, "--network=none", "--security-opt=label=disable", "--passwd=false",
                 "--rootfs", root, INIT_TARGET, "--limits");
    if (!child_run((struct child_options){.argv = &argv, .timeout_s = PODMAN_TIMEOUT_S}, &out, err))
        return false;
    facts->memory &= strstr(buf_str(&out), "memory=268435456\n") != NULL;
    facts->cpus &= strstr(buf_str(&out), "cpus=50000\n") != NULL;
    facts->pids &= strstr(buf_str(&out), "pids=100\n") != NULL;
    return true;
}

/* Every runtime gets its turn before a limit is given up. */
static bool try_all(const struct paths *paths, struct facts *facts, struct err *err)
{
    const char *const runtimes[] = {facts->runtime, "crun", "runc"};
    struct err later;
    for (int dropped = 0; dropped <= 3; dropped++) {
        for (size_t i = 0; i < COUNT(runtimes); i++) {
            struct facts tried = *facts;
            tried.cpus &= dropped < 1;
            tried.memory &= dropped < 2;
            tried.pids &= dropped < 3;
            snprintf(tried.runtime, sizeof tried.runtime, "%s", runtimes[i]);
            if (i > 0 && (!installed(runtimes[i]) || strcmp(runtimes[i], runtimes[0]) == 0))
                continue;
            struct err *why = dropped || i ? &later : err;
            if (trial(paths, &tried, why)) {
                *facts = tried;
                return true;
            }
            /* A busy moment says nothing about a limit, and must not give one up for good. */
            if (strstr(why->text, "did not finish within"))
                return fail(err, "podman took over %d s to start a container; try again",
                            PODMAN_TIMEOUT_S);
        }
    }
    return fail_wrap(err, "podman cannot start a container");
}

bool probe_host(const struct paths *paths, struct facts *facts, struct err *err)
{
    if (facts_load(paths, facts))
        return true;
    AUTO_FREE char *lock_path = xasprintf("%s/probe.lock", paths->state);
    AUTO_FREE char *root = xasprintf("%s/probe", paths->state);
    AUTO_CLOSE int lock = paths_prepare(paths, err) ? file_lock(lock_path, err) : -1;
    if (lock < 0)
        return false;
    /* Another launch may have done it while we waited. */
    if (facts_load(paths, facts))
        return true;
    bool ok = ask_podman(facts, err) && probe_copy_init(paths, err) && try_all(paths, facts, err);
    file_remove_tree(root);
    return ok && facts_store(paths, facts, err);
}

bool probe_ask(const struct paths *paths, struct facts *facts, struct err *err)
{
    return facts_load(paths, facts) || ask_podman(facts, err);
}

void probe_guess(const struct paths *paths, struct facts *facts)
{
    struct err ignored;
    if (!probe_ask(paths, facts, &ignored))
        facts_assume(facts);
}

bool probe_copy_init(const struct paths *paths, struct err *err)
{
    AUTO_FREE char *path = argv_init_copy(paths);
    AUTO_BUF struct buf program = {0};
    struct stat source, copy;
    if (stat(paths->init, &source) < 0)
        return fail_errno(err, "the installation is not whole: %s", paths->init);
    if (stat(path, &copy) == 0 && copy.st_size == source.st_size &&
        copy.st_mtim.tv_sec == source.st_mtim.tv_sec &&
        copy.st_mtim.tv_nsec == source.st_mtim.tv_nsec)
        return true;
    if (!file_read(paths->init, INIT_SIZE_MAX, &program, err) ||
        !file_replace(path, program.data, program.len, 0755, false, err))
        return false;
    utimensat(AT_FDCWD, path, (struct timespec[]){source.st_atim, source.st_mtim}, 0);
    return true;
}
