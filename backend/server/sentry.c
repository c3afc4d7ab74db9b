#include "backend/server/sentry.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/sock.h"
#include "backend/base/stall.h"
#include "backend/base/text.h"
#include "backend/base/watch.h"
#include "backend/login/scope.h"
#include "backend/proto/conn.h"
#include "backend/proto/init.h"
#include "backend/rules/engine.h"
#include "backend/rules/guard.h"
#include "backend/server/process.h"

enum {
    ANSWER_MS = 30000
};

struct sentry {
    uv_loop_t *loop;
    const struct paths *paths;
    const struct sentry_events *events;
    void *context;
    char *socket_path;
    struct strv rules;
    struct timer *deadline;
    struct conn *init, *guard;
    int line;  /* from abx-init, until the guard has it */
    int input; /* our end of sudo's input, for the password */
    struct child *sudo;
    char *password; /* only until sudo prompts for it */
    unsigned owed;  /* lists of rules that the guard has yet to confirm */
    bool asked, applied;
};

static void forget_password(struct sentry *sentry)
{
    if (sentry->password)
        explicit_bzero(sentry->password, strlen(sentry->password));
    free(sentry->password);
    sentry->password = NULL;
}

static void close_guard(struct sentry *sentry)
{
    conn_close(sentry->guard);
    sentry->guard = NULL;
    fd_close(&sentry->input);
}

void sentry_free(struct sentry *sentry)
{
    if (!sentry)
        return;
    /* sudo and a guard that is still starting both end when their input does. */
    if (sentry->sudo)
        child_abandon(sentry->sudo);
    close_guard(sentry);
    conn_close(sentry->init);
    stall_close(&sentry->line);
    forget_password(sentry);
    timer_free(sentry->deadline);
    strv_free(&sentry->rules);
    free(sentry->socket_path);
    free(sentry);
}

static void give_up(struct sentry *sentry, const char *why)
{
    sentry->events->failed(sentry->context, why);
}

static void on_deadline(void *context)
{
    struct sentry *sentry = context;
    give_up(sentry, sentry->guard ? "abx-guard does not answer" : "abx-init does not answer");
}

void sentry_set_rules(struct sentry *sentry, const struct strv *rules)
{
    AUTO_BUF struct buf payload = {0};
    init_rules_write(rules, &payload);
    conn_send(sentry->guard, GUARD_RULES, payload.data, payload.len);
    sentry->owed++;
    timer_start(sentry->deadline, ANSWER_MS);
}

static void on_hello(struct sentry *sentry)
{
    struct err err;
    AUTO_CLOSE int listener = sock_listen(sentry->socket_path);
    forget_password(sentry);
    fd_close(&sentry->input);
    if (listener < 0 ||
        !conn_send_fds(sentry->guard, GUARD_ATTACH, (int[]){listener, sentry->line}, 2)) {
        fail_errno(&err, "cannot give abx-guard its sockets");
        give_up(sentry, err.text);
        return;
    }
    stall_close(&sentry->line);
    sentry_set_rules(sentry, &sentry->rules);
}

static void on_guard_frame(void *context, uint8_t type, struct reader *payload)
{
    struct sentry *sentry = context;
    if (type == GUARD_HELLO) {
        on_hello(sentry);
    } else if (type == GUARD_APPLIED && --sentry->owed == 0) {
        sentry->applied = true;
        timer_stop(sentry->deadline);
        sentry->events->applied(sentry->context);
    } else if (type == GUARD_DONE) {
        sentry->events->done(sentry->context);
    } else if (type == INIT_DENIED) {
        AUTO_FREE char *rule = NULL, *command_line = NULL;
        process_read_command(payload, &rule, &command_line);
        sentry->events->denied(sentry->context, rule, command_line);
    } else if (type == INIT_DENIALS_LOST) {
        AUTO_FREE char *remark = process_lost_remark(reader_u32(payload));
        sentry->events->denied(sentry->context, "", remark);
    }
}

static void on_guard_ended(void *context)
{
    struct sentry *sentry = context;
    close_guard(sentry);
    /* While sudo runs, it has the better explanation. */
    if (sentry->applied || !sentry->sudo)
        give_up(sentry, "abx-guard has died");
}

static const struct conn_events guard_events = {.frame = on_guard_frame, .ended = on_guard_ended};

static void ask(struct sentry *sentry)
{
    bool again = sentry->asked;
    sentry->asked = true;
    timer_stop(sentry->deadline);
    sentry->events->password(sentry->context, again);
}

static void type_password(struct sentry *sentry)
{
    sock_send(sentry->input, sentry->password, strlen(sentry->password), NULL, 0);
    sock_send(sentry->input, "\n", 1, NULL, 0);
    forget_password(sentry);
}

