/* The part of the health check that runs inside a sandbox. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/sandbox/argv.h"
#include "backend/sandbox/busybox.h"
#include "backend/sandbox/health.h"
#include "backend/sandbox/image.h"
#include "backend/sandbox/probe.h"

#define WRITTEN "written"

enum {
    TIMEOUT_S = 120
};

/* Each test is a shell command that succeeds when the claim holds. $1 is our state folder. */
static const struct {
    const char *check, *claim, *test;
} trials[] = {
    {"read-only root", "the image cannot be written",
     "! touch /etc/probe && grep -q '^[^ ]* / [^ ]* ro[, ]' /proc/mounts"},
    {"capabilities", "all are dropped",
     "test $(grep -cE '^Cap(Eff|Prm|Bnd):[[:space:]]0+$' /proc/self/status) = 3"},
    {"no-new-privileges", "set", "grep -q '^NoNewPrivs:[[:space:]]1$' /proc/self/status"},
    {"seccomp", "system calls are filtered", "grep -q '^Seccomp:[[:space:]]2$' /proc/self/status"},
    {"processes", "the host's cannot be seen", "test $$ = 1"},
    {"host files", "only the project is there", "test ! -e \"$1\"/host.json"},
    {"network off", "there is only loopback",
     "grep -q lo: /proc/net/dev && test $(wc -l </proc/net/route) -le 1"},
    {"scratch space", "/tmp and the home folder are writable, and in memory",
     "touch /tmp/a " SPEC_HOME "/a && test $(grep -cE ' (/tmp|" SPEC_HOME
     ") tmpfs ' /proc/mounts) = 2"},
};

static bool run_trials(const struct paths *paths, const struct facts *facts, const char *project,
                       struct buf *out, struct err *err)
{
    AUTO_SPEC struct spec spec;
    AUTO_STRV struct strv argv = {0};
    AUTO_BUF struct buf script = {0};
    spec_init(&spec);
    spec.network = NETWORK_OFF;
    if (!spec_add_mount(&spec, project, SPEC_WORKSPACE "/doctor", false, err) ||
        !probe_copy_init(paths, err) || !image_provide(paths, facts, BUSYBOX_IMAGE, err))
        return false;
    for (size_t i = 0; i < COUNT(trials); i++)
        buf_printf(&script, "if %s; then printf y; else printf n; fi\n", trials[i].test);
    buf_puts(&script, "touch " WRITTEN " || true");
    facts_podman(facts, &argv);
    strv_add_all(&argv, "run", "--pull=never");
    argv_confine(&spec, facts, paths, &argv);
    strv_add_all(&argv, BUSYBOX_IMAGE, "sh", "-c", buf_str(&script), "sh", paths->state);
    return child_run((struct child_options){.argv = &argv, .timeout_s = TIMEOUT_S}, out, err);
}

void health_prove(const struct paths *paths, const struct facts *facts, json_object *findings)
{
    static const char remedy[] = "look in containers.conf for a setting that loosens containers, "
                                 "and compare \"abx-tui shell --dry-run\"";
    AUTO_FREE char *project = xasprintf("%s/doctor-XXXXXX", paths->state);
    AUTO_BUF struct buf out = {0};
    struct err why;
    if (!(mkdtemp(project) ? run_trials(paths, facts, project, &out, &why)
                           : fail_errno(&why, "cannot make %s", project))) {
        health_add(findings, "sandbox", HEALTH_FAIL, "mend what the message names", "%s", why.text);
        file_remove_tree(project);
        return;
    }
    for (size_t i = 0; i < COUNT(trials); i++) {
        bool holds = i < out.len && out.data[i] == 'y';
        health_add(findings, trials[i].check, holds ? HEALTH_OK : HEALTH_FAIL, remedy,
                   "%s in a real sandbox: %s", holds ? "seen" : "NOT so", trials[i].claim);
    }
    AUTO_FREE char *written = xasprintf("%s/" WRITTEN, project);
    struct stat info;
    bool ours = lstat(written, &info) == 0 && info.st_uid == geteuid();
    health_add(findings, "ownership", ours ? HEALTH_OK : HEALTH_FAIL, remedy,
               "%s in a real sandbox: what is written in the project belongs to you",
               ours ? "seen" : "NOT so");
    file_remove_tree(project);
}
