#include "tests/bench/usage.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "tests/bench/load.h"

static void read_proc(const char *folder, const char *name, struct buf *text)
{
    AUTO_FREE char *path = xasprintf("/proc/%s/%s", folder, name);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    text->len = 0;
    if (fd >= 0)
        fd_read_all(fd, 1 << 20, text);
    buf_str(text);
}

/* The number after `label` in a file of /proc, or -1. */
static long read_field(const char *folder, const char *name, const char *label)
{
    AUTO_BUF struct buf text = {0};
    read_proc(folder, name, &text);
    const char *found = strstr(text.data, label);
    return found ? strtol(found + strlen(label), NULL, 10) : -1;
}

static bool is_descendant(const char *pid)
{
    long parent = read_field(pid, "status", "\nPPid:");
    while (parent > 1 && parent != getpid()) {
        AUTO_FREE char *name = xasprintf("%ld", parent);
        parent = read_field(name, "status", "\nPPid:");
    }
    return parent == getpid();
}

static void list_descendants(struct strv *pids)
{
    AUTO_STRV struct strv names = {0};
    file_list("/proc", &names);
    for (size_t i = 0; i < names.len; i++)
        if (names.items[i][0] <= '9' && is_descendant(names.items[i]))
            strv_add(pids, names.items[i]);
}

/* A zombie has no command line. */
static bool is_counted(const char *pid)
{
    AUTO_BUF struct buf words = {0};
    read_proc(pid, "cmdline", &words);
    size_t second = strlen(words.data) + 1;
    return words.len && (second >= words.len || strcmp(words.data + second, LOAD_FLAG) != 0);
}

static long count_switches(const char *pid)
{
    AUTO_FREE char *folder = xasprintf("/proc/%s/task", pid);
    AUTO_STRV struct strv threads = {0};
    long count = 0;
    file_list(folder, &threads);
    for (size_t i = 0; i < threads.len; i++) {
        AUTO_FREE char *status = xasprintf("task/%s/status", threads.items[i]);
        count += read_field(pid, status, "\nvoluntary_ctxt_switches:");
    }
    return count;
}

/* Checkpoints are in memory that nobody maps, so PSS leaves them out. */
static long count_journals(const char *pid)
{
    static const char name[] = "/memfd:abx-ring";
    AUTO_FREE char *folder = xasprintf("/proc/%s/fd", pid);
    AUTO_STRV struct strv fds = {0};
    AUTO_BUF struct buf program = {0};
    long kibibytes = 0;
    read_proc(pid, "comm", &program);
    if (strcmp(program.data, "abx-tui\n") == 0)
        file_list(folder, &fds);
    for (size_t i = 0; i < fds.len; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, fds.items[i]);
        char target[sizeof name] = "";
        struct stat info;
        if (readlink(path, target, sizeof name - 1) > 0 && strcmp(target, name) == 0 &&
            stat(path, &info) == 0)
            kibibytes += info.st_blocks / 2;
    }
    return kibibytes;
}

void usage_take(struct usage *usage)
{
    AUTO_STRV struct strv pids = {0};
    *usage = (struct usage){0};
    list_descendants(&pids);
    for (size_t i = 0; i < pids.len && usage->count < USAGE_PROCESSES_MAX; i++) {
        const char *pid = pids.items[i];
        if (!is_counted(pid))
            continue;
        long kibibytes = read_field(pid, "smaps_rollup", "\nPss:");
        if (kibibytes < 0) {
            kibibytes = read_field(pid, "status", "\nVmRSS:");
            usage->estimated = true;
        }
        usage->mebibytes += (double)(kibibytes + count_journals(pid)) / 1024;
        usage->processes[usage->count].pid = (pid_t)strtol(pid, NULL, 10);
        usage->processes[usage->count++].switches = count_switches(pid);
    }
}

void usage_wake_ups(const struct usage *before, long *total, long *most)
{
    struct usage now;
    usage_take(&now);
    *total = *most = 0;
    for (int i = 0; i < now.count; i++) {
        long count = now.processes[i].switches;
        for (int j = 0; j < before->count; j++)
            if (before->processes[j].pid == now.processes[i].pid)
                count -= before->processes[j].switches;
        /* A thread that has ended takes its count with it. */
        count = labs(count);
        *total += count;
        *most = count > *most ? count : *most;
    }
}

void usage_end_descendants(void)
{
    /* Orphans become our children, so there are no descendants once there are no children. */
    for (pid_t ended = 0; ended >= 0; usleep(1000)) {
        AUTO_STRV struct strv pids = {0};
        list_descendants(&pids);
        for (size_t i = 0; i < pids.len; i++)
            kill((pid_t)strtol(pids.items[i], NULL, 10), SIGKILL);
        do
            ended = waitpid(-1, NULL, WNOHANG);
        while (ended > 0);
    }
}
