/*
 * The runner takes one packet at a time: the host's name, with the text in a memfd. It answers
 * with one packet: the verdict's number in a byte, then the reason.
 */
#include "backend/egress/inspect/classifier.h"

#include <errno.h>
#include <poll.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/sock.h"
#include "backend/base/text.h"
#include "backend/base/watch.h"
#include "backend/egress/inspect/detach.h"

enum {
    PACKET_MAX = 320,
    WAITING_MAX = 64,
    GRACE_S = 10, /* for the runner to kill a late command and say so */
};

struct classifier_call {
    struct classifier_call *next;
    char *host;
    int text_fd;
    const char *failure; /* it will not be sent */
    classifier_done *done;
    void *context;
};

struct classifier {
    struct watch *runner; /* NULL once it has gone */
    struct timer *deadline, *later;
    unsigned seconds;
    struct classifier_call *calls; /* the first is with the runner, if `busy` */
    bool busy;
};

struct command {
    const struct strv *argv;
    unsigned seconds;
};

static void answer(enum classifier_verdict verdict, const char *preface, const char *reason)
{
    char packet[PACKET_MAX];
    AUTO_FREE char *line = xstrndup(reason, strcspn(reason, "\r\n"));
    snprintf(packet, sizeof packet, "%c%s%s", '0' + verdict, preface, line);
    sock_send(STDIN_FILENO, packet, strlen(packet), NULL, 0);
}

static void on_command_done(void *context, const struct child_result *result)
{
    static const char *const words[] = {
        [CLASSIFIER_ALLOW] = "allow", [CLASSIFIER_ASK] = "ask", [CLASSIFIER_BLOCK] = "block"};
    (void)context;
    if (result->status != 0) {
        answer(CLASSIFIER_BLOCK, "the classifier failed: ", result->why);
        return;
    }
    const char *said = result->out + strspn(result->out, " \t\r\n");
    size_t len = strcspn(said, ": \t\r\n");
    const char *reason = said + len + strspn(said + len, ": \t\r\n");
    for (size_t i = 0; i < COUNT(words); i++) {
        if (len == strlen(words[i]) && strncasecmp(said, words[i], len) == 0) {
            answer(i, "the classifier says: ", *reason ? reason : words[i]);
            return;
        }
    }
    answer(CLASSIFIER_BLOCK, "the classifier did not print allow, ask or block", "");
}

static void serve(const void *context)
{
    const struct command *command = context;
    const struct passwd *user = getenv("HOME") ? NULL : getpwuid(getuid());
    AUTO_STRV struct strv env = {0};
    strv_add_all(&env, "PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8");
    if (user || getenv("HOME"))
        strv_setenv(&env, "HOME", user ? user->pw_dir : getenv("HOME"));
    uv_loop_t loop;
    if (uv_loop_init(&loop) < 0)
        return;
    for (;;) {
        char host[PACKET_MAX] = "";
        int fds[SOCK_FDS_MAX];
        size_t count = 0;
        while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1) < 0 && errno == EINTR)
            continue;
        if (sock_receive(STDIN_FILENO, host, sizeof host - 1, fds, &count) <= 0 || count != 1)
            return;
        strv_setenv(&env, "ABX_HOST", host);
        child_start(&loop, &(struct child_options){.argv = command->argv,
                                                   .env = &env,
                                                   .input_fd = fds[0],
                                                   .timeout_s = command->seconds,
                                                   .done = on_command_done});
        close(fds[0]);
        uv_run(&loop, UV_RUN_DEFAULT);
    }
}

static void free_call(struct classifier_call *call)
{
    fd_close(&call->text_fd);
    free(call->host);
    free(call);
}

static void finish_first(struct classifier *classifier, enum classifier_verdict verdict,
                         const char *reason)
{
    struct classifier_call *call = classifier->calls;
    classifier->calls = call->next;
    classifier->busy = false;
    timer_stop(classifier->deadline);
    timer_start(classifier->later, 0);
    if (call->done)
        call->done(call->context, verdict, reason);
    free_call(call);
}

