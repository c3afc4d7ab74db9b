#include "backend/server/archive.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/hash.h"
#include "backend/base/log.h"
#include "backend/server/aside.h"
#include "backend/server/chain.h"
#include "backend/server/life.h"
#include "backend/server/retention.h"
#include "backend/server/scribe.h"
#include "backend/server/store.h"
#include "backend/server/trouble.h"

#define SCREEN "screen"
#define DAMAGED "screen.damaged"
#define MEMORY "/dev/shm"
#define MAGIC "abx-screen"

enum {
    ARCHIVE_VERSION = 2,
    WRITE_MS = 1500, /* after the first change that the disk lacks */
};

struct archive {
    struct session *session;
    struct chain chain;
    struct timer *timer;
    char *error;       /* of the last write */
    bool dirty, due;   /* the disk lacks something; and should get it after the write under way */
    bool writing;      /* the scribe has a job of ours */
    bool has_spare;    /* there may be a copy in memory */
    bool foreign;      /* the file is a newer version's, and is left alone */
    bool said_working; /* the record has `has_worked` */
};

static struct archive *archive_of(const struct session *session)
{
    return pane_keeper(session->pane);
}

static char *spare_path(const struct session *session)
{
    const char *state = session->server->paths->state;
    return xasprintf(MEMORY "/abx-tui-%u-%016" PRIx64 "-%08" PRIx32, (unsigned)geteuid(),
                     hash_add(HASH_START, state, strlen(state)), session->id);
}

static void drop_spare(struct archive *archive)
{
    AUTO_FREE char *path = spare_path(archive->session);
    if (archive->has_spare)
        unlink(path);
    archive->has_spare = false;
}

/* True if `out` is then a whole file. */
static bool encode(const struct session *session, struct chain *chain, struct buf *out)
{
    buf_puts(out, MAGIC);
    buf_varint(out, ARCHIVE_VERSION);
    size_t heading = out->len;
    fault_enter(pane_suspect(session->pane), FAULT_SCREEN);
    bool whole = chain_extend(chain, pane_vt(session->pane), out);
    fault_leave();
    if (!whole)
        buf_drop(out, heading);
    return whole;
}

static void write_spare(struct archive *archive)
{
    AUTO_FREE char *path = spare_path(archive->session);
    CLEANUP(chain_clear) struct chain chain = {0};
    AUTO_BUF struct buf bytes = {0};
    struct statfs system;
    struct err err;
    if (statfs(MEMORY, &system) < 0 || system.f_type != TMPFS_MAGIC)
        return;
    encode(archive->session, &chain, &bytes);
    archive->has_spare = true;
    if (file_replace(path, bytes.data, bytes.len, 0600, false, &err))
        return;
    log_line("%s: %s", archive->session->spec.name, err.text);
    drop_spare(archive);
}

static void write_out(void *context);

static void on_written(void *context, const char *error)
{
    struct archive *archive = context;
    bool was_update = archive->chain.links > 1;
    archive->writing = false;
    if (archive->error && !error)
        trouble_eased(archive->session->server);
    mem_free_at(&archive->error);
    if (error) {
        chain_clear(&archive->chain);
        archive->dirty = true;
    }
    /* A file that was deleted is simply written again. */
    if (error && !was_update) {
        archive->error = xstrdup(error);
        trouble_unsaved(archive->session, error);
    } else if (error || archive->due) {
        write_out(archive);
    } else if (!archive->dirty && retention_now() == RETENTION_ON) {
        drop_spare(archive);
    }
}

static void write_out(void *context)
{
    struct archive *archive = context;
    struct session *session = archive->session;
    if (life_is_stopped(session) || session->piped)
        return;
    /* Its agent is resumed after a reboot only if the record says so. */
    if (session->has_worked != archive->said_working) {
        archive->said_working = session->has_worked;
        store_record_or_log(session);
    }
    archive->due = archive->writing;
    if (archive->writing || !archive->dirty || archive->foreign || retention_now() != RETENTION_ON)
        return;
    AUTO_FREE char *path = session_path(session, SCREEN);
    struct buf bytes = {0};
    bool whole = encode(session, &archive->chain, &bytes);
    archive->dirty = false;
    archive->writing = true;
    timer_stop(archive->timer);
    scribe_add(whole ? SCRIBE_REPLACE : SCRIBE_APPEND, path, &bytes, on_written, archive);
}

static void write_soon(struct archive *archive)
{
    archive->dirty = true;
    /* After a failure it is trouble.h that sets the pace. */
    if (!timer_running(archive->timer) && !archive->error)
        timer_start(archive->timer, WRITE_MS);
}

/* Those whose names begin so. They include what a server that died in a write has left. */
static void remove_files(const struct session *session, const char *start, const char *except)
{
    AUTO_FREE char *folder = session_path(session, "");
    AUTO_STRV struct strv names = {0};
    file_list(folder, &names);
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = session_path(session, names.items[i]);
        if (strncmp(names.items[i], start, strlen(start)) == 0 &&
            strcmp(names.items[i], except) != 0)
            scribe_add(SCRIBE_REMOVE, path, NULL, NULL, NULL);
    }
}

