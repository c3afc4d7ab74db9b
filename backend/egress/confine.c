#include "backend/egress/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/restrict.h"

#define READ (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define DATA_MAX (2ULL << 30)

void confine_early(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (!SANITIZED)
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    /* A newer libuv would open an io_uring, whose operations no filter sees. */
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (filter && seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW) == 0 &&
        seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(io_uring_setup), 0) == 0)
        seccomp_load(filter);
    seccomp_release(filter);
}

size_t confine_descriptors(size_t wanted)
{
    return restrict_limit(RLIMIT_NOFILE, wanted);
}

/* The resolver's files are replaced as networks change, so it is their folders that it needs. */
static void permit_resolver(int ruleset)
{
    static const char *const folders[] = {"/etc",       "/lib",       "/lib64",    "/usr/lib",
                                          "/usr/lib64", "/nix/store", "/gnu/store"};
    static const char *const files[] = {"/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"};
    for (size_t i = 0; i < COUNT(folders); i++)
        restrict_permit(ruleset, folders[i], LANDLOCK_ACCESS_FS_READ_FILE);
    for (size_t i = 0; i < COUNT(files); i++) {
        AUTO_FREE char *target = realpath(files[i], NULL);
        if (target)
            restrict_permit(ruleset, dirname(target), LANDLOCK_ACCESS_FS_READ_FILE);
    }
}

static bool restrict_files(const struct strv *readable, const char *writable)
{
    AUTO_CLOSE int ruleset = restrict_new_ruleset(1);
    if (ruleset < 0)
        return false;
    permit_resolver(ruleset);
    for (size_t i = 0; i < readable->len; i++)
        restrict_permit(ruleset, readable->items[i], READ);
    if (writable)
        restrict_permit(ruleset, writable,
                        READ | RESTRICT_TRUNCATE | LANDLOCK_ACCESS_FS_WRITE_FILE |
                            LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE);
    return syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}

/* No Unix socket can be made, so neither the server nor the user's desktop can be reached. */
static bool allow_sockets(scmp_filter_ctx filter)
{
    static const int families[] = {AF_INET, AF_INET6}, types[] = {SOCK_STREAM, SOCK_DGRAM};
    for (size_t i = 0; i < COUNT(families) * COUNT(types); i++)
        if (!ALLOW_IF(socket, IS(0, families[i / 2]), MASKED(1, 0xf, types[i % 2]),
                      SCMP_A2(SCMP_CMP_LE, IPPROTO_UDP, 0)))
            return false;
    return restrict_allow(filter,
                          "accept4 bind connect getpeername getsockname getsockopt listen recv "
                          "recvfrom recvmsg send sendmmsg sendmsg sendto setsockopt shutdown") &&
           ALLOW_IF(ioctl, IS(1, FIONBIO)) && ALLOW_IF(ioctl, IS(1, FIONREAD));
}

static bool allow_the_rest(scmp_filter_ctx filter, bool writes)
{
    static const int commands[] = {F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_ADD_SEALS};
    for (size_t i = 0; i < COUNT(commands); i++)
        if (!ALLOW_IF(fcntl, IS(1, commands[i])) || !ALLOW_IF(fcntl64, IS(1, commands[i])))
            return false;
    return restrict_allow(
               filter,
               "_llseek brk clock_gettime clock_gettime64 clock_nanosleep close dup epoll_ctl "
               "epoll_pwait epoll_pwait2 epoll_wait exit exit_group fstat fstat64 fstatat64 "
               "ftruncate ftruncate64 futex futex_time64 geteuid geteuid32 getpid getrandom "
               "gettid gettimeofday getuid getuid32 lseek lstat lstat64 madvise memfd_create "
               "mremap munmap newfstatat poll ppoll pread64 read readv restart_syscall rseq "
               "rt_sigaction rt_sigprocmask rt_sigreturn sched_getaffinity sched_yield "
               "set_robust_list sigreturn stat stat64 statx time timer_create timer_settime "
               "timer_settime64 uname write writev") &&
           (writes ? restrict_allow(filter, "open openat fsync fdatasync pwrite64 rename renameat "
                                            "renameat2 unlink unlinkat")
                   : ALLOW_IF(openat, MASKED(2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY)) &&
                         ALLOW_IF(open, MASKED(1, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY))) &&
           /* Code can be mapped from a file, as the resolver's modules are, but not written. */
           ALLOW_IF(mmap, MASKED(2, PROT_EXEC, 0)) && ALLOW_IF(mmap, MASKED(2, PROT_WRITE, 0)) &&
           ALLOW_IF(mmap2, MASKED(2, PROT_EXEC, 0)) && ALLOW_IF(mmap2, MASKED(2, PROT_WRITE, 0)) &&
           ALLOW_IF(mprotect, MASKED(2, PROT_EXEC, 0)) &&
           /* Threads, for the resolver; and abort(). */
           ALLOW_IF(clone, MASKED(0, CLONE_THREAD, CLONE_THREAD)) &&
           ALLOW_IF(prlimit64, SCMP_A0(SCMP_CMP_EQ, 0, 0), SCMP_A2(SCMP_CMP_EQ, 0, 0)) &&
           ALLOW_IF(tgkill, IS(0, getpid()));
}

/* ENOSYS makes a newer C library fall back on the calls that are listed. */
static bool restrict_calls(bool writes)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    bool loaded = filter && allow_sockets(filter) && allow_the_rest(filter, writes) &&
                  seccomp_load(filter) == 0;
    seccomp_release(filter);
    return loaded;
}

char *confine(const struct strv *readable, const char *writable, struct strv *warnings)
{
    if (SANITIZED)
        return xstrdup("none, in a build with sanitizers");
    struct buf applied = {0};
    restrict_limit(RLIMIT_DATA, DATA_MAX);
    buf_puts(&applied, "not dumpable, rlimits");
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
        buf_puts(&applied, ", no new privileges");
    if (restrict_files(readable, writable))
        buf_puts(&applied, ", Landlock");
    else
        strv_add(warnings, "the kernel has no Landlock, so the proxy could read your files");
    if (restrict_drop_capabilities())
        buf_puts(&applied, ", no capabilities");
    if (restrict_calls(writable))
        buf_puts(&applied, ", seccomp");
    else
        strv_add(warnings, "the kernel refuses the proxy's seccomp filter");
    return buf_take(&applied);
}
