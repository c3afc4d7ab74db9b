#include "backend/policy/sentry.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/hash.h"

enum {
    NAMES_SHOWN = 3
};

/* 0 if it is absent. The time of birth tells a new file from an old one of the same number. */
static int64_t identify(const char *path, struct statx *info)
{
    if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_TYPE | STATX_INO | STATX_BTIME, info) < 0)
        return 0;
    uint64_t hash = hash_add(HASH_START, &info->stx_ino, sizeof info->stx_ino);
    return (int64_t)(hash_add(hash, &info->stx_btime, sizeof info->stx_btime) | 1);
}

static bool is_same_file(const char *path, const struct statx *wanted)
{
    struct statx info;
    return identify(path, &info) && info.stx_ino == wanted->stx_ino &&
           info.stx_dev_major == wanted->stx_dev_major &&
           info.stx_dev_minor == wanted->stx_dev_minor;
}

/* In a child of a process with threads, so system calls only. */
static bool mount_inside(int users, int mounts, const char *target, const struct statx *wanted)
{
    struct statvfs fs;
    /* EINVAL: as root, the sandbox has no user namespace of its own. */
    if ((setns(users, CLONE_NEWUSER) < 0 && errno != EINVAL) || setns(mounts, CLONE_NEWNS) < 0 ||
        !is_same_file(target, wanted) || statvfs(target, &fs) < 0)
        return false;
    /* The flags that it has are locked, and a remount that leaves one out is refused. */
    unsigned long kept = fs.f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC);
    return mount(target, target, NULL, MS_BIND, NULL) == 0 &&
           mount(NULL, target, NULL, MS_BIND | MS_REMOUNT | MS_RDONLY | kept, NULL) == 0 &&
           is_same_file(target, wanted);
}

static bool freeze(pid_t pid, const char *target, const struct statx *wanted)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/ns", pid);
    AUTO_CLOSE int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int users = openat(folder, "user", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int mounts = openat(folder, "mnt", O_RDONLY | O_CLOEXEC);
    struct stat theirs, ours;
    int status;
    /* If the sandbox has ended, its number may now be a process of the host. */
    if (users < 0 || fstat(mounts, &theirs) < 0 || stat("/proc/self/ns/mnt", &ours) < 0 ||
        theirs.st_ino == ours.st_ino)
        return false;
    pid_t child = fork();
    if (child == 0)
        _exit(mount_inside(users, mounts, target, wanted) ? 0 : 1);
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool freeze_all(json_object *entry, pid_t pid, const struct statx *info)
{
    json_object *targets = js_get(entry, "targets");
    bool ok = pid > 0 && !S_ISLNK(info->stx_mode);
    js_each(target, targets)
        ok = ok && freeze(pid, json_object_get_string(target), info);
    return ok;
}

static void name_contents(const char *path, struct buf *out)
{
    AUTO_STRV struct strv names = {0};
    file_list(path, &names);
    for (size_t i = 0; i < zmin(names.len, NAMES_SHOWN); i++)
        buf_printf(out, "%s%.60s", i ? ", " : " (with ", names.items[i]);
    if (names.len > 0)
        buf_puts(out, names.len > NAMES_SHOWN ? ", ...)" : ")");
}

static void raise_change(json_object *entry, pid_t pid, const struct statx *info, bool existed,
                         struct strv *alarms)
{
    const char *path = js_str(entry, "path", "");
    /* A new repository is of no use if it is read-only. */
    bool is_git = strcmp(path_base(path), ".git") == 0 && S_ISDIR(info->stx_mode);
    bool frozen = !is_git && freeze_all(entry, pid, info);
    struct buf text = {0};
    buf_puts(&text, path);
    if (S_ISDIR(info->stx_mode) && !is_git)
        name_contents(path, &text);
    buf_printf(&text, " was %s while the sandbox could write it: read %s before the host runs %s%s",
               existed ? "replaced" : "created", is_git ? "its config and hooks" : "it",
               is_git ? "git there, and restart the session to protect it" : "it",
               frozen ? " (it is read-only inside now)" : "");
    strv_take(alarms, buf_take(&text));
}

void sentry_check(json_object *watched, pid_t pid, json_object *memory, struct strv *alarms)
{
    js_each(entry, watched) {
        const char *path = js_str(entry, "path", "");
        struct statx info = {0};
        int64_t now = identify(path, &info);
        int64_t before = js_int(memory, path, js_bool(entry, "existed") ? now : 0);
        js_set_int(memory, path, now);
        if (now && now != before)
            raise_change(entry, pid, &info, before != 0, alarms);
        else if (!now && before)
            strv_addf(alarms, "%s was removed, so the sandbox can now create it", path);
    }
}
