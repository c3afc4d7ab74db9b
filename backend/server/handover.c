#include "backend/server/handover.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/base/text.h"
#include "backend/protect/handover.h"
#include "backend/protect/mounts.h"
#include "backend/server/held_questions.h"
#include "backend/server/life.h"
#include "backend/server/scribe.h"
#include "backend/server/store.h"

#define RECORD HANDOVER_FOLDER "/" HANDOVER_RECORD
#define NOTICE                                                                              \
    "an upgrade ended its sandbox, which had a private copy of .git; its git state is now " \
    "in the real one, and \"abx-tui held\" lists any settings that wait for you"

enum {
    TRIES = 3,
    TIMEOUT_S = 600,
    NAMES_SHOWN = 8
};

/* One at a time, since sessions may share a repository. */
static struct child *worker;
static const struct session *workers_session;

static json_object *state_of(const struct session *session)
{
    return js_get(session->protections, "handover");
}

static bool is_pending(const struct session *session)
{
    return js_bool(state_of(session), "pending");
}

char *handover_set_aside(const struct session *session)
{
    AUTO_FREE char *folder = session_path(session, HANDOVER_FOLDER);
    AUTO_FREE char *kept =
        xasprintf("%s/aside-%08x", session->server->paths->state, (unsigned)session->id);
    if (rename(folder, kept) < 0)
        return NULL;
    log_line("the git folders of %s are kept in %s", session->spec.name, kept);
    return xstrdup(kept);
}

/* The record first: without it, no process reads the rest. */
static void remove_folder(const struct session *session)
{
    AUTO_FREE char *folder = session_path(session, HANDOVER_FOLDER);
    AUTO_FREE char *record = session_path(session, RECORD);
    unlink(record);
    scribe_add(SCRIBE_REMOVE, folder, NULL, NULL, NULL);
}

void handover_adopt(struct session *session)
{
    AUTO_FREE char *folder = session_path(session, HANDOVER_FOLDER);
    AUTO_FREE char *record = session_path(session, RECORD);
    struct err err;
    if (state_of(session))
        js_set_bool(state_of(session), "pending", false);
    if (!file_is_dir(folder))
        return;
    if (js_is_newer(record, HANDOVER_RECORD_VERSION, &err)) {
        held_questions_warn(session, err.text);
        return;
    }
    if (!session->protections || !mounts_need_protection(session->server->paths, &session->spec) ||
        (!file_exists(record) &&
         (session->phase == PHASE_EXITED || !js_get(session->spec.shield, "gits")))) {
        remove_folder(session);
        return;
    }
    js_set(session->protections, "handover", json_object_new_object());
    js_set_bool(state_of(session), "pending", true);
    /* It has yet to be wound down in this server. */
    if (session->phase == PHASE_EXITED)
        life_abort(session, NULL);
}

void handover_end_sandbox(struct session *session)
{
    if (session->phase != PHASE_RUNNING || !is_pending(session))
        return;
    outage_note_upgrade(session);
    life_abort(session, OUTAGE_UPGRADE_REASON);
}

static void describe_kept(json_object *kept, struct buf *text)
{
    buf_puts(text, "the host did not get the sandbox's version of ");
    for (size_t i = 0; i < zmin(js_len(kept), NAMES_SHOWN); i++)
        buf_printf(text, "%s%.200s", i ? ", " : "",
                   json_object_get_string(json_object_array_get_idx(kept, i)));
    if (js_len(kept) > NAMES_SHOWN)
        buf_puts(text, " and more, which " HANDOVER_RECORD " lists");
}

/* The alarms are also what "stop" prints. */
static void announce(struct session *session, const struct strv *alarms)
{
    AUTO_STRV struct strv notices = {0};
    if (!js_get(session->protections, "files"))
        js_set(session->protections, "files", json_object_new_object());
    for (size_t i = 0; i < alarms->len; i++)
        strv_take(&notices, text_cleaned(alarms->items[i]));
    js_set_strv(js_get(session->protections, "files"), "alarms", &notices);
    js_set_strv(state_of(session), "notices", &notices);
    if (session->outage.cause == OUTAGE_UPGRADE) {
        js_set_bool(state_of(session), "ended", true);
        held_questions_warn(session, NOTICE);
    }
    for (size_t i = 0; i < notices.len; i++)
        held_questions_warn(session, notices.items[i]);
}

/* `failure` is NULL if the record has the result. */
static void conclude(struct session *session, const char *failure)
{
    struct err err;
    AUTO_FREE char *path = session_path(session, RECORD);
    AUTO_JS json_object *record = js_load(path, HANDOVER_RECORD_VERSION, &err);
    AUTO_STRV struct strv alarms = {0};
    AUTO_BUF struct buf left = {0};
    js_strv(record, "alarms", &alarms);
    if (failure || !record)
        buf_printf(&left, "the sandbox's git state could not be handed over (%s)",
                   failure ? failure : err.text);
    else if (js_len(js_get(record, "kept")) > 0)
        describe_kept(js_get(record, "kept"), &left);
    if (left.len > 0)
        strv_addf(&alarms, "%s; it is kept in %s/aside-%08x, where git must not be run",
                  buf_str(&left), session->server->paths->state, (unsigned)session->id);
    announce(session, &alarms);
    js_set_bool(state_of(session), "pending", false);
    /* Before the folder goes, so that a crash loses no notice. */
    store_record_or_log(session);
    if (left.len > 0)
        free(handover_set_aside(session));
    else
        remove_folder(session);
    server_touch_list(session->server);
}

static void on_done(void *context, const struct child_result *result)
{
    struct session *session = context;
    int64_t tries = js_int(state_of(session), "tries", 0) + 1;
    worker = NULL;
    js_set_int(state_of(session), "tries", tries);
    if (result->status == 0 || tries == TRIES)
        conclude(session, result->status == 0 ? NULL : result->why);
    server_touch(session->server);
}

bool handover_finish(struct session *session)
{
    if (!is_pending(session))
        return true;
    if (worker)
        return false;
    AUTO_FREE char *folder = session_path(session, HANDOVER_FOLDER);
    AUTO_JS json_object *spec = spec_to_json(&session->spec);
    AUTO_CLOSE int input = memfd_create("spec", MFD_CLOEXEC);
    AUTO_STRV struct strv argv = {0};
    const char *text = js_text(spec, false);
    /* Without its input the child fails, and says so. */
    if (input >= 0 && fd_write_all(input, text, strlen(text)))
        lseek(input, 0, SEEK_SET);
    strv_add_all(&argv, session->server->paths->self, "server", "handover", folder);
    workers_session = session;
    worker = child_start(session->server->loop, &(struct child_options){.argv = &argv,
                                                                        .input_fd = imax(input, 0),
                                                                        .timeout_s = TIMEOUT_S,
                                                                        .done = on_done,
                                                                        .context = session});
    return false;
}

void handover_abandon(const struct session *session)
{
    if (!worker || workers_session != session)
        return;
    child_abandon(worker);
    worker = NULL;
}

void handover_repeat_notices(struct session *session, json_object *protections)
{
    json_object *state = js_get(protections, "handover");
    AUTO_STRV struct strv notices = {0};
    if (js_bool(state, "ended"))
        strv_add(&notices, NOTICE);
    js_strv(state, "notices", &notices);
    for (size_t i = 0; i < notices.len; i++) {
        AUTO_FREE char *line = xasprintf("abx-tui: %s\n", notices.items[i]);
        pane_print(session->pane, line, strlen(line));
        held_questions_warn(session, notices.items[i]);
    }
}
