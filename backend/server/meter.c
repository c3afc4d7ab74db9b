#include "backend/server/meter.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/server/client.h"
#include "backend/server/session.h"

enum {
    TICK_MS = 2500,
    SAMPLE_MIN_MS = 200,
    BLAME_MS = 2 * TICK_MS,
    TROUBLE_MS = 10 * 60 * 1000,
    GIT_FILE_MAX = 4096,
    MEMORY_STEP = 1 << 20
};

static const char out_of_memory[] = "out of memory", out_of_pids[] = "process limit reached";

/* An agent can write these files, so they are only read, and never through a link. */
static char *first_line(int folder, const char *name)
{
    AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO_BUF struct buf text = {0};
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0 || !S_ISREG(info.st_mode) ||
        !fd_read_all(fd, GIT_FILE_MAX, &text))
        return xstrdup("");
    return xstrndup(buf_str(&text), strcspn(buf_str(&text), "\r\n"));
}

static int open_git_folder(const char *dir)
{
    enum {
        FOLDER = O_PATH | O_DIRECTORY | O_CLOEXEC
    };
    AUTO_FREE char *path = xstrdup(dir);
    for (char *slash = path + strlen(path); slash && slash > path; slash = strrchr(path, '/')) {
        *slash = '\0';
        AUTO_CLOSE int work = open(path, FOLDER);
        int git = openat(work, ".git", FOLDER | O_NOFOLLOW);
        if (git >= 0)
            return git;
        AUTO_FREE char *pointer = first_line(work, ".git");
        if (text_starts(pointer, "gitdir: "))
            return openat(work, pointer + strlen("gitdir: "), FOLDER | O_NOFOLLOW);
    }
    return -1;
}

static void read_branch(const char *dir, char *branch, size_t size)
{
    static const char prefix[] = "ref: refs/heads/";
    AUTO_CLOSE int git = open_git_folder(dir);
    AUTO_FREE char *head = first_line(git, "HEAD");
    bool named = text_starts(head, prefix), detached = strspn(head, "0123456789abcdef") >= 40;
    AUTO_FREE char *clean = text_cleaned(named ? head + strlen(prefix) : detached ? head : "");
    snprintf(branch, named ? size : 8, "%s", clean);
    branch[strlen(branch) - text_partial_tail(branch, strlen(branch))] = '\0';
}

static void take_reading(struct session *session)
{
    struct reading *old = &session->reading, now = *old;
    now.at = uv_now(session->server->loop);
    read_branch(session->spec.dir, now.branch, sizeof now.branch);
    usage_read(pane_leader(session->pane), spec_sandboxed(&session->spec) && !session->parent,
               &now.usage);
    if (now.at - old->at >= SAMPLE_MIN_MS)
        now.cpu_percent =
            old->usage.pids && now.usage.cpu_ms > old->usage.cpu_ms
                ? (int)(100 * (now.usage.cpu_ms - old->usage.cpu_ms) / (now.at - old->at))
                : 0;
    bool killed = now.usage.oom_kills > old->usage.oom_kills;
    if (killed || now.usage.pids_refused > old->usage.pids_refused) {
        now.trouble = killed ? out_of_memory : out_of_pids;
        now.trouble_at = now.at;
    } else if (now.at - now.trouble_at > TROUBLE_MS && session->phase == PHASE_RUNNING) {
        now.trouble = NULL;
    }
    /* Cockpits are woken only for a change that they would show. */
    if (now.cpu_percent != old->cpu_percent || now.trouble != old->trouble ||
        now.usage.pids != old->usage.pids || strcmp(now.branch, old->branch) != 0 ||
        now.usage.memory / MEMORY_STEP != old->usage.memory / MEMORY_STEP)
        server_touch_list(session->server);
    *old = now;
}

void meter_sample(struct session *session)
{
    if (uv_now(session->server->loop) - session->reading.at >= SAMPLE_MIN_MS)
        take_reading(session);
}

void meter_tick(void *context)
{
    struct server *server = context;
    for (struct session *session = server->sessions; session; session = session->next)
        meter_sample(session);
    server_touch(server);
}

void meter_settle(struct server *server)
{
    bool wanted = false;
    for (const struct client *client = server->clients; client; client = client->next)
        wanted |= client->watching;
    if (!wanted || !server->sessions)
        timer_stop(server->meter);
    else if (!timer_running(server->meter))
        timer_start(server->meter, TICK_MS);
}

char *meter_blame(struct session *session, int exit_code)
{
    take_reading(session);
    const char *trouble = session->reading.trouble;
    bool killed = trouble == out_of_memory && exit_code == 128 + SIGKILL;
    if (!trouble || (!killed && session->reading.at - session->reading.trouble_at > BLAME_MS))
        return NULL;
    const char *name = trouble == out_of_memory ? "memory" : "pids";
    AUTO_FREE char *limit = spec_get(&session->spec, name);
    return xasprintf("%s (--%s %s)", trouble, name, limit);
}

void meter_describe(const struct session *session, json_object *object)
{
    const struct reading *reading = &session->reading;
    json_object *usage = NULL;
    if (session->phase == PHASE_RUNNING && reading->usage.pids > 0) {
        usage = json_object_new_object();
        js_set_int(usage, "cpu_percent", reading->cpu_percent);
        js_set_int(usage, "memory", (int64_t)reading->usage.memory);
        js_set_int(usage, "pids", (int64_t)reading->usage.pids);
    }
    js_set(object, "usage", usage);
    js_set_str(object, "branch", *reading->branch ? reading->branch : NULL);
    js_set_str(object, "trouble", reading->trouble);
}
