#include "backend/server/process.h"

#include <signal.h>
#include <stdlib.h>

#include "backend/base/text.h"
#include "backend/proto/conn.h"

enum {
    BACKLOG_MAX = 4096
};

enum stage {
    ASKED,
    STARTED,
    OVER
};

struct process {
    struct conn *conn;
    const struct process_events *events;
    void *context;
    enum stage stage;
    bool piped, suspended;
};

static void on_started(struct process *process)
{
    int fds[3] = {-1, -1, -1};
    if (!conn_take_fds(process->conn, fds, process->piped ? 3 : 2)) {
        process->events->lost(process->context);
        return;
    }
    process->stage = STARTED;
    process->events->started(process->context, fds);
}

static void on_failed(struct process *process, const struct reader *payload)
{
    AUTO_BUF struct buf why = {0};
    text_clean((const char *)payload->at, payload->left, "", &why);
    process->stage = OVER;
    process->events->failed(process->context, buf_str(&why));
}

static void on_frame(void *context, uint8_t type, struct reader *payload)
{
    struct process *process = context;
    if (type == INIT_STARTED && process->stage == ASKED) {
        on_started(process);
    } else if (type == INIT_FAILED && process->stage == ASKED) {
        on_failed(process, payload);
    } else if (type == INIT_STOPPED && process->stage == STARTED) {
        process->suspended = true;
    } else if (type == INIT_EXITED && process->stage == STARTED) {
        process->stage = OVER;
        process->events->exited(process->context, reader_u8(payload));
    } else {
        /* abx-init sends only what the request's version knows. */
        process->events->lost(process->context);
    }
}

static void on_ended(void *context)
{
    struct process *process = context;
    process->events->lost(process->context);
}

struct process *process_open(uv_loop_t *loop, int fd, bool piped,
                             const struct process_events *events, void *context)
{
    static const struct conn_events conn_events = {.frame = on_frame, .ended = on_ended};
    struct process *process = xcalloc(1, sizeof *process);
    *process = (struct process){.events = events, .context = context, .piped = piped};
    process->conn = conn_open(loop, fd, INIT_REPORT_MAX, &conn_events, process);
    if (process->conn)
        return process;
    free(process);
    return NULL;
}

void process_close(struct process *process)
{
    if (process)
        conn_close(process->conn);
    free(process);
}

void process_spawn(struct process *process, const struct init_spawn *spawn)
{
    AUTO_BUF struct buf payload = {0};
    init_spawn_write(spawn, &payload);
    conn_send(process->conn, INIT_SPAWN, payload.data, payload.len);
}

void process_adopt(struct process *process, uint32_t tag)
{
    AUTO_BUF struct buf payload = {0};
    buf_u32(&payload, tag);
    conn_send(process->conn, INIT_ADOPT, payload.data, payload.len);
}

void process_signal(struct process *process, int number)
{
    if (conn_backlog(process->conn) < BACKLOG_MAX)
        conn_send(process->conn, INIT_SIGNAL, &(uint8_t){number}, 1);
}

void process_resume(struct process *process)
{
    if (process->suspended)
        process_signal(process, SIGCONT);
    process->suspended = false;
}

void process_release(struct process *process)
{
    conn_send(process->conn, INIT_RELEASE, NULL, 0);
}
