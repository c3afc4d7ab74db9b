#include "backend/sandbox/argv.h"

#include <inttypes.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/policy/push.h"

#define HOME_OPTIONS "tmpfs-mode=0700,exec,U=true"

char *argv_init_copy(const struct paths *paths)
{
    return xasprintf("%s/abx-init", paths->state);
}

char *argv_staged(const struct paths *paths, uint32_t id)
{
    return xasprintf("%s/sessions/%08" PRIx32 "/staged", paths->state, id);
}

char *argv_container_name(const char *session_name, uint32_t id)
{
    return xasprintf("abx-%s-%08" PRIx32, session_name, id);
}

static bool has_network(const struct spec *spec, const struct facts *facts)
{
    return spec->network == NETWORK_OPEN && facts->network != FACTS_NO_NETWORK;
}

bool argv_check(const struct spec *spec, const struct facts *facts, struct strv *warnings,
                struct err *err)
{
    static const char *const remedy = "it needs pasta or slirp4netns, and access to /dev/net/tun";
    if (spec->network == NETWORK_OPEN && !has_network(spec, facts))
        return fail(err, "this host cannot give a sandbox a network: %s", remedy);
    if (facts->selinux && spec->keeps_labels)
        strv_add(warnings,
                 "SELinux does not confine it: a folder that it mounts cannot be relabelled");
    const char *missing[3];
    size_t count = 0;
    if (!facts->memory)
        missing[count++] = "memory";
    if (!facts->cpus)
        missing[count++] = "cpus";
    if (!facts->pids)
        missing[count++] = "pids";
    AUTO_BUF struct buf names = {0};
    for (size_t i = 0; i < count; i++)
        buf_printf(&names, "%s%s", i ? ", " : "", missing[i]);
    if (count > 0)
        strv_addf(warnings, "limits not enforced on this host: %s", buf_str(&names));
    return true;
}

static json_object *describe_limit(const struct spec *spec, const char *name, bool enforced)
{
    AUTO_FREE char *value = spec_get(spec, name);
    json_object *limit = js_new("limit", value);
    js_set_bool(limit, "enforced", enforced);
    return limit;
}

json_object *argv_protections(const struct spec *spec, const struct facts *facts)
{
    AUTO_FREE char *network = spec_get(spec, "network");
    json_object *object = js_new("network", network);
    js_set(object, "memory", describe_limit(spec, "memory", facts->memory));
    js_set(object, "cpus", describe_limit(spec, "cpus", facts->cpus));
    js_set(object, "pids", describe_limit(spec, "pids", facts->pids));
    return object;
}

static void add_setting(struct strv *argv, const char *flag, const struct spec *spec,
                        const char *name)
{
    strv_add(argv, flag);
    strv_take(argv, spec_get(spec, name));
}

static void add_limits(const struct spec *spec, const struct facts *facts, struct strv *argv)
{
    if (facts->memory) {
        add_setting(argv, "--memory", spec, "memory");
        /* Otherwise as much swap again is allowed. */
        add_setting(argv, "--memory-swap", spec, "memory");
    }
    if (facts->cpus)
        add_setting(argv, "--cpus", spec, "cpus");
    if (facts->pids)
        add_setting(argv, "--pids-limit", spec, "pids");
    else
        strv_add_all(argv, "--pids-limit", "0");
    facts_ulimits(facts, argv);
}

void argv_hardening(const struct spec *spec, const struct facts *facts, struct strv *argv)
{
    strv_add_all(argv, "--rm", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges",
                 "--http-proxy=false", "--log-driver=none", "--systemd=false");
    /* Spelled out, because containers.conf can change each default. */
    strv_add_all(argv, "--pid=private", "--ipc=private", "--uts=private", "--init=false");
    if (facts->rootless) {
        strv_add_all(argv, "--userns=keep-id:uid=1000,gid=1000", "--user", "1000:1000");
    } else {
        strv_add(argv, "--user");
        strv_addf(argv, "%u:%u", facts->uid, facts->gid);
    }
    add_limits(spec, facts, argv);
}

