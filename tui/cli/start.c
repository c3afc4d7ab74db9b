#include "tui/cli/start.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/login/manager.h"
#include "backend/remote/console.h"
#include "backend/remote/screening.h"
#include "tui/cli/prompt.h"
#include "tui/cli/relay.h"
#include "tui/cli/work.h"
#include "tui/cockpit/run.h"

enum {
    FAREWELL_ROWS = 1000
};

struct launch {
    struct cli *cli;
    uint32_t id;
    json_object *about; /* the session, as last told */
    int pipes[3];
    bool started, ended, failed;
    struct err error;
};

static void on_event(void *context, const char *name, json_object *message)
{
    struct launch *launch = context;
    if (js_get(message, "about")) {
        json_object_put(launch->about);
        launch->about = json_object_get(js_get(message, "about"));
    }
    if (strcmp(name, "progress") == 0 && console_is_terminal(STDERR_FILENO)) {
        const char *text = js_str(message, "text", "");
        AUTO_BUF struct buf clean = {0};
        text_clean(text, strlen(text), "\n\r\t", &clean);
        fputs(buf_str(&clean), stderr);
    } else if (strcmp(name, "password") == 0) {
        prompt_password(launch->cli, message);
    } else if (strcmp(name, "started") == 0) {
        launch->started = true;
        console_send(json_object_get(message));
        AUTO_STRV struct strv warnings = {0};
        if (!js_str(launch->about, "parent", NULL))
            js_strv(launch->about, "warnings", &warnings);
        for (size_t i = 0; i < warnings.len; i++)
            cli_say("%s", warnings.items[i]);
    } else if (strcmp(name, "ended") == 0) {
        launch->ended = true;
        cli_say_alarms(launch->about);
        if (launch->cli->trace)
            js_set(launch->cli->trace, "hosts", json_object_get(js_get(message, "hosts")));
        launch->failed = !link_check(message, &launch->error);
    }
}

static void on_frame(void *context, uint8_t type, struct reader *payload)
{
    struct launch *launch = context;
    (void)payload;
    if (type == PROTO_PIPES)
        conn_take_fds(link_conn(launch->cli->link), launch->pipes, 3);
}

static const struct link_events events = {.event = on_event, .frame = on_frame};

static bool await_start(struct launch *launch, json_object *request, struct err *err)
{
    AUTO_JS json_object *reply = link_call(launch->cli->link, json_object_get(request), err);
    if (!reply)
        return false;
    launch->id = js_int(js_get(reply, "session"), "id", 0);
    while (!launch->started && !launch->ended)
        if (!link_turn(launch->cli->link, err))
            return false;
    return launch->started ||
           fail(err, "cannot start %s: %s", js_str(launch->about, "name", ""), launch->error.text);
}

static bool run_piped(struct launch *launch, struct err *err)
{
    if (!relay_run(launch->cli, launch->id, launch->pipes, &launch->ended, err))
        return false;
    int64_t code = js_int(launch->about, "exit_code", -1);
    launch->cli->status = (int)code;
    work_say_kept(launch->about);
    return code >= 0 || fail(err, "%s", js_str(launch->about, "reason", "it was stopped"));
}

bool start_session(struct cli *cli, json_object *request, bool detach, struct err *err)
{
    if (!detach && cli_has_terminal())
        return start_cockpit(cli, NULL, request, err);
    if (!cli_connect(cli, err))
        return false;
    struct launch launch = {.cli = cli, .pipes = {-1, -1, -1}};
    js_set_bool(request, "piped", !detach);
    js_set_bool(request, "prompts", prompt_possible(cli));
    link_listen(cli->link, &events, &launch);
    bool ok = await_start(&launch, request, err);
    if (ok && detach)
        puts(js_str(launch.about, "name", ""));
    else if (ok)
        ok = run_piped(&launch, err);
    const char *remedy = js_str(launch.about, "linger_remedy", NULL);
    static bool warned;
    if (ok && detach && remedy && !warned && manager_may_warn()) {
        warned = true;
        cli_say(MANAGER_LINGER_WARNING "; run \"%s\"", remedy);
    }
    link_listen(cli->link, NULL, NULL);
    json_object_put(launch.about);
    return ok;
}

static bool feed(struct launch *launch, const struct buf *input, struct err *err)
{
    AUTO_BUF struct buf said = {0};
    signal(SIGPIPE, SIG_IGN);
    fd_write_all(launch->pipes[0], input->data, input->len);
    fd_close(&launch->pipes[0]);
    fd_read_all(launch->pipes[2], sizeof err->text, &said);
    while (!launch->ended)
        if (!link_turn(launch->cli->link, err))
            return false;
    return js_int(launch->about, "exit_code", -1) == 0 ||
           fail(err, "%s", text_trim(buf_str(&said)));
}

