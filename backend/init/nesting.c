#include "backend/init/nesting.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CLONE3 = 435, /* on every architecture */
    CODE_PER_ABI = 11
};

/* Each is little-endian, and has the flags as the first argument. */
static const struct abi {
    uint32_t arch, base, clone, unshare;
} abis[] = {
#if defined(__x86_64__)
    {AUDIT_ARCH_X86_64, 0, SYS_clone, SYS_unshare},
    {AUDIT_ARCH_X86_64, __X32_SYSCALL_BIT, SYS_clone, SYS_unshare},
    {AUDIT_ARCH_I386, 0, 120, 310},
#elif defined(__aarch64__) && defined(__AARCH64EL__)
    {AUDIT_ARCH_AARCH64, 0, SYS_clone, SYS_unshare},
    {AUDIT_ARCH_ARM, 0, 120, 337},
#else
    {0},
#endif
};

static size_t assemble(const struct abi *abi, struct sock_filter *code)
{
    const struct sock_filter lines[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, abi->arch, 0, 9),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        /* Its flags are in memory. Told that there is no such call, libc uses clone. */
        BPF_JUMP(BPF_JMP | BPF_JEQ, abi->base | CLONE3, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_JUMP(BPF_JMP | BPF_JEQ, abi->base | abi->clone, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, abi->base | abi->unshare, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JSET, CLONE_NEWUSER, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    _Static_assert(COUNT(lines) == CODE_PER_ABI, "the jumps count on it");
    for (size_t i = 0; i < COUNT(lines); i++)
        code[i] = lines[i];
    return COUNT(lines);
}

bool nesting_forbid(struct err *err)
{
    struct sock_filter code[COUNT(abis) * CODE_PER_ABI + 1];
    struct sock_fprog program = {.filter = code};
    for (size_t i = 0; i < COUNT(abis); i++)
        program.len += assemble(&abis[i], code + program.len);
    code[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    /* Without SPEC_ALLOW, older kernels slow the whole session with speculation defences. */
    return (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                    &program) == 0) ||
           fail_errno(err, "cannot forbid user namespaces in the sandbox");
}
