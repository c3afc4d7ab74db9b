#include "backend/server/blocking.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/log.h"
#include "backend/base/text.h"
#include "backend/rules/engine.h"
#include "backend/rules/rule.h"
#include "backend/server/life.h"
#include "backend/server/notice.h"
#include "backend/server/process.h"
#include "backend/server/sentry.h"
#include "backend/server/store.h"
#include "backend/server/waiter.h"

#define GUARD_DIED \
    "abx-guard has died: the rules still hold, but denials go unreported until they are edited"
#define NOBODY_TO_ASK "sudo needs a password, and there is no terminal to ask on"

enum {
    PASSWORD_MAX = 255,
    PASSWORD_MS = 120000,
    ASKER_CHECK_MS = 500
};

struct blocking {
    struct session *session;
    struct sentry *sentry;
    bool pending;  /* the start waits for the guard */
    bool guarded;  /* a guard has had the rules, so they hold in the kernel */
    bool finished; /* the session is ending */
    char *no_bpf;  /* why the guard is not used */

    /* An edit that waits for the guard. */
    bool editing;
    struct strv wanted;
    json_object *wish;

    struct client *asker; /* may have gone: only compared, until it is found among the clients */
    struct timer *prompt;
    uint64_t prompt_until; /* 0 unless a password is awaited */
    bool prompt_owed, prompt_again;
};

/* The list's own spelling of a rule, or NULL. */
static const char *find_rule(const struct strv *rules, const char *rule)
{
    for (size_t i = 0; i < rules->len; i++)
        if (rule_same(rules->items[i], rule))
            return rules->items[i];
    return NULL;
}

static void add_rules(struct strv *rules, const struct strv *more)
{
    for (size_t i = 0; i < more->len; i++)
        if (!find_rule(rules, more->items[i]))
            strv_add(rules, more->items[i]);
}

/* The policy's and the user's. */
static void list_rules(const struct spec *spec, const struct strv *own, struct strv *all)
{
    strv_append(all, &spec->fixed_rules);
    add_rules(all, own);
}

static bool has_filter(const struct blocking *blocking)
{
    const struct process *process = life_process(blocking->session);
    return process && process_has_filter(process);
}

static void rule_out_bpf(struct blocking *blocking, const char *why)
{
    free(blocking->no_bpf);
    blocking->no_bpf = xstrdup(why);
}

static void consider_bpf(struct blocking *blocking)
{
    const struct session *session = blocking->session;
    struct err why;
    if (session->spec.block_engine == ENGINE_SECCOMP)
        rule_out_bpf(blocking, "block-engine is seccomp");
    else if (!spec_sandboxed(&session->spec))
        rule_out_bpf(blocking, "it binds only a sandbox");
    else if (!engine_is_plausible(session->server->paths, &why))
        rule_out_bpf(blocking, why.text);
}

/* A session has "block" if its rules can be edited live. */
static void describe(const struct blocking *blocking)
{
    struct session *session = blocking->session;
    AUTO_STRV struct strv rules = {0};
    server_touch_list(session->server);
    if (!blocking->guarded && !has_filter(blocking) && blocking->no_bpf) {
        if (session->protections)
            json_object_object_del(session->protections, "block");
        return;
    }
    list_rules(&session->spec, &session->spec.rules, &rules);
    json_object *block = js_new("engine", blocking->guarded      ? "bpf"
                                          : has_filter(blocking) ? "seccomp"
                                                                 : NULL);
    js_set_strv(block, "rules", &rules);
    js_set_strv(block, "fixed", &session->spec.fixed_rules);
    js_set_strv(block, "asks", &session->spec.asks);
    js_set_str(block, "why_not_bpf", blocking->guarded ? NULL : blocking->no_bpf);
    js_set_bool(block, "guard_died", blocking->guarded && !blocking->sentry);
    if (!session->protections)
        session->protections = json_object_new_object();
    js_set(session->protections, "block", block);
}

static void stop_prompting(struct blocking *blocking)
{
    blocking->prompt_until = 0;
    timer_stop(blocking->prompt);
}

