#include "backend/server/store.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/base/sock.h"
#include "backend/protect/handover.h"
#include "backend/server/archive.h"
#include "backend/server/aside.h"
#include "backend/server/handover.h"
#include "backend/server/life.h"
#include "backend/server/protection.h"
#include "backend/server/scribe.h"
#include "backend/server/trouble.h"

enum {
    RECORD_VERSION = 1,
    ID_DIGITS = 8,
    REMOVE_TRIES = 8
};

#define RECORD "session.json"
/* The loop does not wait for the disk, so a power cut can empty the record. This copy is whole. */
#define TWIN "session.bak"
#define STOPPED "stopped.json"
#define DAMAGED "session.damaged"

bool store_record(const struct session *session, struct err *err)
{
    /* No later server could use the record. */
    if (!session_is_listed(session) || life_is_stopped(session) || aside_is_stand_in(session))
        return true;
    AUTO_FREE char *folder = session_path(session, "");
    AUTO_FREE char *path = session_path(session, RECORD);
    AUTO_JS json_object *record = json_object_new_object();
    js_set_int(record, "id", session->id);
    js_set_int(record, "parent", session->parent);
    js_set_int(record, "created", session->created);
    js_set_bool(record, "piped", session->piped);
    js_set_bool(record, "exited", session->phase == PHASE_EXITED);
    js_set_int(record, "exit_code", session->exit_code);
    js_set_str(record, "reason", session->reason);
    js_set(record, "protections", json_object_get(session->protections));
    js_set_bool(record, "transient", session->transient);
    js_set_str(record, "container", session->container);
    js_set(record, "wish", json_object_get(session->wish));
    js_set(record, "signing", json_object_get(session->signing_settings));
    js_set(record, "status", json_object_get(session->attention.section));
    js_set_str(record, "state", state_name(session_state(session)));
    js_set_int(record, "since", session->since);
    js_set_bool(record, "has_worked", session->has_worked);
    js_set(record, "spec", spec_to_json(&session->spec));
    archive_open(session);
    if (!file_make_dirs(folder, err) || !js_store(path, RECORD_VERSION, record, err))
        return false;
    AUTO_FREE char *twin = session_path(session, TWIN);
    struct buf text = {0};
    buf_printf(&text, "%s\n", js_text(record, true));
    scribe_add(SCRIBE_REPLACE, twin, &text, NULL, NULL);
    return true;
}

void store_record_or_log(const struct session *session)
{
    struct err err;
    if (!store_record(session, &err))
        trouble_unsaved(session, err.text);
}

void store_checkpoint(const struct session *session)
{
    struct err err;
    /* The screen first: a record that says "exited" keeps a next server from asking for it. */
    if (!session->piped && !aside_is_stand_in(session) && !archive_save(session, &err))
        trouble_unsaved(session, err.text);
    store_record_or_log(session);
}

void store_forget(const struct session *session)
{
    AUTO_FREE char *path = session_path(session, RECORD), *stopped = session_path(session, STOPPED);
    if (aside_is_stand_in(session))
        aside_release(session);
    else if (rename(path, stopped) < 0)
        unlink(path);
}

void store_remove(const struct session *session)
{
    AUTO_FREE char *folder = session_path(session, ""), *twin = session_path(session, TWIN);
    AUTO_FREE char *old_record = session_path(session, HANDOVER_FOLDER "/" HANDOVER_RECORD);
    archive_discard(session);
    /* An earlier release's git folders, if they could not be handed over. */
    if (aside_is_stand_in(session) || file_exists(old_record))
        free(handover_set_aside(session));
    unlink(twin);
    /* Each step of a write that the scribe has under way can foil one try. */
    for (int tries = 0; tries < REMOVE_TRIES && file_exists(folder); tries++)
        file_remove_tree(folder);
    scribe_add(SCRIBE_REMOVE, folder, NULL, NULL, NULL);
}

/* A folder of an earlier server's. */
struct found {
    uint32_t id;
    json_object *record; /* NULL if none can be used */
    char *why;           /* not; or why it is the twin */
    bool stopped;
};

static struct session *make_session(struct server *server, const struct found *found,
                                    struct err *err)
{
    AUTO_SPEC struct spec spec;
    json_object *record = found->record;
    struct session *session = spec_from_json(js_get(record, "spec"), &spec, err)
                                  ? session_new(server, found->id, &spec, err)
                                  : NULL;
    if (!session)
        return NULL;
    session->parent = (uint32_t)js_int(record, "parent", 0);
    session->created = js_int(record, "created", 0);
    session->piped = js_bool(record, "piped");
    session->protections = json_object_get(js_get(record, "protections"));
    session->transient = js_bool(record, "transient");
    session->container = xstrdup(js_str(record, "container", NULL));
    session->has_worked = js_bool(record, "has_worked");
    session->since = js_int(record, "since", 0);
    session->timed = session->announced = state_parse(js_str(record, "state", ""));
    session->is_news = false;
    session_set_wish(session, js_get(record, "wish"));
    session->signing_settings = json_object_get(js_get(record, "signing"));
    if (!attention_set_rules(session, js_get(record, "status"), err))
        log_line("%s: %s", session->spec.name, err->text);
    return session;
}

