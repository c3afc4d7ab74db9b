#include "backend/server/warden.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/sock.h"
#include "backend/base/text.h"
#include "backend/base/watch.h"
#include "backend/proto/conn.h"
#include "backend/proto/init.h"
#include "backend/rules/engine.h"
#include "backend/rules/guard.h"
#include "backend/server/process.h"

enum {
    ANSWER_MS = 30000
};

struct warden {
    uv_loop_t *loop;
    const struct paths *paths;
    const struct warden_events *events;
    void *context;
    char *socket_path;
    struct strv rules;
    struct timer *deadline;
    struct conn *init, *guard;
    int line;  /* from abx-init, until the guard has it */
    int input; /* our end of sudo's input, for the password */
    struct child *sudo;
    char *password; /* only until sudo prompts for it */
    bool asked, applied;
};

static void forget_password(struct warden *warden)
{
    if (warden->password)
        explicit_bzero(warden->password, strlen(warden->password));
    free(warden->password);
    warden->password = NULL;
}

static void close_guard(struct warden *warden)
{
    conn_close(warden->guard);
    warden->guard = NULL;
    fd_close(&warden->input);
}

void warden_free(struct warden *warden)
{
    if (!warden)
        return;
    /* sudo and a guard that is still starting both end when their input does. */
    if (warden->sudo)
        child_abandon(warden->sudo);
    close_guard(warden);
    conn_close(warden->init);
    fd_close(&warden->line);
    forget_password(warden);
    timer_free(warden->deadline);
    strv_free(&warden->rules);
    free(warden->socket_path);
    free(warden);
}

static void give_up(struct warden *warden, const char *why)
{
    warden->events->failed(warden->context, why);
}

static void on_deadline(void *context)
{
    struct warden *warden = context;
    give_up(warden, warden->guard ? "abx-guard does not answer" : "abx-init does not answer");
}

void warden_set_rules(struct warden *warden, const struct strv *rules)
{
    AUTO_BUF struct buf payload = {0};
    init_rules_write(rules, &payload);
    conn_send(warden->guard, GUARD_RULES, payload.data, payload.len);
    timer_start(warden->deadline, ANSWER_MS);
}

static void on_hello(struct warden *warden)
{
    struct err err;
    AUTO_CLOSE int listener = sock_listen(warden->socket_path);
    forget_password(warden);
    fd_close(&warden->input);
    if (listener < 0 ||
        !conn_send_fds(warden->guard, GUARD_ATTACH, (int[]){listener, warden->line}, 2)) {
        fail_errno(&err, "cannot give abx-guard its sockets");
        give_up(warden, err.text);
        return;
    }
    fd_close(&warden->line);
    warden_set_rules(warden, &warden->rules);
}

static void on_guard_frame(void *context, uint8_t type, struct reader *payload)
{
    struct warden *warden = context;
    if (type == GUARD_HELLO) {
        on_hello(warden);
    } else if (type == GUARD_APPLIED) {
        warden->applied = true;
        timer_stop(warden->deadline);
        warden->events->applied(warden->context);
    } else if (type == GUARD_DONE) {
        warden->events->done(warden->context);
    } else if (type == INIT_DENIED) {
        AUTO_FREE char *rule = NULL, *command_line = NULL;
        process_read_command(payload, &rule, &command_line);
        warden->events->denied(warden->context, rule, command_line);
    } else if (type == INIT_DENIALS_LOST) {
        AUTO_FREE char *remark = process_lost_remark(reader_u32(payload));
        warden->events->denied(warden->context, "", remark);
    }
}

static void on_guard_ended(void *context)
{
    struct warden *warden = context;
    close_guard(warden);
    /* While sudo runs, it has the better explanation. */
    if (warden->applied || !warden->sudo)
        give_up(warden, "abx-guard has died");
}

static const struct conn_events guard_events = {.frame = on_guard_frame, .ended = on_guard_ended};

static void ask(struct warden *warden)
{
    bool again = warden->asked;
    warden->asked = true;
    timer_stop(warden->deadline);
    warden->events->password(warden->context, again);
}

static void type_password(struct warden *warden)
{
    sock_send(warden->input, warden->password, strlen(warden->password), NULL, 0);
    sock_send(warden->input, "\n", 1, NULL, 0);
    forget_password(warden);
}

