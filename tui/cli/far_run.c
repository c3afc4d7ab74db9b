#include "tui/cli/far_run.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/base/watch.h"
#include "backend/remote/dial.h"
#include "backend/remote/job.h"
#include "backend/remote/screening.h"
#include "backend/remote/tunnel.h"
#include "tui/cli/prompt.h"
#include "tui/cli/relay.h"
#include "tui/cli/start.h"

enum {
    CHUNK = 65536,
    SIGNALS_MAX = 3,
    QUESTIONS_MAX = 64
};

struct output {
    struct buf held; /* the start of a character or a colour */
    bool closed, coloured;
};

struct caller {
    struct cli *cli;
    const struct far_run *run;
    struct output outputs[3];
    struct watch *input, *signals;
    struct relay_writer writer;
    int64_t credit; /* how much more input the other side has room for */
    json_object *question;
    int signal_count, questions, tunnels;
    bool input_begun, forwarded, had_cockpit, exited;
    bool forward_failed;
    struct buf about_ports; /* to be said when no cockpit is drawn */
    sigset_t mask;          /* as it was */
};

void far_run_free(struct far_run *run)
{
    strv_free(&run->words);
    buf_free(&run->input);
    strv_free(&run->forwards);
}

static void send_stream(struct caller *self, int fd, const char *bytes, size_t len)
{
    AUTO_BUF struct buf frame = {0};
    buf_u8(&frame, fd);
    buf_add(&frame, bytes, len);
    conn_send(link_conn(self->cli->link), PROTO_STREAM, frame.data, frame.len);
}

/* The third one ends us, in case nothing there listens. */
static void take_signal(void *context)
{
    struct caller *self = context;
    struct signalfd_siginfo info;
    if (read(watch_fd(self->signals), &info, sizeof info) != sizeof info)
        return;
    json_object *request = js_new("op", "interrupt");
    js_set_int(request, "signal", info.ssi_signo);
    link_send(self->cli->link, request, NULL, NULL);
    self->writer.signalled = true;
    if (++self->signal_count >= SIGNALS_MAX) {
        self->cli->status = 128 + (int)info.ssi_signo;
        self->exited = true;
    }
}

static void on_signal(void *context, int events)
{
    (void)events;
    take_signal(context);
}

static void catch_signals(struct caller *self, bool catching)
{
    watch_free(self->signals);
    self->signals = NULL;
    if (catching)
        self->signals = watch_new(uv_default_loop(), relay_catch_signals(), on_signal, self);
    else
        sigprocmask(SIG_SETMASK, &self->mask, NULL);
    if (self->signals)
        watch_want(self->signals, UV_READABLE);
    self->writer.signals = self->signals ? watch_fd(self->signals) : -1;
}

static void on_frame(void *context, uint8_t type, struct reader *payload)
{
    struct caller *self = context;
    int fd = reader_u8(payload);
    if (type != PROTO_STREAM || (fd != STDOUT_FILENO && fd != STDERR_FILENO) ||
        self->outputs[fd].closed)
        return;
    struct output *output = &self->outputs[fd];
    AUTO_BUF struct buf bytes = {0};
    buf_add(isatty(fd) ? &output->held : &bytes, payload->at, payload->left);
    if (output->held.len > 0) {
        buf_drop(&output->held, screening_output(output->held.data, output->held.len, &bytes));
        output->coloured |= strchr(buf_str(&bytes), '\033') != NULL;
    }
    output->closed = !relay_write(&self->writer, fd, bytes.data, bytes.len);
    if (output->closed)
        send_stream(self, fd, "", 0);
}

static void on_input(void *context, int events)
{
    struct caller *self = context;
    char bytes[CHUNK];
    ssize_t n = read(watch_fd(self->input), bytes, sizeof bytes);
    (void)events;
    if (n < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    send_stream(self, STDIN_FILENO, bytes, n > 0 ? n : 0);
    self->credit -= n;
    if (n <= 0) {
        watch_free(self->input);
        self->input = NULL;
    } else if (self->credit <= 0) {
        watch_want(self->input, 0);
    }
}

struct pump {
    struct buf prepared;
    int to;
};

/* In a thread: standard input may be a file, and must stay blocking for its other users. */
static void run_pump(void *context)
{
    struct pump *pump = context;
    char bytes[CHUNK];
    if (pump->prepared.len > 0)
        fd_write_all(pump->to, pump->prepared.data, pump->prepared.len);
    while (pump->prepared.len == 0) {
        poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1);
        ssize_t n = read(STDIN_FILENO, bytes, sizeof bytes);
        if (n > 0 ? !fd_write_all(pump->to, bytes, n)
                  : n == 0 || (errno != EAGAIN && errno != EINTR))
            break;
    }
    close(pump->to);
}