static void drop_sentry(struct blocking *blocking)
{
    stop_prompting(blocking);
    sentry_free(blocking->sentry);
    blocking->sentry = NULL;
}

static void end_edit(struct blocking *blocking, const char *error)
{
    blocking->editing = false;
    strv_free(&blocking->wanted);
    js_release(&blocking->wish);
    blocking->wish = NULL;
    describe(blocking);
    store_record_or_log(blocking->session);
    waiters_answer(blocking->session, WAIT_RULES, error);
}

static void commit_edit(struct blocking *blocking)
{
    struct session *session = blocking->session;
    AUTO_STRV struct strv rules = {0};
    strv_free(&session->spec.rules);
    strv_append(&session->spec.rules, &blocking->wanted);
    list_rules(&session->spec, &session->spec.rules, &rules);
    if (has_filter(blocking))
        process_set_rules(life_process(session), &rules);
    session_set_wish(session, blocking->wish);
    end_edit(blocking, NULL);
}

static void on_applied(void *context)
{
    struct blocking *blocking = context;
    blocking->guarded = true;
    stop_prompting(blocking);
    strv_remove(&blocking->session->spec.warnings, GUARD_DIED);
    if (blocking->editing)
        commit_edit(blocking);
    if (blocking->pending) {
        blocking->pending = false;
        life_guarded(blocking->session, NULL);
    }
}

static void report_death(struct blocking *blocking)
{
    struct session *session = blocking->session;
    if (strv_has(&session->spec.warnings, GUARD_DIED))
        return;
    strv_add(&session->spec.warnings, GUARD_DIED);
    log_line("%s: %s", session->spec.name, GUARD_DIED);
    notice_warning(session, GUARD_DIED);
    describe(blocking);
    store_record_or_log(session);
}

static void fail_start(struct blocking *blocking, const char *why)
{
    struct session *session = blocking->session;
    bool demanded = session->spec.block_engine == ENGINE_BPF;
    AUTO_FREE char *refusal = xasprintf("block-engine is bpf, but %s", why);
    blocking->pending = false;
    if (!demanded)
        strv_addf(&session->spec.warnings, "block rules are enforced by seccomp, not BPF: %s", why);
    life_guarded(session, demanded ? refusal : NULL);
}

static void fail_edit(struct blocking *blocking, const char *why)
{
    AUTO_FREE char *error =
        xasprintf("the rules are unchanged: %s%s", why,
                  blocking->guarded ? "" : "; without BPF, a first rule needs a restart");
    if (!blocking->guarded && has_filter(blocking))
        commit_edit(blocking);
    else
        end_edit(blocking, error);
}

static void on_failed(void *context, const char *why)
{
    struct blocking *blocking = context;
    /* An edit that fails only because nobody answered can be tried again. */
    bool may_retry = blocking->prompt_until && !blocking->pending && !has_filter(blocking);
    drop_sentry(blocking);
    if (blocking->finished)
        return;
    if (blocking->guarded)
        report_death(blocking);
    else if (!may_retry)
        rule_out_bpf(blocking, why);
    if (blocking->pending)
        fail_start(blocking, why);
    else if (blocking->editing)
        fail_edit(blocking, why);
}

static void on_done(void *context)
{
    drop_sentry(context);
}

static void on_denied(void *context, const char *rule, const char *command_line)
{
    notice_denied(((struct blocking *)context)->session, rule, command_line);
}

static void on_prompt_timer(void *context)
{
    struct blocking *blocking = context;
    struct server *server = blocking->session->server;
    struct client *client = server->clients;
    while (client && client != blocking->asker)
        client = client->next;
    if (!client || !(client->watching || client->prompts)) {
        on_failed(blocking, NOBODY_TO_ASK);
        return;
    }
    if (uv_now(server->loop) > blocking->prompt_until) {
        on_failed(blocking, "sudo needs a password, and none came within two minutes");
        return;
    }
    timer_start(blocking->prompt, ASKER_CHECK_MS);
    if (!blocking->prompt_owed)
        return;
    json_object *event = js_new("event", "password");
    js_set_bool(event, "again", blocking->prompt_again);
    js_set_bool(event, "optional",
                blocking->pending && blocking->session->spec.block_engine == ENGINE_AUTO);
    blocking->prompt_owed = false;
    client_tell(client, blocking->session, event);
}

