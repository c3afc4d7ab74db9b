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

static bool is_descendant(pid_t pid)
{
    for (int i = 0; i < GENERATIONS_MAX && pid > 1; i++) {
        pid = (pid_t)status_field(pid, "\nPPid:", 10);
        if (pid == getpid())
            return true;
    }
    return false;
}

void family_signal(int signal_number)
{
    if (getpid() == 1) {
        kill(-1, signal_number);
        return;
    }
    /* On the host we are a subreaper, so even daemons stay below us. */
    AUTO_STRV struct strv names = {0};
    file_list("/proc", &names);
    for (size_t i = 0; i < names.len; i++) {
        pid_t pid = (pid_t)strtol(names.items[i], NULL, 10);
        if (is_descendant(pid))
            kill(pid, signal_number);
    }
}

pid_t family_process(pid_t thread)
{
    return (pid_t)status_field(thread, "\nTgid:", 10);
}

bool family_ignores(pid_t pid, int signal_number)
{
    return status_field(pid, "\nSigIgn:", 16) >> (signal_number - 1) & 1;
}
