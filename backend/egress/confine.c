#include "backend/egress/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend/base/file.h"

/* Sanitizers trace the process, read /proc, write reports and reserve terabytes. */
#if defined(__SANITIZE_ADDRESS__)
#define SANITIZED true
#elif defined(__has_feature)
#define SANITIZED __has_feature(address_sanitizer)
#else
#define SANITIZED false
#endif

#define READ (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
/* From Linux 6.2 and 6.12, which the headers may predate. */
#define TRUNCATE (1ULL << 14)
#define SCOPE_SOCKETS_AND_SIGNALS 3ULL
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

static size_t set_limit(int resource, rlim_t wanted)
{
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    wanted = wanted < limit.rlim_max ? wanted : limit.rlim_max;
    return setrlimit(resource, &(struct rlimit){wanted, wanted}) == 0 ? wanted : limit.rlim_cur;
}

size_t confine_descriptors(size_t wanted)
{
    return set_limit(RLIMIT_NOFILE, wanted);
}

static void permit(int ruleset, const char *path, uint64_t access)
{
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return;
    struct landlock_path_beneath_attr rule = {
        .allowed_access = S_ISDIR(status.st_mode) ? access : LANDLOCK_ACCESS_FS_READ_FILE,
        .parent_fd = fd};
    syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

/* The resolver's files are replaced as networks change, so it is their folders that it needs. */
static void permit_resolver(int ruleset)
{
    static const char *const folders[] = {"/etc",       "/lib",       "/lib64",    "/usr/lib",
                                          "/usr/lib64", "/nix/store", "/gnu/store"};
    static const char *const files[] = {"/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"};
    for (size_t i = 0; i < COUNT(folders); i++)
        permit(ruleset, folders[i], LANDLOCK_ACCESS_FS_READ_FILE);
    for (size_t i = 0; i < COUNT(files); i++) {
        AUTO_FREE char *target = realpath(files[i], NULL);
        if (target)
            permit(ruleset, dirname(target), LANDLOCK_ACCESS_FS_READ_FILE);
    }
}

static bool restrict_files(const struct strv *readable, const char *writable)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (abi < 1)
        return false;
    /* Each version knows more kinds of access; all that it knows are denied but for the rules. */
    int kinds = abi >= 5 ? 16 : abi >= 3 ? 15 : abi >= 2 ? 14 : 13;
    struct {
        uint64_t files, network, scopes;
    } handled = {(1ULL << kinds) - 1, 0, abi >= 6 ? SCOPE_SOCKETS_AND_SIGNALS : 0};
    AUTO_CLOSE int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (ruleset < 0)
        return false;
    permit_resolver(ruleset);
    for (size_t i = 0; i < readable->len; i++)
        permit(ruleset, readable->items[i], READ);
    if (writable)
        permit(ruleset, writable,
               handled.files & (READ | TRUNCATE | LANDLOCK_ACCESS_FS_WRITE_FILE |
                                LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE));
    return syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}

/* By name, since each architecture has only some of them. */
static bool allow(scmp_filter_ctx filter, const char *names)
{
    AUTO_FREE char *copy = xstrdup(names);
    char *rest = copy;
    for (char *name; (name = strsep(&rest, " "));) {
        int number = seccomp_syscall_resolve_name(name);
        if (number != __NR_SCMP_ERROR && seccomp_rule_add(filter, SCMP_ACT_ALLOW, number, 0) < 0)
            return false;
    }
    return true;
}

#define ALLOW_IF(call, ...)                                   \
    (seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(call), \
                      COUNT(((struct scmp_arg_cmp[]){__VA_ARGS__})), __VA_ARGS__) == 0)
#define IS(argument, value) SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, UINT32_MAX, value)
#define MASKED(argument, mask, value) SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value)

/* No Unix socket can be made, so neither the server nor the user's desktop can be reached. */
static bool allow_sockets(scmp_filter_ctx filter)
{
    static const int families[] = {AF_INET, AF_INET6}, types[] = {SOCK_STREAM, SOCK_DGRAM};
    for (size_t i = 0; i < COUNT(families) * COUNT(types); i++)
        if (!ALLOW_IF(socket, IS(0, families[i / 2]), MASKED(1, 0xf, types[i % 2]),
                      SCMP_A2(SCMP_CMP_LE, IPPROTO_UDP, 0)))
            return false;
    return allow(filter, "accept4 bind connect getpeername getsockname getsockopt listen recv "
                         "recvfrom recvmsg send sendmmsg sendmsg sendto setsockopt shutdown") &&
           ALLOW_IF(ioctl, IS(1, FIONBIO)) && ALLOW_IF(ioctl, IS(1, FIONREAD));
}

static bool allow_the_rest(scmp_filter_ctx filter, bool writes)
{
    static const int commands[] = {F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_ADD_SEALS};
    for (size_t i = 0; i < COUNT(commands); i++)
        if (!ALLOW_IF(fcntl, IS(1, commands[i])) || !ALLOW_IF(fcntl64, IS(1, commands[i])))
            return false;
    return allow(filter,
                 "_llseek brk clock_gettime clock_gettime64 clock_nanosleep close dup epoll_ctl "
                 "epoll_pwait epoll_pwait2 epoll_wait exit exit_group fstat fstat64 fstatat64 "
                 "ftruncate ftruncate64 futex futex_time64 geteuid geteuid32 getpid getrandom "
                 "gettid gettimeofday getuid getuid32 lseek lstat lstat64 madvise memfd_create "
                 "mremap munmap newfstatat poll ppoll pread64 read readv restart_syscall rseq "
                 "rt_sigaction rt_sigprocmask rt_sigreturn sched_getaffinity sched_yield "
                 "set_robust_list sigreturn stat stat64 statx time timer_create timer_settime "
                 "timer_settime64 uname write writev") &&
           (writes ? allow(filter, "open openat fsync fdatasync pwrite64 rename renameat "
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
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    set_limit(RLIMIT_DATA, DATA_MAX);
    buf_puts(&applied, "not dumpable, rlimits");
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
        buf_puts(&applied, ", no new privileges");
    if (restrict_files(readable, writable))
        buf_puts(&applied, ", Landlock");
    else
        strv_add(warnings, "the kernel has no Landlock, so the proxy could read your files");
    if (syscall(SYS_capset, &header, none) == 0)
        buf_puts(&applied, ", no capabilities");
    if (restrict_calls(writable))
        buf_puts(&applied, ", seccomp");
    else
        strv_add(warnings, "the kernel refuses the proxy's seccomp filter");
    return buf_take(&applied);
}
