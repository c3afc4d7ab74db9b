/*
 * The BPF engine for block rules. An exec is judged twice: from the caller's memory, while it can
 * still fail with EPERM, and from the new program's own, which no other thread can change any more.
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "bpf/kernel.h"
#include "bpf/shared.h"

#include "bpf/match.bpf.h"

char LICENSE[] SEC("license") = "GPL";

enum {
    LINE_SIZE = 256,
    RING_SIZE = 256 << 10
};

/* The scripts that an exec has passed through. The kernel keeps only the last file. */
struct scripts {
    __u32 count, inserted;
    __u64 insertions[16]; /* addresses of the arguments that they added, the last one first */
    struct script {
        __u64 names[2];
        __u32 argc;
        __u32 stage, start, end; /* while the argument is looked for in `line` */
        char path[LSM_WORD_MAX + 2], line[LINE_SIZE];
    } passed[SCRIPTS_MAX];
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1);
    __type(key, __u64);
    __type(value, struct lsm_rules);
} rules SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct lsm_state);
} state SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_SIZE);
} denials SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct scripts);
} scripts SEC(".maps");

/*
 * Only tasks with no_new_privs are bound, which is every one in a sandbox. A user can move any
 * process of their own into their cgroup, and must not get a say over setuid programs that way.
 */
static __always_inline const struct lsm_rules *rules_of(const struct task_struct *task)
{
    const struct lsm_state *ours = bpf_map_lookup_elem(&state, &(__u32){0});
    if (!ours || !(task->atomic_flags & TASK_NO_NEW_PRIVS))
        return NULL;
    __u64 cgroup = bpf_get_current_ancestor_cgroup_id((int)ours->level);
    const struct lsm_rules *found = bpf_map_lookup_elem(&rules, &cgroup);
    return found && found->count ? found : NULL;
}

/* Finds argv among the registers of the system call, whichever ABI it came by. */
static __always_inline void find_argv(struct exec *exec, struct task_struct *task)
{
    const struct pt_regs *regs = (const struct pt_regs *)bpf_task_pt_regs(task);
#ifdef LSM_ARM64
    __u64 second = regs->regs[1], third = regs->regs[2], call = regs->syscallno;
    __u64 narrow = regs->pstate & ARM_32_BIT_MODE;
    exec->list = call == (narrow ? 11 : 221) ? second : third;
    exec->pointer_size = narrow ? 4 : 8;
#else
    __u64 si = regs->si, cx = regs->cx, third = regs->dx;
    __u32 call = regs->orig_ax, narrow = task->thread_info.status & X86_COMPAT_CALL;
    /* Or clang would choose between the fields' addresses, which the verifier cannot follow. */
    barrier_var(si);
    barrier_var(cx);
    barrier_var(third);
    if (narrow)
        exec->list = call == 11 ? cx : third;
    else
        exec->list = call == 59 || call == (X86_X32_CALL | 520) ? si : third;
    exec->pointer_size = narrow || (call & X86_X32_CALL) ? 4 : 8;
#endif
    if (narrow)
        exec->list = (__u32)exec->list;
}

struct copying {
    struct exec *exec;
    struct lsm_denial *denial;
};

static long copy_word(__u64 index, struct copying *copying)
{
    struct exec *exec = copying->exec;
    struct lsm_denial *denial = copying->denial;
    __u64 len = denial->command_len;
    __u64 word = exec->pointer_size ? pointer_at(exec, index) : exec->list + len;
    if (len >= LSM_COMMAND_SIZE)
        return 1;
    long size = bpf_probe_read_user_str(denial->command + len, LSM_COMMAND_SIZE, (void *)word);
    if (size <= 0)
        return 1;
    denial->command_len += size;
    return 0;
}

static __always_inline void note_stderr(struct lsm_denial *denial)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    const struct file *file = NULL;
    const struct inode *inode = NULL;
    denial->stderr_mode = 0;
    bpf_probe_read_kernel(&file, sizeof(void *), task->files->fdt->fd + 2);
    bpf_probe_read_kernel(&inode, sizeof(void *), &file->f_inode);
    bpf_probe_read_kernel(&denial->stderr_inode, sizeof inode->i_ino, &inode->i_ino);
    bpf_probe_read_kernel(&denial->stderr_mode, sizeof inode->i_mode, &inode->i_mode);
}

__noinline int report(struct exec *exec, const struct lsm_rules *ours)
{
    struct lsm_state *counts = bpf_map_lookup_elem(&state, &(__u32){0});
    if (!exec || !ours || !counts)
        return 0;
    struct lsm_denial *denial = bpf_ringbuf_reserve(&denials, sizeof *denial, 0);
    if (!denial) {
        __sync_fetch_and_add(&counts->lost, 1);
        return 0;
    }
    denial->too_long = exec->verdict == TOO_LONG;
    denial->command_len = 0;
    bpf_probe_read_kernel(denial->rule, LSM_TEXT_SIZE, ours->rules[exec->rule % LSM_RULES].text);
    if (exec->verdict == UNREADABLE)
        denial->rule[0] = '\0';
    note_stderr(denial);
    bpf_loop(exec->skip + exec->count + (exec->pointer_size != 0), copy_word,
             &(struct copying){exec, denial}, 0);
    bpf_ringbuf_submit(denial, 0);
    return 0;
}

