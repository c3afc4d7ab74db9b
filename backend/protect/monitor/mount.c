#include "backend/protect/monitor/mount.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/nofollow.h"
#include "backend/base/sock.h"
#include "backend/protect/monitor/filter_process.h"
#include "backend/protect/settings.h"
#include "backend/proto/protect.h"

#define PINS PROTECT_INSIDE "/pins"
#define PLAIN (MS_NOSUID | MS_NODEV)

enum {
    CHILD_MS = 30000
};

static bool enter_users(const struct monitor *monitor)
{
    /* EINVAL: as root, the sandbox has no user namespace of its own. */
    return setns(monitor->user_namespace, CLONE_NEWUSER) == 0 || errno == EINVAL;
}

/* It then works in the host's /proc/self/fd, so that a mount can go to what a descriptor has. */
static bool enter_mounts(const struct monitor *monitor, int descriptors)
{
    struct stat theirs, ours;
    errno = EPERM;
    return fstat(monitor->mount_namespace, &theirs) == 0 && stat("/proc/self/ns/mnt", &ours) == 0 &&
           theirs.st_ino != ours.st_ino && setns(monitor->mount_namespace, CLONE_NEWNS) == 0 &&
           fchdir(descriptors) == 0;
}

/* Gives the parent's end of a socket to the child, which gets its own end and 0 in `*pid`. */
static int start_child(pid_t *pid, int *descriptors)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return *pid = -1;
    *pid = fork();
    *descriptors = *pid == 0 ? open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    close(ends[*pid != 0]);
    return ends[*pid == 0];
}

/* The child may be waiting for the filter, so a dead one is replaced meanwhile. */
static bool hear_child(struct monitor *monitor, int socket, int *error, int *fd)
{
    int fds[SOCK_FDS_MAX] = {-1};
    size_t count = 0;
    for (;;) {
        struct pollfd waits[] = {{.fd = socket, .events = POLLIN},
                                 {.fd = filter_process_fd(monitor->filter)}};
        int ready = poll(waits, COUNT(waits), CHILD_MS);
        if (ready == 0 || waits[0].revents)
            break;
        if (waits[1].revents)
            filter_process_replace(monitor->filter);
    }
    bool heard = sock_receive(socket, error, sizeof *error, fds, &count) == sizeof *error;
    *error = heard ? *error : ETIMEDOUT;
    if (fd)
        *fd = fds[0];
    return heard;
}

static void end_child(pid_t pid)
{
    if (pid > 0 && kill(pid, SIGKILL) == 0)
        waitpid(pid, NULL, 0);
}

static bool mount_on(int fd, const char *source, const char *type, unsigned long flags,
                     const char *options)
{
    AUTO_FREE char *target = xasprintf("%d", fd);
    return fd >= 0 && mount(source, target, type, flags, options) == 0;
}

static bool make_own_folder(void)
{
    nofollow_mkdir(PROTECT_INSIDE, 0755);
    AUTO_CLOSE int folder = nofollow_open(PROTECT_INSIDE, O_PATH | O_DIRECTORY, 0);
    struct buf settings = {(char *)settings_of_sandbox, strlen(settings_of_sandbox), 0};
    /* The pins show folders without their views, so the sandbox's user must not get there. */
    return mount_on(folder, "tmpfs", "tmpfs", PLAIN, "mode=755,size=64k") &&
           mkdir(PROTECT_FILTER, 0555) == 0 && mkdir(PINS, 0) == 0 &&
           nofollow_replace(PROTECT_GIT_SETTINGS, &settings, 0444) &&
           mount("tmpfs", PINS, "tmpfs", PLAIN, "mode=0,uid=1,size=64k") == 0 &&
           mount(NULL, PROTECT_INSIDE, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | PLAIN, NULL) == 0;
}

static void send_result(int socket, int error, int fd)
{
    if (fd >= 0)
        sock_send(socket, &error, sizeof error, &fd, 1);
    else
        send(socket, &error, sizeof error, MSG_NOSIGNAL);
}

/* /dev/fuse has to be opened in the user namespace that mounts it, and is not in the sandbox. */
static void prepare_inside(const struct monitor *monitor, int socket, int descriptors)
{
    int fuse = enter_users(monitor) ? open("/dev/fuse", O_RDWR | O_CLOEXEC) : -1, no_fuse = errno;
    bool entered = enter_mounts(monitor, descriptors) && make_own_folder();
    send_result(socket, entered ? 0 : errno, -1);
    AUTO_FREE char *options = xasprintf("fd=%d,rootmode=40000,user_id=%u,group_id=%u,allow_other",
                                        fuse, monitor->uid, monitor->gid);
    if (entered && fuse >= 0)
        no_fuse = mount("abx-gitfs", PROTECT_FILTER, "fuse", PLAIN, options) < 0 ? errno : 0;
    send_result(socket, no_fuse, entered && !no_fuse ? fuse : -1);
}

