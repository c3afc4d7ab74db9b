#include "backend/server/store.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/policy/warden.h"
#include "backend/server/life.h"

enum {
    RECORD_VERSION = 1,
    SCREEN_MAX = 1 << 30
};

#define RECORD "session.json"
#define SCREEN "screen"

bool store_record(const struct session *session, struct err *err)
{
    /* No later server could use the record. */
    if (!session_is_listed(session) || life_is_stopped(session))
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
    js_set(record, "status", json_object_get(session->attention.section));
    js_set_str(record, "state", state_name(session_state(session)));
    js_set_int(record, "since", session->since);
    js_set_bool(record, "has_worked", session->has_worked);
    js_set(record, "spec", spec_to_json(&session->spec));
    return file_make_dirs(folder, err) && js_store(path, RECORD_VERSION, record, err);
}

void store_record_or_log(const struct session *session)
{
    struct err err;
    if (!store_record(session, &err))
        log_line("%s: %s", session->spec.name, err.text);
}

void store_checkpoint(const struct session *session)
{
    struct err err;
    AUTO_FREE char *path = session_path(session, SCREEN);
    AUTO_BUF struct buf bytes = {0};
    store_record_or_log(session);
    if (session->piped)
        return;
    pane_save(session->pane, &bytes);
    if (!file_replace(path, bytes.data, bytes.len, 0600, false, &err))
        log_line("%s: %s", session->spec.name, err.text);
}

void store_forget(const struct session *session)
{
    AUTO_FREE char *path = session_path(session, RECORD);
    unlink(path);
}

void store_remove(const struct session *session)
{
    AUTO_FREE char *folder = session_path(session, "");
    file_remove_tree(folder);
}

static void load_screen(struct session *session)
{
    struct err err;
    AUTO_FREE char *path = session_path(session, SCREEN);
    AUTO_BUF struct buf bytes = {0};
    if (!file_read(path, SCREEN_MAX, &bytes, &err)) {
        if (errno != ENOENT)
            log_line("%s", err.text);
    } else if (!pane_restore(session->pane, bytes.data, bytes.len)) {
        log_line("%s is damaged, or from a newer abx-tui", path);
    }
}

static bool load_session(struct server *server, json_object *record, struct err *err)
{
    AUTO_SPEC struct spec spec;
    uint32_t id = (uint32_t)js_int(record, "id", 0);
    if (!spec_from_json(js_get(record, "spec"), &spec, err))
        return false;
    if (id == 0 || session_by_id(server, id))
        return fail(err, "its id is missing or taken");
    struct session *session = session_new(server, id, &spec, err);
    if (!session)
        return false;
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
    if (!attention_set_rules(session, js_get(record, "status"), err))
        log_line("%s: %s", session->spec.name, err->text);
    load_screen(session);
    attention_restore(session, session->timed == STATE_DONE);
    if (!js_bool(record, "exited")) {
        session->phase = PHASE_RUNNING;
        warden_resume(session);
        life_adopt(session);
        return true;
    }
    session->phase = PHASE_EXITED;
    session->exit_code = (int)js_int(record, "exit_code", -1);
    session->reason = xstrdup(js_str(record, "reason", NULL));
    warden_resume(session);
    warden_finish(session);
    return true;
}

static int by_age(const void *a, const void *b)
{
    int64_t first = js_int(*(json_object *const *)a, "created", 0);
    int64_t second = js_int(*(json_object *const *)b, "created", 0);
    return (first > second) - (first < second);
}

void store_load_all(struct server *server)
{
    struct err err;
    AUTO_FREE char *root = xasprintf("%s/sessions", server->paths->state);
    AUTO_STRV struct strv names = {0};
    AUTO_JS json_object *records = json_object_new_array();
    file_list(root, &names);
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *folder = xasprintf("%s/%s", root, names.items[i]);
        AUTO_FREE char *path = xasprintf("%s/" RECORD, folder);
        json_object *record = js_load(path, RECORD_VERSION, &err);
        if (record)
            json_object_array_add(records, record);
        else if (errno == ENOENT)
            file_remove_tree(folder);
        else
            log_line("%s", err.text);
    }
    json_object_array_sort(records, by_age);
    js_each(record, records)
        if (!load_session(server, record, &err))
            log_line("cannot load session %08x: %s", (unsigned)js_int(record, "id", 0), err.text);
}