static void begin_input(struct caller *self)
{
    static struct pump pump; /* the thread outlives us */
    pthread_t thread;
    int ends[2];
    self->input_begun = true;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
        pump.to = ends[1];
        buf_add(&pump.prepared, self->run->input.data, self->run->input.len);
        if (uv_thread_create(&thread, run_pump, &pump) == 0 && pthread_detach(thread) == 0)
            self->input = watch_new(uv_default_loop(), ends[0], on_input, self);
    }
    if (self->input) {
        watch_want(self->input, UV_READABLE);
    } else {
        cli_say("cannot pass on the input: out of descriptors or threads");
        self->cli->status = 1;
        self->exited = true;
    }
}

static void on_event(void *context, const char *name, json_object *message)
{
    struct caller *self = context;
    if (strcmp(name, "exit") == 0) {
        self->cli->status = (uint8_t)js_int(message, "status", 1);
        self->exited = true;
    } else if (strcmp(name, "input") == 0 && !self->input_begun) {
        begin_input(self);
    } else if (strcmp(name, "taken") == 0 && self->input) {
        self->credit += (uint32_t)js_int(message, "bytes", 0);
        self->credit = self->credit < JOB_INPUT_WINDOW ? self->credit : JOB_INPUT_WINDOW;
        if (self->credit > 0 &&
            conn_backlog(link_conn(self->cli->link)) < 2 * (size_t)JOB_INPUT_WINDOW)
            watch_want(self->input, UV_READABLE);
    } else if (strcmp(name, "ask") == 0 && !self->question) {
        self->question = json_object_get(message);
    }
}

static const struct link_events events = {.event = on_event, .frame = on_frame};

static void on_tunnel(void *context, const struct child_result *result)
{
    struct caller *self = context;
    self->tunnels--;
    self->forward_failed |= result->status != 0;
    buf_printf(&self->about_ports, "%s%s%s", result->status == 0 && self->run ? "abx-tui: " : "",
               result->status == 0 ? result->out : result->why, result->status == 0 ? "" : "\n");
}

static void open_tunnel(struct caller *self, uint32_t id, const char *forward)
{
    self->tunnels++;
    tunnel_open(uv_default_loop(), &self->cli->paths, self->cli->machine, id, forward, on_tunnel,
                self);
}

/* The other machine says only which session it is. The ports are those that were typed here. */
static void overhear(void *context, json_object *message)
{
    struct caller *self = context;
    if (self->forwarded || strcmp(js_str(message, "event", ""), "started") != 0)
        return;
    self->forwarded = true;
    for (size_t i = 0; i < self->run->forwards.len; i++)
        open_tunnel(self, js_int(js_get(message, "about"), "id", 0), self->run->forwards.items[i]);
}

static void tell_of_ports(struct caller *self, FILE *out)
{
    if (self->about_ports.len > 0)
        fputs(buf_str(&self->about_ports), out);
    buf_free(&self->about_ports);
}

static void await_tunnels(struct caller *self)
{
    while (self->tunnels > 0)
        uv_run(uv_default_loop(), UV_RUN_ONCE);
    tell_of_ports(self, self->run || self->forward_failed ? stderr : stdout);
    if (self->forward_failed && self->cli->status == 0)
        self->cli->status = 1;
}

bool far_run_forward(struct cli *cli, uint32_t session, const char *forward)
{
    struct caller self = {.cli = cli};
    open_tunnel(&self, session, forward);
    await_tunnels(&self);
    return true;
}

static void reset_colours(struct caller *self)
{
    for (int fd = 1; fd < 3; fd++) {
        if (self->outputs[fd].coloured)
            fd_write_all(fd, "\033[m", 3);
        self->outputs[fd].coloured = false;
    }
}

/* A question always says whose it is, so that it cannot pass for one of this machine. */
static void answer_prompt(struct caller *self, json_object *question, json_object *answer)
{
    struct err cancelled;
    AUTO_BUF struct buf text = {0};
    const char *asked = js_str(question, "text", "");
    if (!prompt_possible(self->cli))
        return;
    buf_printf(&text, "[%s] ", self->cli->machine->name);
    text_clean(asked, strlen(asked), "", &text);
    AUTO_FREE char *line = js_bool(question, "secret") ? prompt_secret(buf_str(&text))
                                                       : prompt_line(buf_str(&text), &cancelled);
    js_set_str(answer, "text", line);
}

