#include "backend/remote/helper.h"

#include <stdlib.h>
#include <sys/socket.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/proto/proto.h"

struct helper {
    struct helper_options options;
    struct child *child; /* NULL once it has exited */
    struct conn *conn;   /* NULL once all that it said has been read */
    int status;
    char *why;
};

void helper_stop(struct helper *helper)
{
    if (!helper)
        return;
    if (helper->child) {
        child_cancel(helper->child);
        child_abandon(helper->child);
    }
    conn_close(helper->conn);
    free(helper->why);
    free(helper);
}

static void finish_if_over(struct helper *helper)
{
    if (helper->child || helper->conn)
        return;
    helper->options.done(helper->options.context, helper->status, helper->why);
    helper_stop(helper);
}

static void on_exited(void *context, const struct child_result *result)
{
    struct helper *helper = context;
    helper->child = NULL;
    helper->status = result->status;
    helper->why = xstrdup(result->why);
    finish_if_over(helper);
}

static void on_frame(void *context, uint8_t type, struct reader *payload)
{
    struct helper *helper = context;
    AUTO_JS json_object *message = type == PROTO_JSON ? js_parse(payload->at, payload->left) : NULL;
    if (message)
        helper->options.message(helper->options.context, message);
}

static void on_ended(void *context)
{
    struct helper *helper = context;
    conn_close(helper->conn);
    helper->conn = NULL;
    finish_if_over(helper);
}

struct helper *helper_start(uv_loop_t *loop, const struct paths *paths,
                            const struct helper_options *options, struct err *err)
{
    static const struct conn_events events = {.frame = on_frame, .ended = on_ended};
    AUTO_STRV struct strv argv = {0};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        fail_errno(err, "cannot start a command");
        return NULL;
    }
    AUTO_CLOSE int theirs = ends[1];
    struct helper *helper = xcalloc(1, sizeof *helper);
    helper->options = *options;
    helper->conn = conn_open(loop, ends[0], PROTO_FRAME_MAX, &events, helper);
    if (!helper->conn ||
        (options->streams && !conn_send_fds(helper->conn, PROTO_PIPES, options->streams, 3))) {
        fail(err, "cannot start a command: out of descriptors");
        helper_stop(helper);
        return NULL;
    }
    conn_send_json(helper->conn, options->start);
    strv_take(&argv, paths_installed(paths));
    strv_add_all(&argv, "server", options->verb);
    helper->child = child_start(
        loop, &(struct child_options){
                  .argv = &argv, .pass_fd = theirs, .done = on_exited, .context = helper});
    return helper;
}

void helper_send(struct helper *helper, json_object *message)
{
    if (helper->conn)
        conn_send_json(helper->conn, message);
}

size_t helper_backlog(const struct helper *helper)
{
    return helper->conn ? conn_backlog(helper->conn) : 0;
}