bool mount_prepare(struct monitor *monitor, struct err *no_fuse, struct err *err)
{
    pid_t pid;
    int descriptors, error = 0, fuse_error = 0;
    AUTO_CLOSE int socket = start_child(&pid, &descriptors);
    if (pid == 0) {
        prepare_inside(monitor, socket, descriptors);
        _exit(0);
    }
    if (pid < 0)
        return fail_errno(err, "cannot start a process");
    if (hear_child(monitor, socket, &error, NULL) && !error)
        hear_child(monitor, socket, &fuse_error, &monitor->fuse);
    end_child(pid);
    errno = fuse_error;
    fail_errno(no_fuse, "/dev/fuse");
    errno = error;
    return !error || fail_errno(err, "cannot mount in the sandbox");
}

static bool bind_read_only(const struct mount_job *job, int fd)
{
    AUTO_FREE char *self = xasprintf("%d", fd);
    struct statvfs fs;
    if (fstatvfs(fd, &fs) < 0 ||
        (!(fs.f_flag & ST_RDONLY) && !mount_on(fd, self, NULL, MS_BIND, NULL)))
        return false;
    /* The flags that it has are locked, and a remount that leaves one out is refused. */
    unsigned long kept = fs.f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC);
    AUTO_CLOSE int top = nofollow_open(job->target, O_PATH, 0);
    return fs.f_flag & ST_RDONLY ||
           mount_on(top, NULL, NULL, MS_BIND | MS_REMOUNT | MS_RDONLY | kept, NULL);
}

/*
 * A folder cannot be renamed while it is a mount point anywhere in the namespace. Making it one in
 * a place of ours leaves the project in one piece, so files can still be renamed into it.
 */
static bool pin(const char *place, int fd)
{
    AUTO_FREE char *folder = xasprintf("%d", fd);
    if (mkdir(place, 0) < 0)
        return errno == EEXIST;
    if ((mount(folder, place, NULL, MS_BIND, NULL) == 0 ||
         mount(folder, place, NULL, MS_BIND | MS_REC, NULL) == 0) &&
        mount(PROTECT_FILTER, place, NULL, MS_BIND, NULL) == 0)
        return true;
    int cause = errno;
    umount2(place, MNT_DETACH);
    rmdir(place);
    errno = cause;
    return false;
}

static bool do_job(const struct monitor *monitor, const struct mount_job *job)
{
    AUTO_FREE char *place = xasprintf(PINS "/%" PRIx64, job->identity);
    AUTO_FREE char *view = xasprintf(PROTECT_FILTER "/%" PRIx64, job->view);
    if (job->kind == MOUNT_UNPIN) {
        while (umount2(place, MNT_DETACH) == 0)
            continue;
        return rmdir(place) == 0;
    }
    AUTO_CLOSE int fd = nofollow_open(job->target, O_PATH, 0);
    struct statx there, filter;
    if (fd < 0)
        return false;
    /* A monitor may have died before it could note that it had mounted this. */
    if (monitor->fuse >= 0 && statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &there) == 0 &&
        statx(AT_FDCWD, PROTECT_FILTER, AT_STATX_DONT_SYNC, 0, &filter) == 0 &&
        there.stx_dev_major == filter.stx_dev_major && there.stx_dev_minor == filter.stx_dev_minor)
        return true;
    errno = ESTALE;
    if (nofollow_identity_of(fd) != job->identity)
        return false;
    return job->kind == MOUNT_PIN ? pin(place, fd)
           : monitor->fuse >= 0   ? mount_on(fd, view, NULL, MS_BIND, NULL)
                                  : bind_read_only(job, fd);
}

void mount_run(struct monitor *monitor, struct mount_job *jobs, size_t count)
{
    pid_t pid = -1;
    int descriptors;
    AUTO_CLOSE int socket = count > 0 ? start_child(&pid, &descriptors) : -1;
    if (pid == 0) {
        int refusal = enter_users(monitor) && enter_mounts(monitor, descriptors) ? 0 : errno;
        for (size_t i = 0; i < count; i++)
            send_result(socket, refusal ? refusal : do_job(monitor, &jobs[i]) ? 0 : errno, -1);
        _exit(0);
    }
    bool alive = pid > 0;
    for (size_t i = 0; i < count; i++) {
        jobs[i].error = ECHILD;
        alive = alive && hear_child(monitor, socket, &jobs[i].error, NULL);
    }
    end_child(pid);
}
