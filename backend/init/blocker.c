#include "backend/init/blocker.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/init/caller.h"
#include "backend/init/lookup.h"
#include "backend/init/tell.h"

enum {
    INTERPRETERS_MAX = 5 /* scripts that name scripts; the kernel allows as many */
};

/* With EPERM and no rule, the exec could not be inspected. */
struct verdict {
    int error;
    const struct rule *rule;
    bool too_long;
};

bool blocker_set_rules(struct blocker *blocker, const struct strv *rules, struct err *err)
{
    if (rules->len > RULES_MAX)
        return fail_usage(err, "a session has at most %d block rules", RULES_MAX);
    struct rule *parsed = xcalloc(rules->len + 1, sizeof *parsed);
    for (size_t i = 0; i < rules->len; i++) {
        if (!rule_parse(rules->items[i], &parsed[i], err)) {
            free(parsed);
            return false;
        }
    }
    free(blocker->rules);
    blocker->rules = parsed;
    blocker->count = rules->len;
    return true;
}

bool blocker_start(struct blocker *blocker, const struct strv *rules, struct err *err)
{
    if (rules->len == 0)
        return true;
    if (!blocker_set_rules(blocker, rules, err))
        return false;
    blocker->listener = filter_install(err);
    blocker->on = blocker->listener >= 0;
    return blocker->on || fail_wrap(err, "cannot enforce block rules");
}

int blocker_fd(const struct blocker *blocker)
{
    return blocker->on ? blocker->listener : -1;
}

static struct verdict judge_file(const struct blocker *blocker, const struct call *call, int file)
{
    AUTO_FREE char *name = lookup_name(file);
    if (!name)
        return (struct verdict){.error = EPERM};
    struct rule_exec exec = {.names = {path_base(call->path), name, path_base(call->argv.items[0])},
                             .args = call->argv.items + 1,
                             .count = call->argv.len - 1,
                             .cut = call->cut};
    for (size_t i = 0; i < blocker->count; i++) {
        enum rule_verdict verdict = rule_match(&blocker->rules[i], &exec);
        if (verdict != RULE_ALLOWS)
            return (struct verdict){EPERM, &blocker->rules[i], verdict == RULE_TOO_LONG};
    }
    return (struct verdict){0};
}

/* Turns the call of a script into that of its interpreter, as the kernel does. */
static bool enter_script(struct call *call, int file)
{
    struct call next = {.cut = call->cut};
    if (!lookup_interpreter(file, &next.argv))
        return false;
    next.path = xstrdup(next.argv.items[0]);
    strv_add(&next.argv, call->path);
    strv_extend(&next.argv, (const char *const *)call->argv.items + 1);
    call_free(call);
    *call = next;
    return true;
}

/* A search of PATH must hear that a file is missing, and that is no denial. */
static int lookup_error(int error)
{
    bool ordinary = error == ENOENT || error == ENOTDIR || error == EACCES || error == ELOOP ||
                    error == ENAMETOOLONG || error == EBADF;
    return ordinary ? error : EPERM;
}

static struct verdict judge(const struct blocker *blocker, const struct held *held,
                            struct call *call)
{
    if (!caller_read(held, call))
        return (struct verdict){.error = EPERM};
    for (int depth = 0; depth <= INTERPRETERS_MAX; depth++) {
        AUTO_CLOSE int file =
            lookup_program(held->thread, depth ? AT_FDCWD : held->folder, call->path, held->flags);
        /* What we cannot find never goes on: the kernel might find it. */
        if (file < 0)
            return (struct verdict){.error = lookup_error(errno)};
        struct verdict verdict = judge_file(blocker, call, file);
        if (verdict.error || !enter_script(call, file))
            return verdict;
    }
    return (struct verdict){.error = ELOOP};
}

static char *describe(const struct held *held, struct call *call, const struct verdict *verdict)
{
    AUTO_BUF struct buf text = {0};
    if (verdict->rule) {
        strv_quote(&call->argv, &text);
        return buf_take(&text);
    }
    AUTO_FREE char *path = xasprintf("/proc/%d/comm", held->thread);
    struct err ignored;
    file_read(path, 64, &text, &ignored);
    const char *name = buf_str(&text);
    return xasprintf("(a command of %.*s that cannot be inspected)", (int)strcspn(name, "\n"),
                     name);
}

static void deny(struct blocker *blocker, const struct held *held, struct call *call,
                 const struct verdict *verdict)
{
    const char *rule = verdict->rule ? verdict->rule->text : "";
    if (verdict->rule)
        snprintf(blocker->last_reason, sizeof blocker->last_reason,
                 "blocked by the user's rule \"%s\"%s", rule,
                 verdict->too_long ? ": the arguments are too long to check" : "");
    else
        snprintf(blocker->last_reason, sizeof blocker->last_reason,
                 "blocked because it cannot be checked against the user's rules");
    blocker->last_denied = held->thread;
    AUTO_FREE char *command_line = describe(held, call, verdict);
    AUTO_FREE char *line = xasprintf("abx-tui: this command is %s\n", blocker->last_reason);
    tell_caller(blocker->listener, held, line);
    /* A caller that died meanwhile was unreadable for that reason alone. */
    if (filter_answer(blocker->listener, held, EPERM))
        denials_add(&blocker->denials, rule, command_line);
}

void blocker_serve(struct blocker *blocker)
{
    struct held held;
    if (!filter_receive(blocker->listener, &held))
        return;
    CLEANUP(call_free) struct call call = {0};
    struct verdict verdict = blocker->count ? judge(blocker, &held, &call) : (struct verdict){0};
    if (verdict.error == EPERM)
        deny(blocker, &held, &call, &verdict);
    else
        filter_answer(blocker->listener, &held, verdict.error);
}