static void on_password(void *context, bool again)
{
    struct blocking *blocking = context;
    blocking->prompt_owed = true;
    blocking->prompt_again = again;
    blocking->prompt_until = uv_now(blocking->session->server->loop) + PASSWORD_MS;
    timer_start(blocking->prompt, 0);
}

bool blocking_take_password(struct session *session, struct client *client, const char *password,
                            struct err *err)
{
    struct blocking *blocking = life_blocking(session);
    if (!blocking->prompt_until || client != blocking->asker)
        return !password || fail(err, "%s no longer waits for a password", session->spec.name);
    stop_prompting(blocking);
    if (!password)
        on_failed(blocking, "sudo needs a password, and none was given");
    else if (strlen(password) > PASSWORD_MAX || strpbrk(password, "\r\n"))
        on_failed(blocking, "a password for sudo is one line of at most 255 bytes");
    else
        sentry_give_password(blocking->sentry, password);
    return true;
}

void blocking_ask_later(struct session *session)
{
    life_blocking(session)->prompt_owed = true;
}

static void open_sentry(struct blocking *blocking, const struct strv *own, bool fresh)
{
    static const struct sentry_events events = {on_password, on_applied, on_failed, on_done,
                                                on_denied};
    struct session *session = blocking->session;
    AUTO_FREE char *path = session_path(session, "guard.sock");
    AUTO_STRV struct strv rules = {0};
    list_rules(&session->spec, own, &rules);
    struct sentry_options options = {
        session->server->loop, session->server->paths, path, &rules, &events, blocking};
    blocking->sentry =
        fresh ? sentry_start(&options, life_connect(session)) : sentry_adopt(&options);
}

struct blocking *blocking_new(struct session *session)
{
    struct blocking *blocking = xcalloc(1, sizeof *blocking);
    blocking->session = session;
    blocking->prompt = timer_new(session->server->loop, on_prompt_timer, blocking);
    return blocking;
}

void blocking_free(struct blocking *blocking)
{
    sentry_free(blocking->sentry);
    timer_free(blocking->prompt);
    strv_free(&blocking->wanted);
    json_object_put(blocking->wish);
    free(blocking->no_bpf);
    free(blocking);
}

static bool check_count(size_t count, struct err *err)
{
    return count <= RULES_MAX ||
           fail_usage(err, "a session has at most %d block rules, with the policy's", RULES_MAX);
}

bool blocking_plan(struct blocking *blocking, struct err *err)
{
    const struct spec *spec = &blocking->session->spec;
    AUTO_STRV struct strv rules = {0};
    if (blocking->session->parent)
        return true;
    list_rules(spec, &spec->rules, &rules);
    consider_bpf(blocking);
    if (spec->block_engine == ENGINE_BPF && blocking->no_bpf)
        return fail(err, "block-engine is bpf, but %s; see \"abx-tui doctor\"", blocking->no_bpf);
    blocking->pending = !blocking->no_bpf && (rules.len > 0 || spec->block_engine == ENGINE_BPF);
    return check_count(rules.len, err);
}

bool blocking_is_pending(const struct blocking *blocking)
{
    return blocking->pending;
}

void blocking_attach(struct blocking *blocking)
{
    blocking->asker = blocking->session->launcher;
    open_sentry(blocking, &blocking->session->spec.rules, true);
}

void blocking_filter_rules(const struct blocking *blocking, struct strv *rules)
{
    const struct spec *spec = &blocking->session->spec;
    /* A filter that is there anyway must not ask about a command that the guard will deny. */
    if (!blocking->guarded || spec->asks.len > 0)
        list_rules(spec, &spec->rules, rules);
}

