#include "backend/protect/monitor/requests.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/nofollow.h"
#include "backend/base/text.h"
#include "backend/protect/checkout.h"
#include "backend/protect/settings.h"
#include "backend/proto/init.h"

enum {
    STATUS_MAX = 16384,
    TELL_MS = 500
};

/* Its number in the sandbox is the last of those that it has. */
static void tell(struct monitor *monitor, uint32_t pid, const char *text)
{
    AUTO_FREE char *path = xasprintf("/proc/%u/status", pid), *clean = text_cleaned(text);
    AUTO_BUF struct buf status = {0}, payload = {0};
    struct err gone;
    char *line =
        file_read(path, STATUS_MAX, &status, &gone) ? strstr(buf_str(&status), "\nNSpid:") : NULL;
    if (!line || !monitor->init || conn_backlog(monitor->init) > 0)
        return;
    *strchrnul(++line, '\n') = '\0';
    buf_u32(&payload, strtoul(strrchr(line, '\t') ? strrchr(line, '\t') : line, NULL, 10));
    buf_puts(&payload, clean);
    conn_send(monitor->init, INIT_TELL, payload.data, payload.len);
    /* The caller may exit as soon as it has its error, so INIT_TOLD comes first. */
    poll(&(struct pollfd){.fd = MONITOR_INIT_FD, .events = POLLIN}, 1, TELL_MS);
}

/* The filter is confined because it might be taken over, so its paths are checked too. */
static bool is_in_git(const struct monitor *monitor, const char *path)
{
    AUTO_FREE char *clean = path_clean(path);
    const struct guard *view = scan_view_above(&monitor->held.scan, path);
    view = view ? view : scan_guard(&monitor->held.scan, path);
    return strcmp(clean, path) == 0 && view && view->kind == VIEW_GIT &&
           guards_is_writable(monitor, path);
}

static int take_index(struct monitor *monitor, const struct message *message)
{
    struct err err;
    if (!submodules_admit(monitor, message->other, message->path, &err)) {
        tell(monitor, message->pid, err.text);
        monitor_alarm(monitor, "%s", err.text);
        control_publish(monitor->control);
        return EPERM;
    }
    guards_note_index(message->other, message->path);
    monitor->holds_deletion = checkout_settle(&monitor->held, message->other, message->path);
    return 0;
}

static bool allows_work_tree(void *context, const char *git, const char *value)
{
    AUTO_FREE char *joined = path_join(git, value), *folder = path_clean(joined);
    while (text_starts(value, "../"))
        value += strlen("../");
    return *value != '/' && !strstr(value, "..") && submodules_adopt(context, folder, git);
}

void requests_sync_settings(struct monitor *monitor, const char *path)
{
    settings_sync(&(struct settings){monitor->held.layer, path, allows_work_tree, monitor});
}

static void adopt_worktree(struct monitor *monitor, const char *git)
{
    AUTO_FREE char *file = path_join(git, "gitdir");
    AUTO_BUF struct buf text = {0};
    if (!nofollow_read(file, PATH_MAX, &text) || *buf_str(&text) != '/')
        return;
    AUTO_FREE char *marker = path_clean(text_trim(text.data)), *folder = path_parent(marker);
    submodules_adopt(monitor, folder, git);
}

static int answer_about_git(struct monitor *monitor, const struct message *message)
{
    struct err err;
    switch (message->type) {
    case MESSAGE_INDEX:
        return is_in_git(monitor, message->other) ? take_index(monitor, message) : EPERM;
    case MESSAGE_PACK_INDEX:
        if (!is_in_git(monitor, message->other))
            return EPERM;
        if (pack_check_index(monitor, message->path, message->other, &err))
            return 0;
        tell(monitor, message->pid, err.text);
        return EPERM;
    case MESSAGE_SETTINGS:
        requests_sync_settings(monitor, message->path);
        watcher_settle_soon(monitor->watcher);
        return 0;
    case MESSAGE_WORKTREE:
        adopt_worktree(monitor, message->path);
        return 0;
    default:
        return EINVAL;
    }
}

int requests_answer(struct monitor *monitor, const struct message *message)
{
    switch (message->type) {
    case MESSAGE_FILE_CALL:
        return file_calls_carry_out(monitor, message);
    case MESSAGE_HEAD_MOVED:
        monitor->holds_deletion = checkout_settle(&monitor->held, NULL, NULL);
        watcher_settle_soon(monitor->watcher);
        return 0;
    case MESSAGE_REFUSED:
        tell(monitor, message->pid, message->other);
        return 0;
    default:
        return is_in_git(monitor, message->path) ? answer_about_git(monitor, message) : EPERM;
    }
}