static bool show_cockpit(struct caller *self, json_object *question, json_object *answer,
                         struct err *err)
{
    struct cli *cli = self->cli;
    AUTO_STRV struct strv names = {0};
    AUTO_JS json_object *request = js_bool(question, "request") ? js_new("op", "held") : NULL;
    struct cockpit_outcome outcome = {0};
    if (self->had_cockpit || !self->run->may_show || !cli_has_terminal())
        return fail(err, "%s asked for a cockpit, which this command does not open",
                    cli->machine->name);
    self->had_cockpit = true;
    js_strv(question, "names", &names);
    for (size_t i = 0; i < names.len; i++)
        if (strchr(names.items[i], ':'))
            return fail(err, "%s named a session of another machine", cli->machine->name);
    if (request)
        js_set(request, "spec", json_object_new_object());
    if (js_bool(question, "trace"))
        js_set(answer, "trace", outcome.trace = json_object_new_object());
    link_listen(cli->link, NULL, NULL);
    link_greet(cli->link);
    if (!start_cockpit_here(cli, &names, request, &outcome, err))
        return false;
    js_set_int(answer, "finished", outcome.finished);
    js_set_int(answer, "exit_code", outcome.exit_code);
    struct err gone;
    if (cli->link)
        link_listen(cli->link, &events, self);
    AUTO_JS json_object *told =
        cli->link ? link_call(cli->link, json_object_get(answer), &gone) : NULL;
    /* The link was replaced meanwhile, and the command there went with the first. */
    self->exited |= !told;
    return told || !outcome.finished || !cli->link || start_take_leave(cli, outcome.finished, err);
}

static bool answer_question(struct caller *self, struct err *err)
{
    AUTO_JS json_object *question = self->question, *answer = js_new("op", "tell");
    bool ok = true;
    self->question = NULL;
    if (++self->questions > QUESTIONS_MAX)
        return fail(err, "%s has asked more than %d questions", self->cli->machine->name,
                    QUESTIONS_MAX);
    catch_signals(self, false);
    reset_colours(self);
    if (js_bool(question, "cockpit")) {
        ok = show_cockpit(self, question, answer, err);
    } else {
        answer_prompt(self, question, answer);
        link_send(self->cli->link, json_object_get(answer), NULL, NULL);
    }
    catch_signals(self, true);
    return ok;
}

static void on_begun(void *context, json_object *reply)
{
    struct caller *self = context;
    struct err err;
    if (link_check(reply, &err))
        return;
    cli_say("%s: %s", self->cli->machine->name, err.text);
    self->cli->status = 1;
    self->exited = true;
}

static bool follow(struct caller *self, struct err *err)
{
    struct cli *cli = self->cli;
    json_object *request = js_new("op", "run");
    js_set_strv(request, "words", &self->run->words);
    js_set_str(request, "dir", self->run->dir);
    js_set_bool(request, "prepared", self->run->input.len > 0);
    js_set_int(request, "terminals",
               isatty(STDIN_FILENO) | isatty(STDOUT_FILENO) << 1 | isatty(STDERR_FILENO) << 2);
    link_send(cli->link, request, on_begun, self);
    bool ok = true;
    while (ok && !self->exited) {
        ok = self->question ? answer_question(self, err) : link_turn(cli->link, err);
        tell_of_ports(self, stderr);
    }
    return ok;
}

bool far_run(struct cli *cli, const struct far_run *run, struct err *err)
{
    struct caller self = {.cli = cli,
                          .run = run,
                          .credit = JOB_INPUT_WINDOW,
                          .writer = {.take_signal = take_signal, .context = &self}};
    if (dial_version_note(cli->link))
        cli_say("%s", dial_version_note(cli->link));
    sigprocmask(SIG_BLOCK, NULL, &self.mask);
    catch_signals(&self, true);
    link_listen(cli->link, &events, &self);
    dial_overhear(cli->link, overhear, &self);
    bool ok = follow(&self, err);
    catch_signals(&self, false);
    watch_free(self.input);
    link_close(cli->link);
    cli->link = NULL;
    reset_colours(&self);
    for (int fd = 1; fd < 3; fd++)
        buf_free(&self.outputs[fd].held);
    json_object_put(self.question);
    await_tunnels(&self);
    errno = self.writer.error;
    return ok && (!errno || fail_errno(err, "cannot write the output"));
}
