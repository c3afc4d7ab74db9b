#include "backend/init/signing.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/sock.h"
#include "backend/proto/wire.h"
#include "backend/signing/protocol.h"

enum {
    RETRY_MS = 100,
    RETRIES = 300,
    READ_SIZE = 4096
};

/* False if the server went away before it answered. The reply points into `in`. */
static bool exchange(const struct buf *request, struct buf *in, uint8_t *type, struct reader *reply)
{
    AUTO_CLOSE int fd = sock_connect(SIGNING_TARGET "/" SIGNING_SOCKET);
    if (fd < 0 || fcntl(fd, F_SETFL, 0) < 0 || !fd_write_all(fd, request->data, request->len))
        return false;
    in->len = 0;
    for (ssize_t n; (n = read(fd, buf_room(in, READ_SIZE), READ_SIZE)) > 0;) {
        in->len += n;
        struct reader all = reader_of(in->data, in->len);
        if (wire_read(&all, SIGNING_FRAME_MAX, type, reply) == WIRE_FRAME)
            return true;
    }
    return false;
}

static bool sign(struct err *err)
{
    AUTO_BUF struct buf payload = {0}, request = {0}, in = {0};
    struct reader reply;
    uint8_t type;
    if (!fd_read_all(STDIN_FILENO, SIGNING_FRAME_MAX, &payload))
        return errno == EFBIG ? fail(err, "it is past the limit of %d MiB", SIGNING_FRAME_MAX >> 20)
                              : fail_errno(err, "cannot read it");
    wire_write(&request, SIGNING_REQUEST, payload.data, payload.len);
    /* A server that restarts makes the socket again. */
    for (int tries = 0; !exchange(&request, &in, &type, &reply); tries++) {
        if (errno == EACCES)
            return fail_errno(err, "cannot reach the host");
        if (tries == RETRIES)
            return fail(err,
                        "the server does not answer; any abx-tui command on the host starts it");
        usleep(RETRY_MS * 1000);
    }
    if (type != SIGNING_SIGNATURE)
        return fail(err, "%.*s", (int)reply.left, (const char *)reply.at);
    /* git looks for this status line, after a newline. */
    fputs("[GNUPG:] BEGIN_SIGNING\n[GNUPG:] SIG_CREATED \n", stderr);
    return fd_write_all(STDOUT_FILENO, reply.at, reply.left) || fail_errno(err, "cannot write");
}

/* Older versions of git drop what gpg prints, so this goes to git's own stderr if it can. */
static void report(const struct err *err)
{
    AUTO_FREE char *line = xasprintf("abx-tui: not signed: %s\n", err->text);
    AUTO_FREE char *path = xasprintf("/proc/%d/fd/2", getppid());
    AUTO_CLOSE int parents = open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (parents < 0 || !fd_write_all(parents, line, strlen(line)))
        fputs(line, stderr);
}

static bool has_word(char **argv, const char *word)
{
    while (*argv && strcmp(*argv, word) != 0)
        argv++;
    return *argv != NULL;
}

bool signing_is_wanted(char **argv)
{
    return has_word(argv, "-bsau") || has_word(argv, "--verify");
}

int signing_main(char **argv)
{
    struct err err;
    if (!has_word(argv, "-bsau")) {
        /* Verifying takes no private key, so the image's own gpg does it. */
        argv[0] = "gpg";
        execvp(argv[0], argv);
        perror("abx-tui: cannot run gpg to verify a signature");
        return 1;
    }
    signal(SIGPIPE, SIG_IGN);
    if (sign(&err))
        return 0;
    report(&err);
    return 1;
}
