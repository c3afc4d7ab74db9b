#include "backend/server/process.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "backend/base/stall.h"
#include "backend/base/text.h"
#include "backend/proto/conn.h"
#include "backend/rules/rule.h"

enum {
    BACKLOG_MAX = 4096,
    DENIALS_PER_SECOND = 100 /* more than an honest abx-init sends */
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
    bool piped, adopted, suspended, filtered;
    uv_loop_t *loop;
    uint64_t second; /* in which `denials` were passed on */
    unsigned denials, landlock, version;
    uint64_t denials_lost;
};

/* None is a socket, so whoever gets them can close them without a wait. */
static bool take_fds(struct process *process, int fds[3])
{
    size_t count = !process->piped ? 2 : process->adopted ? 0 : 3;
    bool ok = conn_take_fds(process->conn, fds, count);
    for (size_t i = 0; ok && i < count; i++) {
        struct stat info;
        ok = fstat(fds[i], &info) == 0 && !S_ISSOCK(info.st_mode);
    }
    for (size_t i = 0; !ok && i < count; i++)
        stall_close(&fds[i]);
    return ok;
}

static void on_started(struct process *process, struct reader *payload)
{
    process->version = reader_u8(payload);
    process->filtered = reader_u8(payload);
    process->landlock = reader_u8(payload);
    int fds[3] = {-1, -1, -1};
    if (!take_fds(process, fds)) {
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

static bool may_pass_denial(struct process *process)
{
    uint64_t second = uv_now(process->loop) / 1000;
    if (second != process->second)
        process->denials = 0;
    process->second = second;
    if (!process->events->denied || process->denials == DENIALS_PER_SECOND)
        return false;
    process->denials++;
    return true;
}

static char *read_clean(struct reader *payload, size_t max)
{
    size_t len;
    const char *text = reader_blob(payload, max, &len);
    struct buf clean = {0};
    text_clean(text, len, "", &clean);
    return buf_take(&clean);
}

void process_read_command(struct reader *payload, char **rule, char **command_line)
{
    *rule = read_clean(payload, RULE_TEXT_MAX);
    *command_line = read_clean(payload, INIT_COMMAND_LINE_MAX);
}

char *process_lost_remark(uint64_t count)
{
    return xasprintf("(%" PRIu64 " more denied, too fast to record)", count);
}

static void on_asked(struct process *process, struct reader *payload)
{
    uint32_t id = reader_u32(payload);
    AUTO_FREE char *rule = NULL, *command_line = NULL;
    process_read_command(payload, &rule, &command_line);
    if (payload->bad)
        process->events->lost(process->context);
    else
        process->events->asked(process->context, id, rule, command_line);
}

static void on_denied(struct process *process, struct reader *payload)
{
    AUTO_FREE char *rule = NULL, *command_line = NULL;
    process_read_command(payload, &rule, &command_line);
    if (payload->bad)
        process->events->lost(process->context);
    else if (may_pass_denial(process))
        process->events->denied(process->context, rule, command_line);
    else
        process->denials_lost++;
}

static void on_denials_lost(struct process *process, struct reader *payload)
{
    process->denials_lost += reader_u32(payload);
    if (!may_pass_denial(process))
        return;
    AUTO_FREE char *remark = process_lost_remark(process->denials_lost);
    process->denials_lost = 0;
    process->events->denied(process->context, "", remark);
}

static void on_frame(void *context, uint8_t type, struct reader *payload)
{
    struct process *process = context;
    if (type == INIT_STARTED && process->stage == ASKED) {
        on_started(process, payload);
    } else if (type == INIT_FAILED && process->stage == ASKED) {
        on_failed(process, payload);
    } else if (type == INIT_STOPPED && process->stage == STARTED) {
        process->suspended = true;
    } else if (type == INIT_EXITED && process->stage == STARTED) {
        process->stage = OVER;
        process->events->exited(process->context, reader_u8(payload));
    } else if (type == INIT_READ_AHEAD && process->stage != ASKED) {
        if (process->events->read_ahead)
            process->events->read_ahead(process->context);
    } else if (type == INIT_DENIED && process->filtered) {
        on_denied(process, payload);
    } else if (type == INIT_DENIALS_LOST && process->filtered) {
        on_denials_lost(process, payload);
    } else if (type == INIT_ASKED && process->filtered && process->events->asked) {
        on_asked(process, payload);
    } else if (type == INIT_ASK_GONE && process->filtered && process->events->ask_gone) {
        process->events->ask_gone(process->context, reader_u32(payload));
    } else if (type <= INIT_READ_AHEAD) {
        /* Those past it are a later version's, and can be done without. */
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
    *process = (struct process){.events = events, .context = context, .piped = piped, .loop = loop};
    process->conn = conn_open(loop, fd, INIT_REPORT_MAX, &conn_events, process);
    if (!process->conn) {
        free(process);
        return NULL;
    }
    conn_distrust(process->conn);
    return process;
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
    process->adopted = true;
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

bool process_has_filter(const struct process *process)
{
    return process->filtered;
}

void process_set_rules(struct process *process, const struct strv *rules)
{
    AUTO_BUF struct buf payload = {0};
    init_rules_write(rules, &payload);
    conn_send(process->conn, INIT_RULES, payload.data, payload.len);
}

void process_answer(struct process *process, uint32_t id, bool allowed)
{
    AUTO_BUF struct buf payload = {0};
    buf_u32(&payload, id);
    buf_u8(&payload, allowed);
    conn_send(process->conn, INIT_ANSWER, payload.data, payload.len);
}

bool process_keeps_pipes(const struct process *process)
{
    return process->version >= INIT_KEEPS_PIPES;
}

unsigned process_landlock(const struct process *process)
{
    return process->landlock;
}
