#include "backend/remote/dial.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/base/watch.h"
#include "backend/policy/policy.h"
#include "backend/proto/version.h"
#include "backend/remote/screening.h"
#include "backend/remote/ssh.h"

enum {
    DIAL_TIMEOUT_S = 30,
    SLOW_LOGIN_MS = 2000,
    BANNER_MAX = 16384,
    LAST_WORDS_MS = 1000,
    SILENT_BEATS_MAX = 10,
    CHATTER_MAX = 1 << 20, /* from a login script */
    CHUNK = 16384,
    BACKLOG_MAX = 4 * PROTO_PASTE_MAX,
    TEXT_MAX = 64 << 20,
    MESSAGES_PER_SECOND = 1000,
    ALERTS_PER_SECOND = 20
};

/* It lives on as the link's carrier, and goes with the link. */
struct dial {
    struct link_carrier carrier;
    uv_loop_t *loop;
    const struct paths *paths;
    struct dial_options options; /* `done` is NULL once it has been called */
    struct machine machine;
    struct strv policy;
    struct child *ssh;
    struct watch *watch; /* until the marker has come */
    struct buf chatter;
    struct buf banner; /* what ssh has said of a login that may ask */
    size_t banner_shown;
    struct timer *slow;
    struct link *link;
    struct timer *deadline, *rest, *pulse;
    uint64_t received; /* at the last pulse */
    int silent_beats;
    void (*hear)(void *context, json_object *message);
    void *hearer;
    struct dial_failure failure; /* what the deadline will tell */
    char *home, *version_note;
    struct ration messages, alerts;
    uint64_t share;
};

static void release(struct link_carrier *carrier)
{
    struct dial *dial = (struct dial *)carrier;
    if (dial->ssh) {
        child_cancel(dial->ssh);
        child_abandon(dial->ssh);
    }
    watch_free(dial->watch);
    timer_free(dial->deadline);
    timer_free(dial->rest);
    timer_free(dial->slow);
    buf_free(&dial->banner);
    timer_free(dial->pulse);
    machine_free(&dial->machine);
    strv_free(&dial->policy);
    buf_free(&dial->chatter);
    free(dial->home);
    free(dial->version_note);
    free(dial);
}

void dial_cancel(struct dial *dial)
{
    if (dial && dial->link)
        link_close(dial->link);
    else if (dial)
        release(&dial->carrier);
}

/* Tells of the failure that was noted last. The dial may be gone afterwards. */
static void give_up(void *context)
{
    struct dial *dial = context;
    struct dial_options options = dial->options;
    struct dial_failure failure = dial->failure;
    if (!options.done) {
        link_lose(dial->link, failure.why.text);
        return;
    }
    dial_cancel(dial);
    options.done(options.context, NULL, &failure);
}

static struct err *note(struct dial *dial, enum dial_trouble trouble, const char *brief)
{
    dial->failure = (struct dial_failure){trouble, .brief = brief};
    return &dial->failure.why;
}

static void on_ssh_ended(void *context, const struct child_result *result)
{
    struct dial *dial = context;
    AUTO_BUF struct buf said = {0};
    /* ssh ends its own lines with CR LF, and the CR has become a question mark. */
    for (const char *c = result->why; *c; c++)
        if (!text_starts(c, "?\n"))
            buf_u8(&said, *c);
    dial->ssh = NULL;
    if (dial->options.done)
        ssh_explain(&dial->machine,
                    &(struct child_result){.status = result->status, .why = buf_str(&said)},
                    &dial->failure);
    else if (result->status != 0)
        fail(&dial->failure.why, "the link to %s was lost: %s", dial->machine.name, buf_str(&said));
    /* What it had already passed on is read first. */
    if (dial->options.done || timer_running(dial->deadline))
        timer_start(dial->deadline, 0);
}

static void on_stream_ended(struct link_carrier *carrier)
{
    struct dial *dial = (struct dial *)carrier;
    timer_start(dial->deadline, dial->ssh ? LAST_WORDS_MS : 0);
}

static void on_rested(void *context)
{
    struct dial *dial = context;
    conn_pause(link_conn(dial->link), !link_alive(dial->link));
}

static void rest(struct dial *dial, uint64_t milliseconds)
{
    if (milliseconds == 0 || timer_running(dial->rest))
        return;
    conn_pause(link_conn(dial->link), true);
    timer_start(dial->rest, milliseconds);
}

static void on_spent(void *context, uint64_t microseconds)
{
    struct dial *dial = context;
    uv_update_time(dial->loop);
    rest(dial, share_take(&dial->share, uv_hrtime() / 1000, microseconds));
    if (conn_backlog(link_conn(dial->link)) <= BACKLOG_MAX)
        return;
    fail(&dial->failure.why, "the link to %s was lost: it does not read what it is sent",
         dial->machine.name);
    give_up(dial);
}

