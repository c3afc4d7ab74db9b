/* The few kernel fields that the program reads. libbpf finds their offsets when it loads it. */
#pragma once

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
    const unsigned char *name;
};

struct dentry {
    struct qstr d_name;
};

struct path {
    struct dentry *dentry;
};

struct inode {
    unsigned short i_mode;
    unsigned long i_ino;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
};

struct fdtable {
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct linux_binprm {
    unsigned long p; /* where the arguments begin, in the new program's memory */
    struct file *file;
    int argc;
    const char *filename, *interp; /* the same until an interpreter takes over */
    char buf[256];
};

struct thread_info {
    unsigned status;
};

struct task_struct {
    struct thread_info thread_info;
    unsigned long atomic_flags;
    struct files_struct *files;
};

struct pt_regs {
    unsigned long cx, dx, si, orig_ax; /* x86-64 */
    unsigned long long regs[31];       /* arm64 */
    unsigned long long pstate;
    int syscallno;
};

#pragma clang attribute pop

enum {
    TASK_NO_NEW_PRIVS = 1, /* in atomic_flags */
    X86_COMPAT_CALL = 2,   /* in status */
    X86_X32_CALL = 0x40000000,
    ARM_32_BIT_MODE = 0x10, /* in pstate */
    KERNEL_EPERM = 1,
    KERNEL_ENOMEM = 12,
    KERNEL_SIGKILL = 9
};
