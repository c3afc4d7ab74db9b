#include "bpf/program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <sys/utsname.h>

#include "backend/base/file.h"
#include "bpf/table.h"

__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        "program_start: .incbin \"bpf/rules.bpf.o\"\n"
        "program_end:\n"
        ".popsection");
extern const char program_start[] __attribute__((visibility("hidden")));
extern const char program_end[] __attribute__((visibility("hidden")));

/* Without this, the program loads and attaches, and is never called. */
static bool check_enabled(struct err *err)
{
    AUTO_BUF struct buf modules = {0};
    buf_u8(&modules, ',');
    if (!file_read("/sys/kernel/security/lsm", 4096, &modules, err))
        return false;
    return strstr(buf_str(&modules), ",bpf") ||
           fail(err, "bpf is not among the kernel's security modules");
}

/*
 * Older kernels skip a program that is already running on that CPU, as a preempted one is, and the
 * exec then goes unjudged. The mend is known by a function that came with it, also to Linux 6.1.
 */
static bool check_never_skipped(struct err *err)
{
    struct utsname system;
    return (uname(&system) == 0 && strverscmp(system.release, "6.2") >= 0) ||
           libbpf_find_vmlinux_btf_id("bpf_trampoline_enter", BPF_TRACE_FENTRY) > 0 ||
           fail(err, "this kernel can skip the program when two commands start at once");
}

bool program_load(struct program *program, struct err *err)
{
    static const char *const hooks[PROGRAM_LINKS] = {"abx_confirm", "abx_check"};
    libbpf_set_print(NULL);
    struct bpf_object *object = bpf_object__open_mem(
        program_start, (uintptr_t)program_end - (uintptr_t)program_start, NULL);
    if (!object || bpf_object__load(object) < 0)
        return fail_errno(err, "the kernel refuses the program");
    if (!check_enabled(err) || !check_never_skipped(err))
        return false;
    program->rules = bpf_object__find_map_fd_by_name(object, "rules");
    program->state = bpf_object__find_map_fd_by_name(object, "state");
    program->denials = bpf_object__find_map_fd_by_name(object, "denials");
    for (size_t i = 0; i < PROGRAM_LINKS; i++) {
        int code = bpf_program__fd(bpf_object__find_program_by_name(object, hooks[i]));
        program->links[i] = bpf_raw_tracepoint_open(NULL, code);
        if (program->links[i] < 0 && errno == E2BIG)
            return fail(err, "the kernel has no room for another program on its exec hooks");
        if (program->links[i] < 0)
            return fail_errno(err, "the kernel refuses to attach the program");
    }
    return true;
}

bool program_set_rules(const struct program *program, const struct cgroup *cgroup,
                       const struct strv *rules, struct err *err)
{
    static struct lsm_rules table;
    return table_compile(rules, &table, err) &&
           (bpf_map_update_elem(program->rules, &cgroup->id, &table, BPF_ANY) == 0 ||
            fail_errno(err, "cannot store the rules"));
}

bool program_set_level(const struct program *program, uint64_t level, struct err *err)
{
    struct lsm_state state = {.level = level};
    return bpf_map_update_elem(program->state, &(uint32_t){0}, &state, BPF_ANY) == 0 ||
           fail_errno(err, "cannot store the cgroup's level");
}

uint64_t program_lost(const struct program *program)
{
    struct lsm_state state = {0};
    bpf_map_lookup_elem(program->state, &(uint32_t){0}, &state);
    return state.lost;
}
