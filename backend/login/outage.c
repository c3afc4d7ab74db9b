#include "backend/login/outage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/base/text.h"
#include "backend/login/manager.h"
#include "backend/login/unit.h"
#include "backend/server/life.h"

#define MARK "running.json"

enum {
    MARK_VERSION = 1,
    SHUTDOWN_MS = 10000
};

/* Empty where the kernel does not say. */
static const char *boot_id(void)
{
    static char id[40];
    AUTO_BUF struct buf text = {0};
    struct err ignored;
    if (!*id && file_read("/proc/sys/kernel/random/boot_id", sizeof id - 1, &text, &ignored))
        snprintf(id, sizeof id, "%s", text_trim(buf_str(&text)));
    return id;
}

static void write_mark(const struct session *session)
{
    /* A logout can take the bus away before it has come to us. */
    static long long generation;
    long long now = manager_generation();
    generation = now ? now : generation;
    AUTO_FREE char *path = session_path(session, MARK);
    AUTO_JS json_object *mark = js_new("boot", boot_id());
    struct err err;
    js_set_int(mark, "manager", generation);
    js_set_bool(mark, "ended", session->phase == PHASE_EXITED);
    js_set_bool(mark, "upgrade", session->outage.cause == OUTAGE_UPGRADE);
    if (session_is_listed(session) && !js_store(path, MARK_VERSION, mark, &err))
        log_line("%s: %s", session->spec.name, err.text);
}

void outage_load(struct session *session)
{
    struct err ignored;
    AUTO_FREE char *path = session_path(session, MARK);
    AUTO_JS json_object *mark = js_load(path, MARK_VERSION, &ignored);
    int64_t generation = js_int(mark, "manager", 0);
    struct stat info;
    /* It is written whole, so only a power cut leaves it empty. */
    if ((stat(path, &info) == 0 && info.st_size == 0) ||
        strcmp(js_str(mark, "boot", boot_id()), boot_id()) != 0) {
        session->outage.cause = OUTAGE_REBOOT;
    } else if (generation != 0 && generation != manager_generation()) {
        session->outage.cause = OUTAGE_LOGOUT;
    } else if (js_bool(mark, "upgrade")) {
        session->outage.cause = OUTAGE_UPGRADE;
    } else if (js_bool(mark, "ended")) {
        /* No shutdown came after all, unless it is still going on. */
        outage_note_ended(session, true);
    }
}

void outage_note_running(struct session *session)
{
    session->outage = (struct outage){0};
    write_mark(session);
}

void outage_note_upgrade(struct session *session)
{
    session->outage.cause = OUTAGE_UPGRADE;
    write_mark(session);
}

void outage_note_ended(struct session *session, bool had_started)
{
    AUTO_FREE char *path = session_path(session, MARK);
    session->outage.retried = !had_started;
    if (session->outage.cause != OUTAGE_NONE || !had_started)
        return;
    session->outage.ended_at = uv_now(session->server->loop);
    unlink(path);
}

void outage_note_leaving(const struct server *server)
{
    if (!server->restarting)
        unit_release(server->paths);
    if (server->close_by)
        return;
    /* A shutdown signals everything at once, and an agent may have been quicker to go than we. */
    for (const struct session *session = server->sessions; session; session = session->next)
        if (session->outage.ended_at && !life_is_stopped(session) &&
            uv_now(server->loop) < session->outage.ended_at + SHUTDOWN_MS)
            write_mark(session);
}

const char *outage_name(const struct session *session)
{
    static const char *const names[] = {
        [OUTAGE_REBOOT] = "reboot", [OUTAGE_LOGOUT] = "logout", [OUTAGE_UPGRADE] = "upgrade"};
    if (session->phase != PHASE_EXITED || session->outage.cause == OUTAGE_NONE || !session->wish ||
        session->parent || session->piped)
        return NULL;
    return names[session->outage.cause];
}

const char *outage_reason(const struct session *session)
{
    static const char *const reasons[] = {[OUTAGE_REBOOT] = OUTAGE_REASON("reboot"),
                                          [OUTAGE_LOGOUT] = OUTAGE_REASON("logout"),
                                          [OUTAGE_UPGRADE] = OUTAGE_UPGRADE_REASON};
    return session->phase == PHASE_EXITED && !session->outage.retried
               ? reasons[session->outage.cause]
               : NULL;
}