static void add_network(const struct spec *spec, const struct facts *facts, struct strv *argv)
{
    if (!has_network(spec, facts)) {
        strv_add(argv, "--network=none");
        return;
    }
    if (facts->network == FACTS_SLIRP)
        strv_add(argv, "--network=slirp4netns:allow_host_loopback=false");
    else if (facts->network == FACTS_BRIDGE)
        strv_add(argv, "--network=bridge");
    else if (facts->version >= 503) /* which began to map the host in */
        strv_add(argv, "--network=pasta:--map-guest-addr,none");
    else
        strv_add(argv, "--network=pasta");
    add_setting(argv, "--dns", spec, "dns");
}

/* --mount is one line of CSV. */
static void add_field(struct buf *line, const char *key, const char *value)
{
    bool quoted = strpbrk(value, ",\"") != NULL;
    buf_printf(line, ",%s%s=", quoted ? "\"" : "", key);
    for (; *value; value++) {
        if (*value == '"')
            buf_u8(line, '"');
        buf_u8(line, *value);
    }
    buf_puts(line, quoted ? "\"" : "");
}

void argv_bind(const struct mount *mount, const struct facts *facts, struct strv *argv)
{
    struct buf line = {0};
    buf_puts(&line, "type=bind");
    add_field(&line, "source", mount->source);
    add_field(&line, "destination", mount->target);
    if (mount->read_only)
        buf_puts(&line, ",ro=true");
    /* Shared, because a private label would lock out other sessions on the same folder. */
    if (facts->selinux)
        buf_puts(&line, ",relabel=shared");
    strv_add(argv, "--mount");
    strv_take(argv, buf_take(&line));
}

static void add_tmpfs(struct strv *argv, const char *target, const char *size, const char *options)
{
    struct buf line = {0};
    buf_puts(&line, "type=tmpfs");
    add_field(&line, "destination", target);
    buf_printf(&line, ",tmpfs-size=%s,%s", size, options);
    strv_add(argv, "--mount");
    strv_take(argv, buf_take(&line));
}

static bool is_mounted(const struct spec *spec, const char *path)
{
    for (size_t i = 0; i < spec->mount_count; i++)
        if (path_within(path, spec->mounts[i].target))
            return true;
    return false;
}

/* The runtime would make the folders on the way to a mount as root, and ~/.config unwritable. */
static void add_home_folders(const struct spec *spec, const char *size, struct strv *argv)
{
    AUTO_STRV struct strv made = {0};
    for (size_t i = 0; i < spec->mount_count; i++) {
        const char *target = spec->mounts[i].target;
        if (!text_starts(target, SPEC_HOME "/"))
            continue;
        for (const char *end = target + strlen(SPEC_HOME); (end = strchr(end + 1, '/'));) {
            AUTO_FREE char *folder = xstrndup(target, end - target);
            if (!strv_has(&made, folder) && !is_mounted(spec, folder))
                add_tmpfs(argv, folder, size, HOME_OPTIONS);
            strv_add(&made, folder);
        }
    }
}

static void add_scratch(const struct spec *spec, struct strv *argv)
{
    /* In bytes where no unit fits, since the kernel does not know "b". */
    AUTO_FREE char *tmp = spec_get(spec, "tmp-size");
    AUTO_FREE char *home = spec_get(spec, "home-size");
    tmp[strcspn(tmp, "b")] = home[strcspn(home, "b")] = '\0';
    add_tmpfs(argv, "/tmp", tmp, "tmpfs-mode=1777,exec");
    add_tmpfs(argv, SPEC_HOME, home, HOME_OPTIONS);
    add_home_folders(spec, home, argv);
    /* --read-only would leave these two writable and unbounded. */
    add_tmpfs(argv, "/var/tmp", "64m", "tmpfs-mode=1777");
    add_tmpfs(argv, "/run", "16m", "tmpfs-mode=0755");
}