/* Beats are counted, and not time, which also passes while this process is held up. */
static void on_pulse(void *context)
{
    struct dial *dial = context;
    uint64_t received = conn_received(link_conn(dial->link));
    dial->silent_beats = received == dial->received ? dial->silent_beats + 1 : 0;
    dial->received = received;
    if (dial->silent_beats < SILENT_BEATS_MAX) {
        timer_start(dial->pulse, PROTO_BEAT_MS);
        return;
    }
    fail(&dial->failure.why, "the link to %s was lost: nothing has come for %d s",
         dial->machine.name, SILENT_BEATS_MAX * PROTO_BEAT_MS / 1000);
    /* Nothing may echo a beat from now on, or what was typed meanwhile would be acted on. */
    give_up(dial);
}

static void echo_beat(struct dial *dial, struct reader payload)
{
    if (payload.left == sizeof(uint32_t))
        conn_send(link_conn(dial->link), PROTO_BEAT, payload.at, payload.left);
    if (!timer_running(dial->pulse))
        timer_start(dial->pulse, PROTO_BEAT_MS);
}

static bool is_alert(uint8_t type, json_object *message)
{
    const char *event = js_str(message, "event", "");
    return type == PROTO_CLIPBOARD || strcmp(event, "bell") == 0 || strcmp(event, "notify") == 0;
}

static bool admit(struct link_carrier *carrier, uint8_t type, struct reader payload,
                  json_object *message)
{
    struct dial *dial = (struct dial *)carrier;
    uint64_t now = uv_now(dial->loop);
    if (type == PROTO_JSON)
        rest(dial, ration_take(&dial->messages, now, MESSAGES_PER_SECOND));
    if (type == PROTO_BEAT) {
        echo_beat(dial, payload);
        return false;
    }
    screening_message(message);
    if (message && dial->hear)
        dial->hear(dial->hearer, message);
    return !is_alert(type, message) || ration_take(&dial->alerts, now, ALERTS_PER_SECOND) == 0;
}

static void on_lost_early(void *context)
{
    struct dial *dial = context;
    fail(note(dial, DIAL_PROGRAM, "no answer"), "%s: %s", dial->machine.name, link_why(dial->link));
    timer_start(dial->deadline, 0);
}

static void on_greeted(void *context, json_object *reply)
{
    struct dial *dial = context;
    struct dial_options options = dial->options;
    struct version ours = version_ours, theirs = version_read(reply);
    const char *name = dial->machine.name, *error = js_str(reply, "error", NULL);
    int order = version_compare(&theirs);
    if (error)
        fail(note(dial, DIAL_PROGRAM, "no server"), "%s: %s", name, error);
    else if (!version_understands(&theirs))
        fail(note(dial, DIAL_PROGRAM, order < 0 ? "older abx-tui" : "newer abx-tui"),
             "%s has abx-tui %s, which has no protocol in common with %s here; upgrade %s", name,
             theirs.text, ours.text, order < 0 ? "it there" : "it here");
    if (error || !version_understands(&theirs)) {
        give_up(dial);
        return;
    }
    if (order != 0)
        dial->version_note = xasprintf("%s has abx-tui %s, and this is %s; what only the newer one "
                                       "has works once you upgrade %s",
                                       name, theirs.text, ours.text, order < 0 ? "there" : "here");
    dial->home = text_cleaned(js_str(reply, "home", "/"));
    dial->options.done = NULL;
    timer_stop(dial->deadline);
    fail(&dial->failure.why, "the server on %s closed the connection", dial->machine.name);
    link_listen(dial->link, NULL, NULL);
    if (!options.for_command)
        link_greet(dial->link);
    options.done(options.context, dial->link, NULL);
}

static void greet(struct dial *dial, int fd)
{
    static const struct link_events events = {.lost = on_lost_early};
    struct err err;
    dial->link = link_carried(dial->loop, dial->paths, fd, &dial->carrier, &err);
    if (!dial->link) {
        *note(dial, DIAL_UNREACHABLE, "failed") = err;
        give_up(dial);
        return;
    }
    json_object *request = js_new("op", "bridge");
    version_describe(request);
    js_set_bool(request, "connect", !dial->options.for_command);
    js_set_strv(request, "policy", &dial->policy);
    conn_meter(link_conn(dial->link), on_spent, dial);
    link_listen(dial->link, &events, dial);
    link_send(dial->link, request, on_greeted, dial);
}