static void on_sudo_output(void *context, const char *bytes, size_t len)
{
    struct warden *warden = context;
    if (!memmem(bytes, len, ENGINE_PROMPT, strlen(ENGINE_PROMPT)))
        return;
    if (warden->password)
        type_password(warden);
    else
        ask(warden);
}

static void on_sudo_done(void *context, const struct child_result *result)
{
    struct warden *warden = context;
    warden->sudo = NULL;
    if (warden->applied || (result->status == 0 && warden->guard))
        return;
    close_guard(warden);
    const char *last = strrchr(result->why, '\n');
    last = last ? last + 1 : result->why;
    /* Asking before sudo does means that declining is not a failed login, which can lock one out.
     */
    if (!warden->asked && engine_wants_password(last))
        ask(warden);
    else
        give_up(warden, last + (text_starts(last, ENGINE_PROMPT) ? strlen(ENGINE_PROMPT) : 0));
}

static bool run_guard(struct warden *warden, struct err *err)
{
    AUTO_STRV struct strv argv = {0}, env = {0};
    int ends[2];
    if (!engine_command(warden->paths, warden->asked, &argv, err))
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(err, "cannot make a socket");
    AUTO_CLOSE int theirs = ends[1];
    warden->input = fcntl(ends[0], F_DUPFD_CLOEXEC, 0);
    warden->guard = conn_open(warden->loop, ends[0], INIT_REPORT_MAX, &guard_events, warden);
    if (!warden->guard)
        return fail(err, "cannot watch a socket");
    engine_environment(&env);
    /* In our session, so that sudo remembers a password for as long as it would in a terminal. */
    warden->sudo = child_start(warden->loop, &(struct child_options){.argv = &argv,
                                                                     .env = &env,
                                                                     .input_fd = theirs,
                                                                     .in_our_group = true,
                                                                     .output = on_sudo_output,
                                                                     .done = on_sudo_done,
                                                                     .context = warden});
    return true;
}

void warden_give_password(struct warden *warden, const char *password)
{
    struct err err;
    forget_password(warden);
    warden->password = xstrdup(password);
    timer_start(warden->deadline, ANSWER_MS);
    if (warden->sudo)
        type_password(warden);
    else if (!run_guard(warden, &err))
        give_up(warden, err.text);
}

static void on_init_frame(void *context, uint8_t type, struct reader *payload)
{
    struct warden *warden = context;
    struct err err;
    (void)payload;
    bool made = (type == INIT_LINE_MADE && conn_take_fds(warden->init, &warden->line, 1)) ||
                fail(&err, "abx-init has no line for abx-guard");
    conn_close(warden->init);
    warden->init = NULL;
    if (!made || !run_guard(warden, &err))
        give_up(warden, err.text);
}

static void on_init_ended(void *context)
{
    give_up(context, "abx-init has ended");
}

static struct warden *warden_new(const struct warden_options *options)
{
    struct warden *warden = xmalloc(sizeof *warden);
    *warden = (struct warden){.loop = options->loop,
                              .paths = options->paths,
                              .events = options->events,
                              .context = options->context,
                              .socket_path = xstrdup(options->socket_path),
                              .deadline = timer_new(options->loop, on_deadline, warden),
                              .line = -1,
                              .input = -1};
    strv_append(&warden->rules, options->rules);
    return warden;
}

struct warden *warden_start(const struct warden_options *options, int init)
{
    static const struct conn_events events = {.frame = on_init_frame, .ended = on_init_ended};
    struct warden *warden = warden_new(options);
    warden->init =
        init < 0 ? NULL : conn_open(warden->loop, init, INIT_REPORT_MAX, &events, warden);
    if (warden->init)
        conn_send(warden->init, INIT_LINE, NULL, 0);
    timer_start(warden->deadline, warden->init ? ANSWER_MS : 0);
    return warden;
}

struct warden *warden_adopt(const struct warden_options *options)
{
    int socket = sock_connect(options->socket_path);
    if (socket < 0)
        return NULL;
    struct warden *warden = warden_new(options);
    warden->guard = conn_open(warden->loop, socket, INIT_REPORT_MAX, &guard_events, warden);
    if (!warden->guard) {
        warden_free(warden);
        return NULL;
    }
    /* The last server may have ended between an edit and its record. */
    warden_set_rules(warden, options->rules);
    return warden;
}
