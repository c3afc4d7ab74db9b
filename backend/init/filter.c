#include "backend/init/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend/base/file.h"

/* From Linux 5.19 and 6.6, which the headers may predate. */
#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif
#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

static const struct abi {
    uint32_t arch, execve, execveat;
    size_t pointer_size;
} abis[] = {
#if defined(__x86_64__)
    {AUDIT_ARCH_X86_64, SYS_execve, SYS_execveat, 8},
    {AUDIT_ARCH_X86_64, __X32_SYSCALL_BIT | 520, __X32_SYSCALL_BIT | 545, 4},
    {AUDIT_ARCH_I386, 11, 358, 4},
#elif defined(__aarch64__) && defined(__AARCH64EL__)
    {AUDIT_ARCH_AARCH64, SYS_execve, SYS_execveat, 8},
    {AUDIT_ARCH_ARM, 11, 387, 4},
#else
    {0},
#endif
};

/* Only of our own kind of program: they are held for convenience, and nothing depends on it. */
static const struct file_call {
    uint32_t number;
    enum held_kind kind;
    const char *arguments; /* Folder, Path, new Folder and Path in capitals, Options, Mode */
} file_calls[] = {
    {SYS_unlinkat, HELD_UNLINK, "fpo"},  {SYS_mkdirat, HELD_MKDIR, "fpm"},
    {SYS_renameat, HELD_RENAME, "fpFP"}, {SYS_renameat2, HELD_RENAME, "fpFPo"},
    {SYS_openat, HELD_CREATE, "fpom"},   {SYS_symlinkat, HELD_SYMLINK, "Pfp"},
    {SYS_sendfile, HELD_SENDFILE, "-f"},
#ifdef SYS_open
    {SYS_unlink, HELD_UNLINK, "p"},      {SYS_rmdir, HELD_RMDIR, "p"},
    {SYS_mkdir, HELD_MKDIR, "pm"},       {SYS_rename, HELD_RENAME, "pP"},
    {SYS_open, HELD_CREATE, "pom"},      {SYS_symlink, HELD_SYMLINK, "Pp"},
#endif
};

#define LOAD(field) \
    (struct sock_filter) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP(value, if_equal, if_not) \
    (struct sock_filter) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, if_equal, if_not)
#define RETURN(action) (struct sock_filter) BPF_STMT(BPF_RET | BPF_K, action)

enum {
    CODE_MAX = COUNT(abis) * 8 + COUNT(file_calls) * 7 + 2
};

static size_t assemble_file_call(const struct file_call *call, struct sock_filter *code)
{
    bool creates = call->kind == HELD_CREATE;
    size_t len = 0;
    code[len++] = LOAD(arch);
    code[len++] = SKIP(abis[0].arch, 0, creates ? 5 : 3);
    code[len++] = LOAD(nr);
    code[len++] = SKIP(call->number, 0, creates ? 3 : 1);
    if (creates) {
        code[len] = LOAD(args);
        code[len++].k += sizeof(uint64_t) * strcspn(call->arguments, "o");
        code[len++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_EXCL, 0, 1);
    }
    code[len++] = RETURN(SECCOMP_RET_USER_NOTIF);
    return len;
}

/* The kernel skips it for every system call of which it reads no argument. */
static size_t assemble(bool execs, bool files, struct sock_filter code[CODE_MAX])
{
    size_t len = 0;
    for (size_t i = COUNT(file_calls); files && i-- > 0;)
        len += assemble_file_call(&file_calls[i], code + len);
    for (size_t i = 0; execs && i < COUNT(abis); i++) {
        code[len++] = LOAD(arch);
        code[len++] = SKIP(abis[i].arch, 0, 4);
        code[len++] = LOAD(nr);
        code[len++] = SKIP(abis[i].execve, 1, 0);
        code[len++] = SKIP(abis[i].execveat, 0, 1);
        code[len++] = RETURN(SECCOMP_RET_USER_NOTIF);
    }
    code[len++] = LOAD(arch);
    for (size_t i = 0; i < COUNT(abis); i++) {
        code[len++] = SKIP(abis[i].arch, 0, 1);
        code[len++] = RETURN(SECCOMP_RET_ALLOW);
    }
    code[len++] = RETURN(SECCOMP_RET_KILL_PROCESS);
    return len;
}

