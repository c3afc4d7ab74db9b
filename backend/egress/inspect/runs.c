/* Symlinks in the directory are never followed: it may lie where an agent can write. */
#include "backend/egress/inspect/runs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/clock.h"
#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/base/text.h"
#include "backend/egress/inspect/detach.h"
#include "backend/egress/inspect/escape.h"
#include "backend/egress/inspect/har.h"

#define LOG_START "{\"format\":\"abx-tui audit\","
#define D2 "[0-9][0-9]"
#define NAME_PATTERN D2 D2 D2 D2 "T" D2 D2 D2 "." D2 "[0-9]Z-*"
#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

enum {
    SESSION_SHOWN = 64,
    NAME_TRIES = 1000
};

static char *name_folder(const char *directory, const char *session, int64_t ms)
{
    char date[32];
    struct tm parts;
    time_t seconds = ms / 1000;
    struct buf path = {0};
    strftime(date, sizeof date, "%Y%m%dT%H%M%S", gmtime_r(&seconds, &parts));
    buf_printf(&path, "%s/%s.%03dZ-", directory, date, (int)(ms % 1000));
    escape_percent(session, zmin(strlen(session), SESSION_SHOWN), "._-", &path);
    return buf_take(&path);
}

static bool begin_log(const struct run *run, const char *session, int64_t started)
{
    AUTO_JS json_object *header = js_new("format", "abx-tui audit");
    js_set_int(header, "version", RUN_LOG_VERSION);
    js_set_str(header, "session", session);
    js_set_int(header, "started", started);
    AUTO_FREE char *line = xasprintf("%s\n", js_text(header, false));
    /* Locked first: until it has this line, no other run takes the folder for one of ours. */
    return flock(run->log, LOCK_EX) == 0 && fd_write_all(run->log, line, strlen(line));
}

bool run_create(const char *directory, const char *session, struct run *run, struct err *err)
{
    *run = (struct run){NULL, -1, -1, -1};
    if (*directory != '/')
        return fail(err, "the audit's folder \"%s\" is not an absolute path", directory);
    if (!file_make_dirs(directory, err))
        return false;
    int64_t started = clock_wall_ms();
    for (int tries = 0;; tries++) {
        free(run->path);
        run->path = name_folder(directory, session, started + tries);
        if (mkdir(run->path, 0700) == 0)
            break;
        if (errno != EEXIST || tries == NAME_TRIES)
            return fail_errno(err, "cannot make the audit's folder %s", run->path);
    }
    int flags = O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC;
    if ((run->folder = open(run->path, OPEN_FOLDER)) < 0 ||
        (run->diagnostics = openat(run->folder, RUN_DIAGNOSTICS, flags, 0600)) < 0 ||
        (run->log = openat(run->folder, RUN_LOG, flags, 0600)) < 0 ||
        !begin_log(run, session, started))
        return fail_errno(err, "cannot write in the audit's folder %s", run->path);
    return true;
}

void run_close(struct run *run)
{
    fd_close(&run->folder);
    fd_close(&run->log);
    fd_close(&run->diagnostics);
    free(run->path);
    run->path = NULL;
}

/* False unless the folder is a run of ours. Close it whatever the result. */
static bool run_open(const char *directory, const char *name, struct run *run, struct stat *log)
{
    char start[sizeof LOG_START] = "";
    *run = (struct run){xasprintf("%s/%s", directory, name), -1, -1, -1};
    return fnmatch(NAME_PATTERN, name, 0) == 0 &&
           (run->folder = open(run->path, OPEN_FOLDER)) >= 0 &&
           (run->log = openat(run->folder, RUN_LOG,
                              O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)) >= 0 &&
           fstat(run->log, log) == 0 && S_ISREG(log->st_mode) && log->st_uid == geteuid() &&
           read(run->log, start, sizeof start - 1) > 0 && text_starts(start, LOG_START);
}

static bool run_has_ended(const struct run *run)
{
    return flock(run->log, LOCK_EX | LOCK_NB) == 0;
}

static bool run_has_har(const struct run *run)
{
    return fstatat(run->folder, RUN_HAR, &(struct stat){0}, AT_SYMLINK_NOFOLLOW) == 0;
}

/* What the user has put there stays, and the folder with it. */
static void run_remove(const struct run *run)
{
    static const char *const ours[] = {RUN_HAR, RUN_HAR_PART, RUN_DIAGNOSTICS, RUN_LOG};
    for (size_t i = 0; i < COUNT(ours); i++)
        unlinkat(run->folder, ours[i], 0);
    rmdir(run->path);
}

struct crashed {
    const char *directory;
    struct strv names;
};

static void recover(const void *context)
{
    const struct crashed *crashed = context;
    for (size_t i = 0; i < crashed->names.len; i++) {
        CLEANUP(run_close) struct run run;
        struct stat log;
        struct err err;
        if (run_open(crashed->directory, crashed->names.items[i], &run, &log) &&
            run_has_ended(&run) && !run_has_har(&run) && !har_write(run.folder, &err))
            log_line("%s: %s", run.path, err.text);
    }
}

void runs_tidy(const char *directory, int64_t max_runs, int64_t max_age_seconds)
{
    AUTO_STRV struct strv names = {0};
    struct crashed crashed = {.directory = directory};
    int64_t newer = 0, now = clock_wall_ms();
    file_list(directory, &names);
    for (size_t i = names.len; i-- > 0;) {
        CLEANUP(run_close) struct run run;
        struct stat log;
        if (!run_open(directory, names.items[i], &run, &log))
            continue;
        int64_t age_ms = now - log.st_mtim.tv_sec * 1000LL - log.st_mtim.tv_nsec / 1000000;
        bool surplus = max_runs > 0 && newer++ >= max_runs;
        bool stale = max_age_seconds > 0 && age_ms / 1000 >= max_age_seconds;
        if (!run_has_ended(&run))
            continue;
        if (surplus || stale)
            run_remove(&run);
        else if (!run_has_har(&run))
            strv_add(&crashed.names, names.items[i]);
    }
    if (crashed.names.len > 0 && !detach(-1, recover, &crashed))
        log_line("cannot start to write the HAR of a crashed run: %s", strerror(errno));
    strv_free(&crashed.names);
}