bool start_fed(struct cli *cli, json_object *request, const struct buf *input, struct err *err)
{
    struct launch launch = {.cli = cli, .pipes = {-1, -1, -1}};
    js_set_bool(request, "piped", true);
    link_listen(cli->link, &events, &launch);
    bool ok = await_start(&launch, request, err) && feed(&launch, input, err);
    link_listen(cli->link, NULL, NULL);
    json_object_put(launch.about);
    for (size_t i = 0; i < COUNT(launch.pipes); i++)
        fd_close(&launch.pipes[i]);
    return ok;
}

/* What a finished command printed stays on the terminal, as if it had run there. */
bool start_take_leave(struct cli *cli, uint32_t id, struct err *err)
{
    json_object *request = link_request("capture", id);
    js_set_int(request, "history", FAREWELL_ROWS);
    js_set_bool(request, "join", true);
    js_set_bool(request, "ansi", true);
    AUTO_JS json_object *screen = link_call(cli->link, request, err);
    if (!screen)
        return true; /* someone else has removed it */
    struct buf *text = link_text(cli->link);
    while (text->len > 0 && text->data[text->len - 1] == '\n')
        text->len--;
    AUTO_BUF struct buf screened = {0};
    if (cli->machine && text->len > 0)
        screening_output(text->data, text->len, &screened);
    if (text->len > 0)
        printf(cli->machine ? "%s\033[m\n" : "%s\n", buf_str(cli->machine ? &screened : text));
    fflush(stdout);
    AUTO_JS json_object *stopped = link_call(cli->link, link_request("stop", id), err);
    cli_say_alarms(js_get(stopped, "session"));
    work_say_kept(js_get(stopped, "session"));
    return stopped != NULL;
}

bool start_cockpit_here(struct cli *cli, const struct strv *names, json_object *request,
                        struct cockpit_outcome *outcome, struct err *err)
{
    if (!cli_connect(cli, err) ||
        !cockpit_run(uv_default_loop(), &cli->paths, &cli->link, names, request, outcome, err))
        return false;
    if (outcome->signal_number) {
        signal(outcome->signal_number, SIG_DFL);
        raise(outcome->signal_number);
    }
    if (*outcome->message)
        puts(outcome->message);
    cli->status = outcome->exit_code;
    return true;
}

/* It runs on the user's machine. The bridge keeps the request, with the keys in it, on this one. */
static bool ask_for_cockpit(struct cli *cli, const struct strv *names, json_object *request,
                            struct cockpit_outcome *outcome, struct err *err)
{
    if (!cli_connect(cli, err))
        return false;
    json_object *question = js_new("event", "ask");
    js_set_bool(question, "cockpit", true);
    js_set_bool(question, "trace", cli->trace);
    js_set(question, "request", json_object_get(request));
    if (names)
        js_set_strv(question, "names", names);
    AUTO_JS json_object *answer = console_ask(question);
    json_object *trace = js_get(answer, "trace");
    if (cli->trace && json_object_is_type(trace, json_type_object)) {
        json_object_object_foreach(trace, key, value)
            js_set(cli->trace, key, json_object_get(value));
    }
    outcome->finished = js_int(answer, "finished", 0);
    cli->status = (int)js_int(answer, "exit_code", 0);
    /* The server may have been replaced meanwhile. */
    link_close(cli->link);
    cli->link = NULL;
    return (answer || fail(err, "the link was lost")) &&
           (!outcome->finished || cli_connect(cli, err));
}

bool start_cockpit(struct cli *cli, const struct strv *names, json_object *request, struct err *err)
{
    /* The cockpit finds those of the form HOST:NAME. */
    for (size_t i = 0; names && i < names->len; i++) {
        if (strchr(names->items[i], ':'))
            continue;
        json_object *question = js_new("op", "get");
        js_set_str(question, "session", names->items[i]);
        AUTO_JS json_object *found = cli_call(cli, question, err);
        if (!found)
            return false;
    }
    if (!cli_has_terminal())
        return fail(err, "the cockpit needs a terminal (over ssh, use \"ssh -t\"); scripts can use "
                         "list, send, capture and wait");
    struct cockpit_outcome outcome = {.trace = cli->trace};
    return (console_is_far() ? ask_for_cockpit : start_cockpit_here)(cli, names, request, &outcome,
                                                                     err) &&
           (!outcome.finished || cli->trace || !cli->link ||
            start_take_leave(cli, outcome.finished, err));
}
