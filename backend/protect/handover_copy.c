#include "backend/protect/handover_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <uv.h>

#include "backend/base/file.h"

enum {
    LOCK_TRIES = 100,
    LOCK_PAUSE_MS = 50
};

static bool take_lock(const char *fresh, const char *lock)
{
    for (int tries = 1; !nofollow_rename(fresh, lock, false); tries++) {
        if (errno != EEXIST || tries == LOCK_TRIES)
            return false;
        uv_sleep(LOCK_PAUSE_MS);
    }
    return true;
}

/* The content is complete before it becomes the lock, so a crash hardly ever leaves one. */
bool handover_replace(const char *path, uint64_t stamp, struct buf *bytes,
                      const struct timespec *time)
{
    AUTO_FREE char *fresh = nofollow_temporary(path), *lock = xasprintf("%s.lock", path);
    struct stat info;
    mode_t mode = nofollow_stat(path, &info) && S_ISREG(info.st_mode) ? info.st_mode : 0644;
    if (!nofollow_make_parents(path, 0777) || !nofollow_replace(fresh, bytes, mode))
        return false;
    AUTO_CLOSE int fd = nofollow_open(fresh, O_RDONLY, 0);
    if (time)
        futimens(fd, (struct timespec[]){*time, *time});
    bool locked = fsync(fd) == 0 && take_lock(fresh, lock);
    if (locked && nofollow_stamp(path) == stamp && nofollow_rename(lock, path, true))
        return true;
    nofollow_unlink(locked ? lock : fresh, 0);
    return false;
}

void handover_list_changes(json_object *before, json_object *after, struct strv *names)
{
    json_object_object_foreach(before, old_name, old_value)
        if (old_value && !js_get(after, old_name))
            strv_add(names, old_name);
    json_object_object_foreach(after, name, value)
        if (!json_object_equal(value, js_get(before, name)))
            strv_add(names, name);
}
