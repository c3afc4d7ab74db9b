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

#define REFUSED "refused by the user, who was asked"

enum {
    INTERPRETERS_MAX = 5 /* scripts that name scripts; the kernel allows as many */
};

/* With EPERM and no rule, the exec could not be inspected. */
struct verdict {
    int error;
    const struct rule *rule;
    bool too_long;
    const struct rule *asks; /* with no error: the user must decide */
};

static bool parse_all(const struct strv *rules, struct rule_list *list, struct err *err)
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
    free(list->items);
    *list = (struct rule_list){parsed, rules->len};
    return true;
}

bool blocker_set_rules(struct blocker *blocker, const struct strv *rules, struct err *err)
{
    return parse_all(rules, &blocker->rules, err);
}

bool blocker_start(struct blocker *blocker, const struct init_spawn *request, struct err *err)
{
    bool has_rules = request->rules.len + request->asks.len > 0;
    if (!has_rules && !blocker->files.on)
        return true;
    if (!parse_all(&request->rules, &blocker->rules, err) ||
        !parse_all(&request->asks, &blocker->asking, err))
        return false;
    blocker->files.umask = request->umask;
    blocker->listener = filter_install(has_rules, blocker->files.on, err);
    blocker->listens = blocker->listener >= 0;
    blocker->on = blocker->listens && has_rules;
    /* Without it, protected files are as safe, but cannot be removed or replaced. */
    return blocker->on || !has_rules || fail_wrap(err, "cannot enforce block rules");
}

int blocker_fd(const struct blocker *blocker)
{
    return blocker->listens ? blocker->listener : -1;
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
    for (size_t i = 0; i < blocker->rules.count; i++) {
        const struct rule *rule = &blocker->rules.items[i];
        enum rule_verdict verdict = rule_match(rule, &exec);
        if (verdict != RULE_ALLOWS)
            return (struct verdict){EPERM, rule, .too_long = verdict == RULE_TOO_LONG};
    }
    for (size_t i = 0; i < blocker->asking.count; i++)
        if (rule_match(&blocker->asking.items[i], &exec) != RULE_ALLOWS)
            return (struct verdict){.asks = &blocker->asking.items[i]};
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

/* If a rule asks, the command line that it asks about goes to `asked`. */
static struct verdict judge(const struct blocker *blocker, const struct held *held,
                            struct call *call, struct buf *asked)
{
    const struct rule *asks = NULL;
    if (!caller_read(held, call))
        return (struct verdict){.error = EPERM};
    for (int depth = 0; depth <= INTERPRETERS_MAX; depth++) {
        AUTO_CLOSE int file =
            lookup_program(held->thread, depth ? AT_FDCWD : held->folder, call->path, held->flags);
        /* What we cannot find never goes on: the kernel might find it. */
        if (file < 0)
            return (struct verdict){.error = lookup_error(errno)};
        struct verdict verdict = judge_file(blocker, call, file);
        if (verdict.asks && !asks) {
            asks = verdict.asks;
            strv_quote(&call->argv, asked);
        }
        verdict.asks = verdict.error ? NULL : asks;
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

/* False for a caller that has died meanwhile. */
static bool refuse(struct blocker *blocker, const struct held *held, const char *reason)
{
    snprintf(blocker->last_reason, sizeof blocker->last_reason, "%s", reason);
    blocker->last_denied = held->thread;
    tell_caller(blocker->listener, held, reason);
    return filter_answer(blocker->listener, held, EPERM);
}

static void conclude(struct blocker *blocker, const struct held *held, struct call *call,
                     const struct verdict *verdict)
{
    if (verdict->error != EPERM) {
        filter_answer(blocker->listener, held, verdict->error);
        return;
    }
    const char *rule = verdict->rule ? verdict->rule->text : "";
    AUTO_FREE char *command_line = describe(held, call, verdict);
    AUTO_FREE char *reason = tell_reason(rule, verdict->too_long);
    /* A caller that died was unreadable for that reason alone. */
    if (refuse(blocker, held, reason))
        denials_add(&blocker->denials, rule, command_line);
}

void blocker_serve(struct blocker *blocker)
{
    struct held held;
    if (!filter_receive(blocker->listener, &held))
        return;
    if (held.kind != HELD_EXEC) {
        file_calls_serve(&blocker->files, blocker->listener, &held);
        return;
    }
    CLEANUP(call_free) struct call call = {0};
    AUTO_BUF struct buf asked = {0};
    struct verdict verdict = {0};
    if (blocker->rules.count + blocker->asking.count > 0)
        verdict = judge(blocker, &held, &call, &asked);
    if (!verdict.asks)
        conclude(blocker, &held, &call, &verdict);
    else if (asks_were_refused(&blocker->asks, held.thread, buf_str(&asked)))
        refuse(blocker, &held, REFUSED);
    else if (asks_add(&blocker->asks, &held, verdict.asks->text, buf_str(&asked)))
        blocker->last_asked = held.thread;
    else
        refuse(blocker, &held, "refused, since too many already wait for the user's answer");
}

void blocker_answer(struct blocker *blocker, uint32_t id, bool allowed)
{
    struct ask *ask = id ? asks_find(&blocker->asks, id) : NULL;
    if (!ask)
        return;
    if (!allowed) {
        refuse(blocker, &ask->held, REFUSED);
        asks_refuse(&blocker->asks, ask);
        return;
    }
    CLEANUP(call_free) struct call call = {0};
    AUTO_BUF struct buf asked = {0};
    /* Another thread has had all this time to change it, and the user to add a rule. */
    struct verdict verdict = judge(blocker, &ask->held, &call, &asked);
    if (!verdict.error && strcmp(buf_str(&asked), ask->command_line) != 0)
        refuse(blocker, &ask->held, "refused, since it changed while the user was asked");
    else
        conclude(blocker, &ask->held, &call, &verdict);
    ask_clear(ask);
}