static void follow_setting(struct archive *archive)
{
    const struct session *session = archive->session;
    AUTO_FREE char *path = session_path(session, SCREEN);
    if (retention_now() == RETENTION_ON)
        write_soon(archive);
    if (retention_now() != RETENTION_OFF)
        return;
    if (!pane_has_journal(session->pane) && !archive->has_spare && session->phase != PHASE_STARTING)
        write_spare(archive);
    chain_clear(&archive->chain);
    mem_free_at(&archive->error);
    remove_files(session, SCREEN, "");
    if (archive->writing)
        scribe_add(SCRIBE_REMOVE, path, NULL, NULL, NULL);
}

static void on_setting_changed(struct server *server)
{
    for (struct session *session = server->sessions; session; session = session->next)
        if (archive_of(session))
            follow_setting(archive_of(session));
}

static void on_changed(void *context)
{
    write_soon(context);
}

static void on_restored(void *context, bool damaged)
{
    struct archive *archive = context;
    if (damaged)
        aside_tell(archive->session, "its checkpoint in memory was damaged and is set aside, so "
                                     "some of its history may be missing");
    attention_recall(archive->session);
}

static void on_caught_up(void *context)
{
    struct archive *archive = context;
    drop_spare(archive);
    attention_look_now(archive->session);
    aside_done(archive->session);
}

static void on_renewed(void *context)
{
    aside_pardon(((struct archive *)context)->session);
}

static void on_freed(void *context)
{
    struct archive *archive = context;
    scribe_forget(archive);
    timer_free(archive->timer);
    chain_clear(&archive->chain);
    free(archive->error);
    free(archive);
    retention_leave();
}

void archive_open(const struct session *session)
{
    static const struct pane_keeping events = {on_changed, on_restored, on_caught_up, on_renewed,
                                               on_freed};
    if (archive_of(session))
        return;
    retention_join(session->server, on_setting_changed);
    struct archive *archive = xcalloc(1, sizeof *archive);
    archive->session = session_by_id(session->server, session->id);
    archive->timer = timer_new(session->server->loop, write_out, archive);
    archive->said_working = session->has_worked;
    pane_suspect(session->pane)->folder = session_path(session, "");
    pane_set_keeper(session->pane, &events, archive);
}

/* Only the last link can be torn by a crash or a power cut: it reaches the end, or is zeros. */
static bool is_torn_end(struct reader in)
{
    size_t len = reader_u32(&in);
    return len == 0 || len >= in.left;
}

/* False if it is damaged, though the pane may have got some of it. */
static bool restore(struct archive *archive, const char *path)
{
    AUTO_BUF struct buf bytes = {0};
    struct err err;
    if (!file_read(path, chain_max(VT_MAX_HISTORY), &bytes, &err))
        return errno == ENOENT;
    struct reader in = reader_of(bytes.data, bytes.len);
    const void *magic = reader_bytes(&in, strlen(MAGIC));
    uint64_t version = reader_varint(&in, UINT32_MAX);
    if (in.bad || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
        return pane_restore_first(archive->session->pane, bytes.data, bytes.len);
    if (version > ARCHIVE_VERSION) {
        archive->foreign = true;
        return true;
    }
    fault_enter(pane_suspect(archive->session->pane), FAULT_SCREEN);
    struct vt *vt = chain_read(&in);
    fault_leave();
    if (vt)
        pane_restore(archive->session->pane, vt);
    return vt && is_torn_end(in);
}

static void set_file_aside(struct archive *archive)
{
    AUTO_FREE char *path = session_path(archive->session, SCREEN);
    AUTO_FREE char *aside = session_path(archive->session, DAMAGED);
    rename(path, aside);
    archive->dirty = true;
}

void archive_load(struct session *session)
{
    archive_open(session);
    struct archive *archive = archive_of(session);
    AUTO_FREE char *path = session_path(session, SCREEN), *spare = spare_path(session);
    struct stat info;
    archive->has_spare = lstat(spare, &info) == 0 && info.st_uid == geteuid();
    remove_files(session, SCREEN ".", DAMAGED);
    if (aside_load(session) >= FAULT_SCREEN) {
        drop_spare(archive);
        set_file_aside(archive);
    } else if (archive->has_spare && restore(archive, spare)) {
        archive->dirty = true;
    } else if (!restore(archive, path)) {
        set_file_aside(archive);
        aside_tell(session, "its saved screen is damaged, and is set aside as " DAMAGED);
    }
    if (archive->foreign)
        aside_tell(session, "its saved screen is from a newer abx-tui, and is set aside unread; "
                            "upgrade again to see it");
    if (archive->dirty || retention_now() != RETENTION_ON)
        follow_setting(archive);
}

bool archive_save(const struct session *session, struct err *err)
{
    archive_open(session);
    struct archive *archive = archive_of(session);
    if (pane_has_journal(session->pane)) {
        pane_checkpoint(session->pane);
    } else if (!life_is_adopting(session) || session->phase == PHASE_EXITED) {
        archive->dirty = true;
        write_spare(archive);
    }
    write_out(archive);
    return !archive->error || fail(err, "%s", archive->error);
}

void archive_discard(const struct session *session)
{
    if (archive_of(session))
        drop_spare(archive_of(session));
}
