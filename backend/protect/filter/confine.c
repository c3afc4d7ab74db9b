#include "backend/protect/filter/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/restrict.h"

#define FILE_ACCESS                                                                               \
    (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR | LANDLOCK_ACCESS_FS_WRITE_FILE | \
     LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |                             \
     LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_FIFO |   \
     LANDLOCK_ACCESS_FS_MAKE_SYM | RESTRICT_REFER | RESTRICT_TRUNCATE)
#define DATA_MAX (2ULL << 30)

enum {
    /* The first version refuses every rename into another folder, which git cannot do without. */
    OLDEST_LANDLOCK = 2
};

size_t filter_raise_descriptors(size_t wanted)
{
    return restrict_limit(RLIMIT_NOFILE, wanted);
}

static bool restrict_files(const struct strv *folders)
{
    AUTO_CLOSE int ruleset = restrict_new_ruleset(OLDEST_LANDLOCK);
    for (size_t i = 0; ruleset >= 0 && i < folders->len; i++)
        restrict_permit(ruleset, folders->items[i], FILE_ACCESS);
    return ruleset < 0 || syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}

/* ENOSYS makes a newer C library fall back on the calls that are listed. */
static bool restrict_calls(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    bool loaded =
        filter &&
        restrict_allow(
            filter, "_llseek access brk chmod clock_gettime clock_gettime64 close exit exit_group "
                    "faccessat fallocate fchmod fchmodat fdatasync fstat fstat64 fstatat64 "
                    "fstatfs fsync ftruncate ftruncate64 futex getdents64 getpid getrandom gettid "
                    "linkat lseek madvise mkdirat mknodat mremap munmap newfstatat open openat "
                    "openat2 poll ppoll pread64 pwrite64 pwritev2 read readlinkat recv recvfrom "
                    "renameat renameat2 restart_syscall rt_sigprocmask rt_sigreturn sched_yield "
                    "send sendto stat stat64 statx symlinkat sysinfo unlinkat utimensat "
                    "utimensat_time64 write writev") &&
        ALLOW_IF(fcntl, IS(1, F_GETFL)) && ALLOW_IF(fcntl, IS(1, F_SETFD)) &&
        ALLOW_IF(mmap, MASKED(2, PROT_EXEC, 0)) && ALLOW_IF(mmap2, MASKED(2, PROT_EXEC, 0)) &&
        ALLOW_IF(tgkill, IS(0, getpid())) && seccomp_load(filter) == 0;
    seccomp_release(filter);
    return loaded;
}

bool filter_confine(const struct strv *folders, struct err *err)
{
    /* Also with sanitizers: as root, capabilities would let the sandbox past a file's mode. */
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || !restrict_drop_capabilities())
        return fail_errno(err, "cannot drop its privileges");
    if (SANITIZED)
        return true;
    restrict_limit(RLIMIT_CORE, 0);
    restrict_limit(RLIMIT_DATA, DATA_MAX);
    return (restrict_files(folders) && restrict_calls()) ||
           fail_errno(err, "cannot confine itself");
}