static void on_runner_gone(void *context)
{
    struct classifier *classifier = context;
    watch_free(classifier->runner);
    classifier->runner = NULL;
    classifier->busy = false;
    timer_start(classifier->later, 0);
}

static void send_first(void *context)
{
    struct classifier *classifier = context;
    struct classifier_call *call = classifier->calls;
    if (!call || classifier->busy)
        return;
    if (call->failure || !call->done) {
        finish_first(classifier, CLASSIFIER_BLOCK, call->failure);
        return;
    }
    classifier->busy =
        classifier->runner && sock_send(watch_fd(classifier->runner), call->host,
                                        strlen(call->host) + 1, &call->text_fd, 1) > 0;
    if (classifier->busy)
        timer_start(classifier->deadline, (classifier->seconds + GRACE_S) * 1000ULL);
    else
        finish_first(classifier, CLASSIFIER_BLOCK,
                     "the process that runs the classifier has gone; restart the session");
}

static void on_answer(void *context, int events)
{
    struct classifier *classifier = context;
    char packet[PACKET_MAX] = "";
    (void)events;
    ssize_t len = read(watch_fd(classifier->runner), packet, sizeof packet - 1);
    if (len < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (len < 2 || !classifier->busy) {
        on_runner_gone(classifier);
        return;
    }
    AUTO_FREE char *reason = text_cleaned(packet + 1);
    finish_first(classifier, packet[0] - '0', reason);
}

struct classifier *classifier_start(uv_loop_t *loop, const struct strv *argv, unsigned seconds,
                                    struct err *err)
{
    int ends[2];
    if (argv->len == 0) {
        fail(err, "the classifier's command is empty");
        return NULL;
    }
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
        fail_errno(err, "cannot start the classifier");
        return NULL;
    }
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    if (!detach(theirs, serve, &(struct command){argv, seconds})) {
        fail_errno(err, "cannot start the classifier");
        return NULL;
    }
    struct classifier *classifier = xcalloc(1, sizeof *classifier);
    classifier->seconds = seconds;
    classifier->deadline = timer_new(loop, on_runner_gone, classifier);
    classifier->later = timer_new(loop, send_first, classifier);
    classifier->runner = watch_new(loop, fd_take(&ours), on_answer, classifier);
    if (classifier->runner)
        watch_want(classifier->runner, UV_READABLE);
    return classifier;
}

void classifier_free(struct classifier *classifier)
{
    if (!classifier)
        return;
    for (struct classifier_call *call; (call = classifier->calls); free_call(call))
        classifier->calls = call->next;
    watch_free(classifier->runner);
    timer_free(classifier->deadline);
    timer_free(classifier->later);
    free(classifier);
}

struct classifier_call *classifier_ask(struct classifier *classifier, const char *host,
                                       const char *text, size_t len, classifier_done *done,
                                       void *context)
{
    struct classifier_call *call = xmalloc(sizeof *call), **link = &classifier->calls;
    *call = (struct classifier_call){
        .host = xstrdup(host), .text_fd = -1, .done = done, .context = context};
    size_t waiting = 0;
    for (; *link; link = &(*link)->next)
        waiting++;
    *link = call;
    if (waiting >= WAITING_MAX)
        call->failure = "too many requests wait for the classifier";
    else if ((call->text_fd = memfd_create("request", MFD_CLOEXEC)) < 0 ||
             !fd_write_all(call->text_fd, text, len) || lseek(call->text_fd, 0, SEEK_SET) < 0)
        call->failure = "the request could not be handed to the classifier";
    timer_start(classifier->later, 0);
    return call;
}

void classifier_cancel(struct classifier_call *call)
{
    if (!call)
        return;
    call->done = NULL;
    fd_close(&call->text_fd);
}
