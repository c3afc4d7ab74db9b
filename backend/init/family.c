#include "backend/init/family.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"

enum {
    STATUS_MAX = 65536,
    GENERATIONS_MAX = 256
};

static unsigned long long status_field(pid_t pid, const char *field, int base)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/status", pid);
    AUTO_BUF struct buf text = {0};
    struct err ignored;
    if (!file_read(path, STATUS_MAX, &text, &ignored))
        return 0;
    const char *found = strstr(buf_str(&text), field);
    return found ? strtoull(found + strlen(field), NULL, base) : 0;
}

struct kin {
    pid_t pid, parent;
};

static int by_pid(const void *one, const void *other)
{
    return ((const struct kin *)one)->pid - ((const struct kin *)other)->pid;
}

static bool is_descendant(const struct kin *kin, const struct kin *all, size_t count, pid_t self)
{
    for (int i = 0; i < GENERATIONS_MAX && kin; i++) {
        if (kin->parent == self)
            return true;
        kin = bsearch(&(struct kin){.pid = kin->parent}, all, count, sizeof *all, by_pid);
    }
    return false;
}

static void signal_each(pid_t pid, const int *numbers)
{
    while (*numbers)
        kill(pid, *numbers++);
}

void family_signal(const int *numbers)
{
    pid_t self = getpid();
    if (self == 1) {
        signal_each(-1, numbers);
        return;
    }
    /* On the host we are a subreaper, so even daemons stay below us. */
    AUTO_STRV struct strv names = {0};
    file_list("/proc", &names);
    AUTO_FREE struct kin *all = xcalloc(names.len + 1, sizeof *all);
    size_t count = 0;
    for (size_t i = 0; i < names.len; i++) {
        pid_t pid = (pid_t)strtol(names.items[i], NULL, 10);
        if (pid > 0)
            all[count++] = (struct kin){pid, (pid_t)status_field(pid, "\nPPid:", 10)};
    }
    qsort(all, count, sizeof *all, by_pid);
    for (size_t i = 0; i < count; i++)
        if (is_descendant(&all[i], all, count, self))
            signal_each(all[i].pid, numbers);
}

pid_t family_process(pid_t thread)
{
    return (pid_t)status_field(thread, "\nTgid:", 10);
}

bool family_ignores(pid_t pid, int signal_number)
{
    return status_field(pid, "\nSigIgn:", 16) >> (signal_number - 1) & 1;
}