static void take_up(struct session *session, const struct found *found)
{
    json_object *record = found->record;
    bool exited = js_bool(record, "exited");
    session->phase = exited ? PHASE_EXITED : PHASE_RUNNING;
    session->exit_code = exited ? (int)js_int(record, "exit_code", -1) : -1;
    session->reason = exited ? xstrdup(js_str(record, "reason", NULL)) : NULL;
    archive_load(session);
    attention_restore(session, session->timed == STATE_DONE || session->attention.unseen);
    attention_assume(session, session->timed);
    if (found->why) {
        AUTO_FREE char *path = session_path(session, RECORD);
        AUTO_FREE char *damaged = session_path(session, DAMAGED);
        rename(path, damaged);
        aside_tell(session, "its record is damaged, and is set aside as " DAMAGED
                            "; the last sound copy is used");
        store_record_or_log(session);
    }
    protection_adopt(session);
    if (exited) {
        /* The last server may have died before it told abx-init. */
        aside_release(session);
        aside_done(session);
        protection_finish(session);
    } else {
        life_adopt(session);
    }
    handover_adopt(session);
    if (found->stopped)
        life_stop(session);
}

static char *folder_of(const struct server *server, uint32_t id)
{
    return xasprintf("%s/sessions/%08x/", server->paths->state, (unsigned)id);
}

static void load_session(struct server *server, const struct found *found)
{
    struct err err;
    AUTO_FREE char *folder = folder_of(server, found->id);
    struct suspect suspect = {folder, FAULT_NONE};
    fault_enter(&suspect, FAULT_SESSION);
    struct session *session = found->record ? make_session(server, found, &err) : NULL;
    fault_leave();
    if (session)
        take_up(session, found);
    else
        aside_add_stand_in(server, found->id, found->record ? err.text : found->why);
}

/* On failure errno is ENOENT if it is missing, and EPROTO if it is a newer version's. */
static json_object *read_record(const char *folder, const char *name, uint32_t id, struct err *err)
{
    AUTO_FREE char *path = xasprintf("%s%s", folder, name);
    AUTO_JS json_object *record = js_load(path, INT_MAX, err);
    AUTO_SPEC struct spec spec = {0};
    if (!record)
        return NULL;
    bool newer = js_int(record, "version", 0) > RECORD_VERSION;
    if (newer)
        fail(err, "%s is from a newer abx-tui; upgrade again", path);
    else if (js_int(record, "id", 0) != id)
        fail(err, "%s is damaged: its id is not its folder's", path);
    else if (!spec_from_json(js_get(record, "spec"), &spec, err))
        fail_wrap(err, "%s is damaged", path);
    else
        return json_object_get(record);
    errno = newer ? EPROTO : EINVAL;
    return NULL;
}

static bool has_init(const char *folder)
{
    AUTO_FREE char *path = xasprintf("%sinit.sock", folder), *twin = xasprintf("%s" TWIN, folder);
    AUTO_CLOSE int socket = file_exists(twin) ? sock_connect(path) : -1;
    return socket >= 0;
}

/* False if the folder is only the remains of a session. */
static bool examine(const char *folder, struct found *found)
{
    struct err err, ignored;
    if (aside_level(folder) == FAULT_SESSION) {
        found->why = xasprintf("it crashed or hung the server; remove %s" FAULT_FILE "%d to retry",
                               folder, FAULT_SESSION);
        return true;
    }
    found->record = read_record(folder, RECORD, found->id, &err);
    int cause = errno;
    if (found->record)
        return true;
    if (cause == ENOENT) {
        found->record = read_record(folder, STOPPED, found->id, &ignored);
        found->stopped = found->record != NULL;
        if (found->stopped || !has_init(folder))
            return found->stopped;
    }
    found->why = xstrdup(err.text);
    if (cause == ENOENT || cause == EINVAL || cause == EFBIG)
        found->record = read_record(folder, TWIN, found->id, &ignored);
    return true;
}

static int by_age(const void *a, const void *b)
{
    int64_t first = js_int(((const struct found *)a)->record, "created", 0);
    int64_t second = js_int(((const struct found *)b)->record, "created", 0);
    return (first > second) - (first < second);
}

void store_load_all(struct server *server)
{
    AUTO_FREE char *root = xasprintf("%s/sessions", server->paths->state);
    AUTO_STRV struct strv names = {0};
    fault_watch();
    file_list(root, &names);
    AUTO_FREE struct found *all = xcalloc(names.len + 1, sizeof *all);
    size_t count = 0;
    for (size_t i = 0; i < names.len; i++) {
        const char *name = names.items[i];
        all[count] = (struct found){.id = (uint32_t)strtoul(name, NULL, 16)};
        if (strspn(name, "0123456789abcdef") != ID_DIGITS || name[ID_DIGITS] || !all[count].id)
            continue;
        AUTO_FREE char *folder = folder_of(server, all[count].id);
        struct suspect suspect = {folder, FAULT_NONE};
        fault_enter(&suspect, FAULT_SESSION);
        bool is_session = examine(folder, &all[count]);
        fault_leave();
        if (is_session)
            count++;
        else
            file_remove_tree(folder);
    }
    qsort(all, count, sizeof *all, by_age);
    for (size_t i = 0; i < count; i++) {
        load_session(server, &all[i]);
        json_object_put(all[i].record);
        free(all[i].why);
    }
}
