#include "bpf/cgroup.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "backend/base/file.h"

#define ROOT "/sys/fs/cgroup"
#define PREFIX "/libpod-"
#define FIRST_CGROUP_NAMESPACE 0xEFFFFFFBU

enum {
    ID_DIGITS = 64,
    PROC_FILE_MAX = 16384
};

/* From anywhere else, a path's depth is not the level that the kernel counts. */
static bool check_view(struct err *err)
{
    struct statfs system;
    struct stat root, space;
    if (statfs(ROOT, &system) < 0 || system.f_type != CGROUP2_SUPER_MAGIC)
        return fail(err, "it needs cgroup v2 alone, mounted on " ROOT);
    return (stat(ROOT, &root) == 0 && root.st_ino == 1 &&
            stat("/proc/self/ns/cgroup", &space) == 0 && space.st_ino == FIRST_CGROUP_NAMESPACE) ||
           fail(err, "it cannot run inside a container");
}

/* What follows `key` on its line of a process's file, or "". The caller frees it. */
static char *field(pid_t pid, const char *file, const char *key)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, file), *start = xasprintf("\n%s", key);
    AUTO_BUF struct buf text = {0};
    struct err ignored;
    buf_u8(&text, '\n');
    const char *found =
        file_read(path, PROC_FILE_MAX, &text, &ignored) ? strstr(buf_str(&text), start) : NULL;
    found = found ? found + strlen(start) : "";
    return xstrndup(found, strcspn(found, "\n"));
}

/* Cuts the path after its last part that is libpod-ID or libpod-ID.scope. */
static bool cut_to_container(char *path)
{
    char *end = NULL;
    for (char *at = path; (at = strstr(at, PREFIX));) {
        at += strlen(PREFIX);
        if (strspn(at, "0123456789abcdef") != ID_DIGITS)
            continue;
        at += ID_DIGITS;
        at += strncmp(at, ".scope", strlen(".scope")) == 0 ? strlen(".scope") : 0;
        end = *at == '/' || !*at ? at : end;
    }
    if (end)
        *end = '\0';
    return end != NULL;
}

static bool leads_a_pid_namespace(pid_t pid)
{
    AUTO_FREE char *pids = field(pid, "status", "NSpid:\t");
    const char *last = strrchr(pids, '\t');
    return last && strcmp(last, "\t1") == 0;
}

bool cgroup_of_peer(int line, uid_t caller, struct cgroup *cgroup, struct err *err)
{
    struct ucred peer;
    if (!check_view(err))
        return false;
    if (getsockopt(line, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0)
        return fail_errno(err, "cannot tell which process is meant");
    AUTO_FREE char *path = field(peer.pid, "cgroup", "0::"),
                   *own = field(getpid(), "cgroup", "0::");
    if (!cut_to_container(path) || path_within(own, path) || !leads_a_pid_namespace(peer.pid))
        return fail(err, "the process is not the first of a container with a cgroup of its own");

    AUTO_FREE char *full = xasprintf(ROOT "%s", path);
    AUTO_CLOSE int folder = open(full, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct stat info;
    if (folder < 0 || fstat(folder, &info) < 0)
        return fail_errno(err, "cannot open the container's cgroup");
    if (info.st_uid != caller || peer.uid != caller)
        return fail(err, "the container belongs to another user");
    *cgroup = (struct cgroup){.id = info.st_ino,
                              .events = openat(folder, "cgroup.events", O_RDONLY | O_CLOEXEC)};
    for (const char *at = path; *at; at++)
        cgroup->level += *at == '/';
    return cgroup_is_populated(cgroup) || fail(err, "the container has ended");
}

bool cgroup_is_populated(const struct cgroup *cgroup)
{
    char text[256] = {0};
    return pread(cgroup->events, text, sizeof text - 1, 0) > 0 && strstr(text, "populated 1");
}
