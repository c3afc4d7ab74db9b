#include "backend/status/usage.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"

enum {
    FILE_MAX = 65536,
    PROCESSES_MAX = 512
};

static bool slurp(struct buf *text, const char *folder, const char *name)
{
    struct err ignored;
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    text->len = 0;
    buf_u8(text, '\n');
    return file_read(path, FILE_MAX, text, &ignored) && buf_str(text);
}

/* The number after `key`, or with "" the file's first; 0 when there is none. */
static uint64_t number(const char *folder, const char *name, const char *key)
{
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *line = xasprintf("\n%s", key);
    const char *found = folder && slurp(&text, folder, name) ? strstr(text.data, line) : NULL;
    return found ? strtoull(found + strlen(line), NULL, 10) : 0;
}

/* The folder of a container's cgroup, for a v1 controller or with "" for v2. The caller frees it.
 */
static char *cgroup_folder(const char *membership, const char *controller)
{
    AUTO_FREE char *copy = xstrdup(membership);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *names = strsep(&line, ":");
        if (!line || !strstr(line, "libpod-") || strstr(line, "libpod-conmon-"))
            continue;
        if (*controller ? strstr(names, controller) != NULL : !*names)
            return xasprintf("/sys/fs/cgroup/%s%s", names, line);
    }
    return NULL;
}

static uint64_t less(uint64_t total, uint64_t part)
{
    return total > part ? total - part : 0;
}

static bool read_cgroup(const char *process, struct usage *usage)
{
    AUTO_BUF struct buf text = {0};
    if (!slurp(&text, process, "cgroup"))
        return false;
    AUTO_FREE char *memory = cgroup_folder(text.data, "memory");
    AUTO_FREE char *unified = memory ? NULL : cgroup_folder(text.data, "");
    AUTO_FREE char *cpu = cgroup_folder(text.data, "cpuacct");
    AUTO_FREE char *pids = cgroup_folder(text.data, memory ? "pids" : "");
    /* Less the cache that would be given up first, as podman reports it. */
    if (memory) {
        usage->memory = less(number(memory, "memory.usage_in_bytes", ""),
                             number(memory, "memory.stat", "total_inactive_file "));
        usage->oom_kills = number(memory, "memory.oom_control", "oom_kill ");
        usage->cpu_ms = number(cpu, "cpuacct.usage", "") / 1000000;
    } else {
        usage->memory = less(number(unified, "memory.current", ""),
                             number(unified, "memory.stat", "inactive_file "));
        usage->oom_kills = number(unified, "memory.events", "oom_kill ");
        usage->cpu_ms = number(unified, "cpu.stat", "usage_usec ") / 1000;
    }
    usage->pids = number(pids, "pids.current", "");
    usage->pids_refused = number(pids, "pids.events", "max ");
    return usage->memory > 0;
}

static void add_process(pid_t pid, struct usage *usage, int *budget)
{
    /* Counted from the field after the name, as proc(5) has them less three. */
    enum {
        FIRST_TIME = 11,
        LAST_TIME = 14,
        THREADS = 17,
        RESIDENT = 21
    };
    AUTO_FREE char *folder = xasprintf("/proc/%d", pid);
    AUTO_FREE char *children = xasprintf("task/%d/children", pid);
    AUTO_BUF struct buf text = {0};
    char *rest = --*budget >= 0 && slurp(&text, folder, "stat") ? strrchr(text.data, ')') : NULL;
    for (int field = -1; rest && field <= RESIDENT; field++) {
        uint64_t value = strtoull(strsep(&rest, " "), NULL, 10);
        if (field >= FIRST_TIME && field <= LAST_TIME)
            usage->cpu_ms += value * 1000 / sysconf(_SC_CLK_TCK);
        usage->pids += field == THREADS ? value : 0;
        usage->memory += field == RESIDENT ? value * sysconf(_SC_PAGESIZE) : 0;
    }
    if (!rest || !slurp(&text, folder, children))
        return;
    rest = text.data;
    for (long child; (child = strtol(rest, &rest, 10)) > 0;)
        add_process((pid_t)child, usage, budget);
}

bool usage_read(pid_t leader, bool own_cgroup, struct usage *usage)
{
    AUTO_FREE char *process = xasprintf("/proc/%d", leader);
    *usage = (struct usage){0};
    if (leader <= 0 || (own_cgroup && read_cgroup(process, usage)))
        return leader > 0;
    *usage = (struct usage){0};
    add_process(leader, usage, &(int){PROCESSES_MAX});
    return usage->pids > 0;
}

bool usage_limit_pids(pid_t leader, int64_t count, struct err *err)
{
    AUTO_FREE char *process = xasprintf("/proc/%d", leader);
    AUTO_BUF struct buf text = {0};
    bool known = slurp(&text, process, "cgroup"), written = false;
    AUTO_FREE char *own = known ? cgroup_folder(text.data, "pids") : NULL;
    AUTO_FREE char *folder = own || !known ? xstrdup(own) : cgroup_folder(text.data, "");
    /* crun puts the processes one level below the container's scope, and limits both. */
    for (; folder && strstr(folder, "libpod-"); *strrchr(folder, '/') = '\0') {
        AUTO_FREE char *path = xasprintf("%s/pids.max", folder);
        AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
        if (file_exists(path) && (fd < 0 || dprintf(fd, "%lld", (long long)count) < 0))
            return fail_errno(err, "cannot write %s", path);
        written |= fd >= 0;
    }
    return written || fail(err, "the sandbox's cgroup was not found");
}