static void take_up(struct blocking *blocking)
{
    struct session *session = blocking->session;
    json_object *block = js_get(session->protections, "block");
    rule_out_bpf(blocking, block ? js_str(block, "why_not_bpf", NULL) : "it started without");
    open_sentry(blocking, &session->spec.rules, false);
    blocking->guarded = blocking->sentry || strcmp(js_str(block, "engine", ""), "bpf") == 0;
    if (blocking->guarded && !blocking->sentry)
        report_death(blocking);
}

void blocking_started(struct blocking *blocking)
{
    if (blocking->session->parent)
        return;
    if (life_is_adopting(blocking->session))
        take_up(blocking);
    describe(blocking);
}

void blocking_finish(struct blocking *blocking)
{
    blocking->finished = true;
    if (!blocking->guarded || blocking->prompt_until)
        drop_sentry(blocking);
    if (blocking->editing)
        end_edit(blocking, "the session has ended");
}

/* Applies the request's "add" and "lift" to a list. */
static void amend(json_object *request, struct strv *rules)
{
    AUTO_STRV struct strv add = {0}, lift = {0}, kept = {0};
    js_strv(request, "add", &add);
    js_strv(request, "lift", &lift);
    for (size_t i = 0; i < rules->len; i++)
        if (!find_rule(&lift, rules->items[i]))
            strv_add(&kept, rules->items[i]);
    strv_free(rules);
    add_rules(rules, &kept);
    add_rules(rules, &add);
}

static bool read_edit(const struct spec *spec, json_object *request, struct strv *own,
                      struct err *err)
{
    AUTO_STRV struct strv lift = {0}, all = {0};
    js_strv(request, "lift", &lift);
    if (!check_count(lift.len, err))
        return false;
    for (size_t i = 0; i < lift.len; i++) {
        AUTO_FREE char *rule = text_cleaned(lift.items[i]);
        if (find_rule(&spec->fixed_rules, rule))
            return fail(err, "the rule %s comes from a policy, and cannot be lifted", rule);
        if (!find_rule(&spec->rules, rule))
            return fail(err, "%s has no rule %.255s", spec->name, rule);
    }
    if (js_get(request, "rules"))
        js_strv(request, "rules", own);
    else
        strv_append(own, &spec->rules);
    if (!check_count(own->len, err) || !check_count(js_len(js_get(request, "add")), err))
        return false;
    amend(request, own);
    for (size_t i = 0; i < own->len; i++)
        if (!rule_check(own->items[i], err))
            return false;
    list_rules(spec, own, &all);
    return check_count(all.len, err);
}

/* So that a restart keeps the change. */
static json_object *amended_wish(const struct session *session, json_object *request)
{
    json_object *wish = NULL;
    AUTO_STRV struct strv rules = {0};
    if (js_get(request, "wish") || !session->wish)
        return json_object_get(js_get(request, "wish"));
    json_object_deep_copy(session->wish, &wish, NULL);
    js_strv(wish, "rules", &rules);
    amend(request, &rules);
    js_set_strv(wish, "rules", &rules);
    return wish;
}

bool blocking_edit(struct session *session, struct client *client, json_object *request,
                   bool *waits, struct err *err)
{
    struct blocking *blocking = life_blocking(session);
    AUTO_STRV struct strv own = {0}, all = {0};
    if (session->phase != PHASE_RUNNING || session->parent || blocking->finished ||
        life_is_adopting(session))
        return fail(err, "%s is not running", session->spec.name);
    if (blocking->editing)
        return fail(err, "the last change is still being applied");
    if (!read_edit(&session->spec, request, &own, err))
        return false;
    list_rules(&session->spec, &own, &all);
    *waits = blocking->guarded || (all.len > 0 && !blocking->no_bpf);
    if (!*waits && all.len > 0 && !has_filter(blocking))
        return fail(err, "%s did not start with a block rule, so it needs a restart (no BPF: %s)",
                    session->spec.name, blocking->no_bpf);
    blocking->editing = true;
    blocking->asker = client;
    blocking->wish = amended_wish(session, request);
    strv_append(&blocking->wanted, &own);
    if (!*waits)
        commit_edit(blocking);
    else if (blocking->sentry)
        sentry_set_rules(blocking->sentry, &all);
    else
        open_sentry(blocking, &own, true);
    return true;
}