/* Our sockets run commands on the host, so an empty folder covers them wherever they would show. */
static void hide_own_folders(const struct mount *mount, const struct paths *paths,
                             struct strv *argv)
{
    /* The last two matter where the user has confirmed a mount of the state folder itself. */
    AUTO_FREE char *sessions = xasprintf("%s/sessions", paths->state);
    const char *folders[] = {paths->state, paths->config, paths->run, sessions};
    size_t prefix = strcmp(mount->source, "/") == 0 ? 0 : strlen(mount->source);
    bool state_hidden = false;
    for (size_t i = 0; i < COUNT(folders); i++) {
        if (!path_within(folders[i], mount->source) || !folders[i][prefix] ||
            (state_hidden && path_within(folders[i], paths->state)))
            continue;
        state_hidden |= i == 0;
        AUTO_FREE char *target = xasprintf("%s%s", mount->target, folders[i] + prefix);
        add_tmpfs(argv, target, "4k", "ro=true,notmpcopyup");
    }
}

static bool is_shielded(const struct spec *spec, const char *target)
{
    json_object *mounts = js_get(spec->shield, "mounts");
    js_each(mount, mounts)
        if (strcmp(js_str(mount, "target", ""), target) == 0)
            return true;
    return false;
}

static void add_shield(const struct spec *spec, const struct facts *facts,
                       const struct paths *paths, struct strv *argv)
{
    json_object *mounts = js_get(spec->shield, "mounts");
    js_each(mount, mounts) {
        AUTO_FREE char *source = xstrdup(js_str(mount, "source", ""));
        AUTO_FREE char *target = xstrdup(js_str(mount, "target", ""));
        argv_bind(&(struct mount){source, target, true}, facts, argv);
    }
    if (spec->protected_branches.len > 0) {
        AUTO_FREE char *hooks = push_hooks(paths);
        argv_bind(&(struct mount){hooks, PUSH_HOOKS_TARGET, true}, facts, argv);
    }
}

void argv_confine(const struct spec *spec, const struct facts *facts, const struct paths *paths,
                  struct strv *argv)
{
    struct facts labels = *facts;
    argv_hardening(spec, facts, argv);
    strv_add_all(argv, "--image-volume=ignore", "--no-healthcheck", "--stop-signal=SIGTERM");
    add_network(spec, facts, argv);
    add_scratch(spec, argv);
    /* Relabelling a home folder or ~/.ssh would lock its owner out of sshd. */
    if (facts->selinux && spec->keeps_labels) {
        strv_add(argv, "--security-opt=label=disable");
        labels.selinux = false;
    }
    AUTO_FREE char *init = argv_init_copy(paths);
    argv_bind(&(struct mount){init, INIT_TARGET, true}, &labels, argv);
    for (size_t i = 0; i < spec->mount_count; i++) {
        if (!is_shielded(spec, spec->mounts[i].target))
            argv_bind(&spec->mounts[i], &labels, argv);
        hide_own_folders(&spec->mounts[i], paths, argv);
    }
    add_shield(spec, &labels, paths, argv);
    strv_add_all(argv, "--workdir", spec_working_folder(spec));
}

void argv_run(const struct spec *spec, const struct facts *facts, const struct paths *paths,
              uint32_t id, struct strv *argv)
{
    facts_podman(facts, argv);
    strv_add_all(argv, "run", "--detach", "--pull=never", "--preserve-fds=1", "--name");
    strv_take(argv, argv_container_name(spec->name, id));
    strv_add(argv, "--label");
    strv_addf(argv, LABEL_HOME "=%s", paths->id);
    strv_add(argv, "--label");
    strv_addf(argv, LABEL_SESSION "=%08" PRIx32, id);
    strv_add(argv, "--label");
    strv_addf(argv, "abx-tui.name=%s", spec->name);
    strv_add(argv, "--label");
    strv_addf(argv, "abx-tui.agent=%s", spec->agent);
    argv_confine(spec, facts, paths, argv);
    if (spec_proxied(spec)) {
        AUTO_FREE char *staged = argv_staged(paths, id);
        argv_bind(&(struct mount){staged, SPEC_STAGED, true}, facts, argv);
    }
    strv_add_all(argv, "--entrypoint", INIT_TARGET, spec->image);
}
