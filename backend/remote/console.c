#include "backend/remote/console.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/sock.h"
#include "backend/policy/policy.h"
#include "backend/proto/proto.h"
#include "backend/proto/wire.h"

enum {
    BRIDGE_FD = 3,
    CHUNK = 65536
};

static struct {
    bool open;
    int64_t terminals; /* a bit for each stream */
    struct buf in;
    int streams[SOCK_FDS_MAX];
    size_t stream_count;
} console;

static bool read_more(void)
{
    poll(&(struct pollfd){BRIDGE_FD, POLLIN, 0}, 1, -1);
    ssize_t n = sock_receive(BRIDGE_FD, buf_room(&console.in, CHUNK), CHUNK, console.streams,
                             &console.stream_count);
    console.in.len += n > 0 ? n : 0;
    return n > 0 || (n < 0 && (errno == EINTR || errno == EAGAIN));
}

json_object *console_receive(void)
{
    for (;;) {
        struct reader in = reader_of(console.in.data, console.in.len), payload;
        uint8_t type;
        enum wire_status status = wire_read(&in, PROTO_FRAME_MAX, &type, &payload);
        if (status == WIRE_TOO_LONG || (status == WIRE_MORE && !read_more()))
            return NULL;
        if (status == WIRE_MORE)
            continue;
        json_object *message = js_parse(payload.at, payload.left);
        buf_drop(&console.in, console.in.len - in.left);
        if (message)
            return message;
    }
}

void console_send(json_object *message)
{
    AUTO_BUF struct buf frame = {0};
    const char *text = js_text(message, false);
    wire_write(&frame, PROTO_JSON, text, strlen(text));
    if (console.open)
        fd_write_all(BRIDGE_FD, frame.data, frame.len);
    json_object_put(message);
}

json_object *console_ask(json_object *message)
{
    fflush(stdout);
    console_send(message);
    return console_receive();
}

json_object *console_open(struct err *err)
{
    AUTO_STRV struct strv policy = {0};
    AUTO_JS json_object *start =
        fcntl(BRIDGE_FD, F_SETFD, FD_CLOEXEC) == 0 ? console_receive() : NULL;
    if (!start) {
        fail_usage(err, "this is how abx-tui calls itself");
        return NULL;
    }
    for (size_t fd = 0; fd < console.stream_count; fd++) {
        dup2(console.streams[fd], (int)fd);
        close(console.streams[fd]);
    }
    console.open = true;
    console.terminals = js_int(start, "terminals", 0);
    if (console_is_terminal(STDOUT_FILENO))
        setvbuf(stdout, NULL, _IOLBF, 0);
    js_strv(start, "policy", &policy);
    policy_import(&policy);
    if (chdir(js_str(start, "dir", "/")) == 0)
        return json_object_get(start);
    fail_errno(err, "cannot work in %s", js_str(start, "dir", "/"));
    return NULL;
}

bool console_is_far(void)
{
    return console.open;
}

bool console_is_terminal(int fd)
{
    return console.open ? console.terminals >> fd & 1 : isatty(fd);
}

void console_want_input(void)
{
    console_send(js_new("event", "input"));
}
