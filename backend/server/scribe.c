#include "backend/server/scribe.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "backend/base/file.h"

struct job {
    struct job *next;
    enum scribe_verb verb;
    char *path, *error;
    struct buf bytes;
    scribe_done *done;
    void *context;
    enum {
        WAITING,
        BEGUN,
        ENDED
    } stage;
};

static struct {
    pthread_mutex_t lock; /* of the list, and each job's stage */
    pthread_cond_t changed;
    struct job *jobs; /* oldest first */
    int bell;         /* rung when one has ended */
    uv_poll_t ear;
    bool has_thread;
} scribe = {.bell = -1, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static bool append(const struct job *job, struct err *err)
{
    AUTO_CLOSE int fd = open(job->path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW);
    return (fd >= 0 && fd_write_all(fd, job->bytes.data, job->bytes.len) && fdatasync(fd) == 0) ||
           fail_errno(err, "cannot write %s", job->path);
}

static bool replace(const struct job *job, struct err *err)
{
    if (!file_replace(job->path, job->bytes.data, job->bytes.len, 0600, true, err))
        return false;
    AUTO_FREE char *name = xstrndup(job->path, path_base(job->path) - job->path);
    AUTO_CLOSE int folder = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0)
        fsync(folder);
    return true;
}

/* With the lock held, which it lets go of meanwhile. */
static void carry_out(struct job *job)
{
    struct err err;
    job->stage = BEGUN;
    pthread_mutex_unlock(&scribe.lock);
    if (job->verb == SCRIBE_REMOVE)
        file_remove_tree(job->path);
    else if (!(job->verb == SCRIBE_APPEND ? append(job, &err) : replace(job, &err)))
        job->error = xstrdup(err.text);
    pthread_mutex_lock(&scribe.lock);
    job->stage = ENDED;
    pthread_cond_broadcast(&scribe.changed);
}

/*
 * A thread that waits for the disk is slow to die. With a table of its own, it keeps neither the
 * lock nor the sockets of a killed server open. Returns where the bell then is.
 */
static int leave_descriptors(void)
{
    int kept = STDERR_FILENO + 1;
    if (unshare(CLONE_FILES) < 0)
        return scribe.bell;
    dup2(scribe.bell, kept);
    fd_close_from(kept + 1);
    return kept;
}

static void *work(void *unused)
{
    int bell = leave_descriptors();
    pthread_mutex_lock(&scribe.lock);
    for (;;) {
        struct job *job = scribe.jobs;
        while (job && job->stage != WAITING)
            job = job->next;
        if (job) {
            carry_out(job);
            eventfd_write(bell, 1);
        } else {
            pthread_cond_wait(&scribe.changed, &scribe.lock);
        }
    }
    return unused;
}

static struct job *take_ended(bool wait)
{
    pthread_mutex_lock(&scribe.lock);
    while (wait && scribe.jobs && scribe.jobs->stage != ENDED)
        pthread_cond_wait(&scribe.changed, &scribe.lock);
    struct job *job = scribe.jobs && scribe.jobs->stage == ENDED ? scribe.jobs : NULL;
    if (job)
        scribe.jobs = job->next;
    pthread_mutex_unlock(&scribe.lock);
    return job;
}

static void collect(bool wait)
{
    for (struct job *job; (job = take_ended(wait));) {
        buf_free(&job->bytes);
        if (job->done)
            job->done(job->context, job->error);
        free(job->path);
        free(job->error);
        free(job);
    }
}

static void on_ended(uv_poll_t *handle, int status, int events)
{
    (void)handle, (void)status, (void)events;
    eventfd_read(scribe.bell, &(eventfd_t){0});
    collect(false);
}

void scribe_start(uv_loop_t *loop)
{
    if (scribe.bell >= 0 || (scribe.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return;
    uv_poll_init(loop, &scribe.ear, scribe.bell);
    uv_poll_start(&scribe.ear, UV_READABLE, on_ended);
    uv_unref((uv_handle_t *)&scribe.ear);
    /* Signals are meant to interrupt the loop. */
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    scribe.has_thread = pthread_create(&thread, NULL, work, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (scribe.has_thread)
        pthread_detach(thread);
}

void scribe_add(enum scribe_verb verb, const char *path, struct buf *bytes, scribe_done *done,
                void *context)
{
    pthread_mutex_lock(&scribe.lock);
    struct job **link = &scribe.jobs, *last = NULL;
    for (; *link; link = &(*link)->next)
        if (strcmp((*link)->path, path) == 0)
            last = *link;
    struct job *job = last;
    if (done || !last || last->done || last->verb != verb || last->stage != WAITING) {
        job = *link = xmalloc(sizeof *job);
        *job = (struct job){.verb = verb, .path = xstrdup(path), .done = done, .context = context};
    }
    if (bytes) {
        buf_free(&job->bytes);
        job->bytes = *bytes;
        *bytes = (struct buf){0};
    }
    /* At the limit of processes, it is better to wait than not to write. */
    if (!scribe.has_thread) {
        carry_out(job);
        eventfd_write(scribe.bell, 1);
    }
    pthread_cond_broadcast(&scribe.changed);
    pthread_mutex_unlock(&scribe.lock);
}

void scribe_forget(const void *context)
{
    pthread_mutex_lock(&scribe.lock);
    for (struct job *job = scribe.jobs; job; job = job->next)
        if (job->context == context)
            job->done = NULL;
    pthread_mutex_unlock(&scribe.lock);
}

void scribe_flush(void)
{
    collect(true);
}