static int load(bool execs, bool files)
{
    struct sock_filter code[CODE_MAX];
    struct sock_fprog program = {.len = assemble(execs, files, code), .filter = code};
    /* Without SPEC_ALLOW, older kernels slow the whole session with speculation defences. */
    unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    long fd = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                      flags | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, &program);
    if (fd < 0 && errno == EINVAL)
        fd = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
    return (int)fd;
}

static bool open_listener(bool execs, bool files, int *listener, struct err *err)
{
    if (!abis[0].arch)
        return fail(err, "they need an x86-64 or arm64 machine");
    *listener = load(execs, files);
    /* A sandbox has it already. On the host it stops setuid programs, so only if we must. */
    if (*listener < 0 && errno == EACCES && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
        *listener = load(execs, files);
    if (*listener < 0 && errno == EBUSY)
        return fail(err, "another program already supervises system calls here");
    if (*listener < 0)
        return fail_errno(err, "the kernel refuses the seccomp filter");
    /* Nothing waits yet, so a kernel that can let an exec go on says ENOENT. */
    if (!filter_answer(*listener, &(struct held){0}, 0) && errno != ENOENT)
        return fail(err, "they need Linux 5.5 or later");
    ioctl(*listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
    return true;
}

int filter_install(bool execs, bool files, struct err *err)
{
    AUTO_CLOSE int listener = -1;
    return open_listener(execs, files, &listener, err) ? fd_take(&listener) : -1;
}

static void read_file_call(const struct file_call *call, const __u64 *args, struct held *held)
{
    held->kind = call->kind;
    held->new_folder = AT_FDCWD;
    for (const char *role = call->arguments; *role; role++, args++) {
        if (*role == 'f' || *role == 'F')
            *(*role == 'f' ? &held->folder : &held->new_folder) = (int)*args;
        else if (*role == 'p' || *role == 'P')
            *(*role == 'p' ? &held->path : &held->new_path) = *args;
        else if (*role == 'o')
            held->flags = (int)*args;
        else if (*role == 'm')
            held->mode = *args & 0777;
    }
    if (call->kind == HELD_UNLINK && held->flags & AT_REMOVEDIR)
        held->kind = HELD_RMDIR;
}

bool filter_receive(int listener, struct held *held)
{
    struct seccomp_notif call = {0};
    /* Receiving ignores O_NONBLOCK, and an earlier poll may be stale. */
    struct pollfd ready = {.fd = listener, .events = POLLIN};
    if (poll(&ready, 1, 0) <= 0 || ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return false;
    *held = (struct held){.id = call.id, .thread = (pid_t)call.pid, .folder = AT_FDCWD};
    for (size_t i = 0; i < COUNT(file_calls) && call.data.arch == abis[0].arch; i++)
        if ((uint32_t)call.data.nr == file_calls[i].number)
            read_file_call(&file_calls[i], call.data.args, held);
    /* A 64-bit program can make a 32-bit call, and the kernel then ignores the upper halves. */
    uint64_t mask = call.data.arch & __AUDIT_ARCH_64BIT ? UINT64_MAX : UINT32_MAX;
    for (const struct abi *abi = abis; abi < abis + COUNT(abis); abi++) {
        bool at = (uint32_t)call.data.nr == abi->execveat;
        if (abi->arch != call.data.arch || (!at && (uint32_t)call.data.nr != abi->execve))
            continue;
        held->pointer_size = abi->pointer_size;
        held->path = call.data.args[at] & mask;
        held->argv = call.data.args[at + 1] & mask;
        if (at) {
            held->folder = (int)call.data.args[0];
            held->flags = (int)call.data.args[4];
        }
    }
    return true;
}

bool filter_holds(int listener, const struct held *held)
{
    return ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &held->id) == 0;
}

bool filter_complete(int listener, const struct held *held, int fd)
{
    struct seccomp_notif_addfd copy = {
        .id = held->id, .srcfd = fd, .newfd_flags = held->flags & O_CLOEXEC};
    struct seccomp_notif_resp answer = {
        .id = held->id, .val = fd < 0 ? 0 : ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &copy)};
    if (answer.val < 0)
        return filter_answer(listener, held, errno);
    return ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer) == 0;
}

bool filter_answer(int listener, const struct held *held, int error)
{
    struct seccomp_notif_resp answer = {
        .id = held->id, .error = -error, .flags = error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    return ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer) == 0;
}