static void on_sudo_output(void *context, const char *bytes, size_t len)
{
    struct sentry *sentry = context;
    if (!memmem(bytes, len, ENGINE_PROMPT, strlen(ENGINE_PROMPT)))
        return;
    if (sentry->password)
        type_password(sentry);
    else
        ask(sentry);
}

static void on_sudo_done(void *context, const struct child_result *result)
{
    struct sentry *sentry = context;
    sentry->sudo = NULL;
    if (sentry->applied || (result->status == 0 && sentry->guard))
        return;
    close_guard(sentry);
    const char *last = strrchr(result->why, '\n');
    last = last ? last + 1 : result->why;
    /* Asking before sudo does means that declining is not a failed login, which can lock one out.
     */
    if (!sentry->asked && engine_wants_password(last))
        ask(sentry);
    else
        give_up(sentry, last + (text_starts(last, ENGINE_PROMPT) ? strlen(ENGINE_PROMPT) : 0));
}

static bool run_guard(struct sentry *sentry, struct err *err)
{
    AUTO_STRV struct strv argv = {0}, env = {0};
    int ends[2];
    if (!engine_command(sentry->paths, sentry->asked, &argv, err))
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(err, "cannot make a socket");
    AUTO_CLOSE int theirs = ends[1];
    sentry->input = fcntl(ends[0], F_DUPFD_CLOEXEC, 0);
    sentry->guard = conn_open(sentry->loop, ends[0], INIT_REPORT_MAX, &guard_events, sentry);
    if (!sentry->guard)
        return fail(err, "cannot watch a socket");
    engine_environment(&env);
    /* In our session, so that sudo remembers a password for as long as it would in a terminal. */
    sentry->sudo = scope_start(sentry->loop, "guard",
                               &(struct child_options){.argv = &argv,
                                                       .env = &env,
                                                       .input_fd = theirs,
                                                       .in_our_group = true,
                                                       .output = on_sudo_output,
                                                       .done = on_sudo_done,
                                                       .context = sentry});
    return true;
}

void sentry_give_password(struct sentry *sentry, const char *password)
{
    struct err err;
    forget_password(sentry);
    sentry->password = xstrdup(password);
    timer_start(sentry->deadline, ANSWER_MS);
    if (sentry->sudo)
        type_password(sentry);
    else if (!run_guard(sentry, &err))
        give_up(sentry, err.text);
}

static void on_init_frame(void *context, uint8_t type, struct reader *payload)
{
    struct sentry *sentry = context;
    struct err err;
    (void)payload;
    bool made = (type == INIT_LINE_MADE && conn_take_fds(sentry->init, &sentry->line, 1)) ||
                fail(&err, "abx-init has no line for abx-guard");
    conn_close(sentry->init);
    sentry->init = NULL;
    if (!made || !run_guard(sentry, &err))
        give_up(sentry, err.text);
}

static void on_init_ended(void *context)
{
    give_up(context, "abx-init has ended");
}

static struct sentry *sentry_new(const struct sentry_options *options)
{
    struct sentry *sentry = xmalloc(sizeof *sentry);
    *sentry = (struct sentry){.loop = options->loop,
                              .paths = options->paths,
                              .events = options->events,
                              .context = options->context,
                              .socket_path = xstrdup(options->socket_path),
                              .deadline = timer_new(options->loop, on_deadline, sentry),
                              .line = -1,
                              .input = -1};
    strv_append(&sentry->rules, options->rules);
    return sentry;
}

struct sentry *sentry_start(const struct sentry_options *options, int init)
{
    static const struct conn_events events = {.frame = on_init_frame, .ended = on_init_ended};
    struct sentry *sentry = sentry_new(options);
    sentry->init =
        init < 0 ? NULL : conn_open(sentry->loop, init, INIT_REPORT_MAX, &events, sentry);
    if (sentry->init) {
        conn_distrust(sentry->init);
        conn_send(sentry->init, INIT_LINE, NULL, 0);
    }
    timer_start(sentry->deadline, sentry->init ? ANSWER_MS : 0);
    return sentry;
}

struct sentry *sentry_adopt(const struct sentry_options *options)
{
    int socket = sock_connect(options->socket_path);
    if (socket < 0)
        return NULL;
    struct sentry *sentry = sentry_new(options);
    sentry->guard = conn_open(sentry->loop, socket, INIT_REPORT_MAX, &guard_events, sentry);
    if (!sentry->guard) {
        sentry_free(sentry);
        return NULL;
    }
    /* The last server may have ended between an edit and its record. */
    sentry_set_rules(sentry, options->rules);
    return sentry;
}