/* The stages alternate: blanks, the interpreter, blanks, and all the rest as one argument. */
static long parse_line(__u64 index, struct script **context)
{
    struct script *script = *context;
    __u32 at = (index + 2) % LINE_SIZE;
    char c = script->line[at];
    __u32 blank = c == ' ' || c == '\t';
    if (!c || c == '\n')
        return 1;
    if (script->stage < 3 && blank == script->stage % 2 && ++script->stage == 3)
        script->start = at;
    if (!blank)
        script->end = at + 1;
    return 0;
}

/* The kernel is about to put the line's argument and the script's path before the arguments. */
static __always_inline int enter_script(struct scripts *chain, const struct exec *exec,
                                        const struct linux_binprm *bprm)
{
    __u64 depth = chain->count;
    if (depth >= SCRIPTS_MAX)
        return 0;
    struct script *script = &chain->passed[depth];
    chain->count++;
    script->names[0] = exec->names[0];
    script->names[1] = exec->names[1];
    script->argc = bprm->argc;
    script->stage = 0;
    bpf_probe_read_kernel_str(script->path, sizeof script->path, bprm->interp);
    bpf_probe_read_kernel(script->line, LINE_SIZE, bprm->buf);
    bpf_loop(LINE_SIZE - 3, parse_line, &(struct script *){script}, 0);
    chain->insertions[chain->inserted++ % 16] = (__u64)script->path;
    if (script->stage == 3) {
        script->line[script->end % LINE_SIZE] = '\0';
        chain->insertions[chain->inserted++ % 16] = (__u64)&script->line[script->start % LINE_SIZE];
    }
    return 1;
}

static __always_inline void read_file_names(struct exec *exec, const struct linux_binprm *bprm)
{
    /* As plain numbers, which is all that a function verified on its own may take. */
    __u64 called = 0, own = 0;
    bpf_probe_read_kernel(&called, sizeof called, &bprm->interp);
    bpf_probe_read_kernel(&own, sizeof own, &bprm->file->f_path.dentry->d_name.name);
    read_name(exec, 0, called, 1);
    read_name(exec, 1, own, 1);
}

/* Newer verifiers must see which of the few allowed results a hook gives, and so need a branch. */
#define REFUSE(error)           \
    do {                        \
        long result = -(error); \
        barrier_var(result);    \
        return result;          \
    } while (0)

/* For the file, and again for each interpreter. What cannot be read here is left to `confirm`. */
SEC("lsm.s/bprm_check_security")
int abx_check(const __u64 *hook)
{
    const struct linux_binprm *bprm = (const struct linux_binprm *)hook[0];
    struct task_struct *task = bpf_get_current_task_btf();
    if ((int)hook[1] != 0)
        REFUSE(KERNEL_EPERM); /* another program has */
    const struct lsm_rules *ours = rules_of(task);
    if (!ours)
        return 0;
    struct exec exec = {.count = bprm->argc - 1};
    struct scripts *chain = bpf_task_storage_get(&scripts, task, NULL, 0);
    find_argv(&exec, task);
    read_file_names(&exec, bprm);
    if (bprm->interp == bprm->filename) {
        read_name(&exec, 2, pointer_at(&exec, 0), 0);
        if (chain)
            chain->count = chain->inserted = 0;
    } else {
        exec.names[2] = exec.names[0];
        exec.inserted = chain ? chain->inserted : 0;
        exec.insertions = chain ? (__u64)chain->insertions : 0;
    }
    int verdict = judge(&exec, ours);
    if (verdict == MATCHES || verdict == TOO_LONG) {
        report(&exec, ours);
        REFUSE(KERNEL_EPERM);
    }
    if (bprm->buf[0] != '#' || bprm->buf[1] != '!')
        return 0;
    chain = bpf_task_storage_get(&scripts, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!chain || !enter_script(chain, &exec, bprm))
        REFUSE(KERNEL_ENOMEM);
    return 0;
}

/* Past the point of no return, and before the first instruction. */
SEC("lsm.s/bprm_committed_creds")
int abx_confirm(const __u64 *hook)
{
    const struct linux_binprm *bprm = (const struct linux_binprm *)hook[0];
    struct task_struct *task = bpf_get_current_task_btf();
    const struct lsm_rules *ours = rules_of(task);
    if (!ours)
        return 0;
    __u32 argc = bprm->argc;
    struct exec exec = {.count = argc - 1, .skip = 1, .list = bprm->p, .verdict = UNREADABLE};
    const struct scripts *chain =
        bprm->interp == bprm->filename ? NULL : bpf_task_storage_get(&scripts, task, NULL, 0);
    read_file_names(&exec, bprm);
    if (read_name(&exec, 2, exec.list, 0))
        judge(&exec, ours);
    /* A script's own arguments are the last of its interpreter's. */
    for (__u32 i = 0; chain && i < SCRIPTS_MAX && i < chain->count && exec.verdict == ALLOWS; i++) {
        const struct script *script = &chain->passed[i];
        exec.names[0] = exec.names[2] = script->names[0];
        exec.names[1] = script->names[1];
        exec.count = script->argc - 1;
        exec.skip = argc - exec.count;
        judge(&exec, ours);
    }
    if (exec.verdict != ALLOWS) {
        bpf_send_signal(KERNEL_SIGKILL);
        report(&exec, ours);
    }
    return 0;
}