/* Nothing is sent before the marker, since a login script might read it. */
static void on_chatter(void *context, int events)
{
    struct dial *dial = context;
    struct buf *text = &dial->chatter;
    size_t from = text->len - zmin(text->len, strlen(SSH_MARKER));
    ssize_t n = read(watch_fd(dial->watch), buf_room(text, CHUNK), CHUNK);
    (void)events;
    if (n < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (n <= 0) {
        watch_want(dial->watch, 0);
        return;
    }
    text->len += n;
    if (memmem(text->data + from, text->len - from, SSH_MARKER, strlen(SSH_MARKER))) {
        int fd = fcntl(watch_fd(dial->watch), F_DUPFD_CLOEXEC, 0);
        watch_free(dial->watch);
        dial->watch = NULL;
        buf_free(text);
        timer_start(dial->deadline, DIAL_TIMEOUT_S * 1000ULL);
        greet(dial, fd);
    } else if (text->len > CHATTER_MAX) {
        fail(note(dial, DIAL_PROGRAM, "no answer"),
             "%s printed more than 1 MiB and did not start abx-tui; see to its login scripts",
             dial->machine.name);
        give_up(dial);
    }
}

/* A login that takes long may be waiting for something that only its banner tells of. */
static void show_banner(void *context)
{
    struct dial *dial = context;
    AUTO_BUF struct buf clean = {0};
    if (!dial->watch)
        return;
    text_clean(buf_str(&dial->banner) + dial->banner_shown, dial->banner.len - dial->banner_shown,
               "\n\r\t", &clean);
    dial->banner_shown = dial->banner.len;
    fd_write_all(STDERR_FILENO, clean.data, clean.len);
}

static void on_ssh_output(void *context, const char *bytes, size_t len)
{
    struct dial *dial = context;
    if (!dial->watch || !dial->options.prompts)
        return;
    buf_add(&dial->banner, bytes, zmin(len, BANNER_MAX - dial->banner.len));
    if (!timer_running(dial->slow))
        timer_start(dial->slow, SLOW_LOGIN_MS);
}

/* With no terminal of its own and no helper, not even a jump host's ssh can ask anything. */
static bool start_ssh(struct dial *dial, const struct dial_options *options, struct err *err)
{
    AUTO_STRV struct strv argv = {0}, env = {0};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(err, "cannot start ssh");
    AUTO_CLOSE int theirs = ends[1];
    if (!(dial->watch = watch_new(dial->loop, ends[0], on_chatter, dial)))
        return fail(err, "cannot poll ssh");
    watch_want(dial->watch, UV_READABLE);
    strv_take(&argv, paths_installed(dial->paths));
    strv_add_all(&argv, "server", "ssh");
    ssh_arguments(options, &argv);
    strv_extend(&env, (const char *const *)environ);
    if (!options->prompts)
        strv_setenv(&env, "SSH_ASKPASS_REQUIRE", "never");
    dial->ssh = child_start(dial->loop, &(struct child_options){.argv = &argv,
                                                                .env = &env,
                                                                .pass_fd = theirs,
                                                                .in_our_group = options->prompts,
                                                                .output = on_ssh_output,
                                                                .done = on_ssh_ended,
                                                                .context = dial});
    return true;
}

struct dial *dial_start(uv_loop_t *loop, const struct paths *paths,
                        const struct dial_options *options)
{
    struct dial *dial = xcalloc(1, sizeof *dial);
    struct err err;
    *dial = (struct dial){.carrier = {admit, on_stream_ended, release, screening_fits, TEXT_MAX},
                          .loop = loop,
                          .paths = paths,
                          .options = *options,
                          .deadline = timer_new(loop, give_up, dial),
                          .slow = timer_new(loop, show_banner, dial),
                          .rest = timer_new(loop, on_rested, dial),
                          .pulse = timer_new(loop, on_pulse, dial)};
    machine_copy(options->machine, &dial->machine);
    uv_update_time(loop);
    if (!policy_export(paths, options->policy_dir, &dial->policy, &err) ||
        !start_ssh(dial, options, &err)) {
        AUTO_FREE char *clean = text_cleaned(err.text);
        fail(note(dial, DIAL_UNREACHABLE, "not tried"), "%s", clean);
        timer_start(dial->deadline, 0);
        return dial;
    }
    fail(note(dial, DIAL_SILENT, "no answer"), "%s did not answer within %d s", dial->machine.name,
         DIAL_TIMEOUT_S);
    if (!options->prompts)
        timer_start(dial->deadline, DIAL_TIMEOUT_S * 1000ULL);
    return dial;
}

void dial_interrupt(struct dial *dial)
{
    if (dial->ssh)
        child_cancel(dial->ssh);
}

static const struct dial *dial_of(const struct link *link)
{
    return (const struct dial *)link_carrier(link);
}

const struct machine *dial_machine(const struct link *link)
{
    return dial_of(link) ? &dial_of(link)->machine : NULL;
}

const char *dial_home(const struct link *link)
{
    return dial_of(link) ? dial_of(link)->home : NULL;
}

const char *dial_version_note(const struct link *link)
{
    return dial_of(link) ? dial_of(link)->version_note : NULL;
}

bool dial_fell_silent(const struct link *link)
{
    return dial_of(link) && dial_of(link)->silent_beats >= SILENT_BEATS_MAX;
}

void dial_overhear(struct link *link, void (*hear)(void *context, json_object *message),
                   void *context)
{
    struct dial *dial = (struct dial *)link_carrier(link);
    dial->hear = hear;
    dial->hearer = context;
}
