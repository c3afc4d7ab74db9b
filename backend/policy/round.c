#include "backend/policy/round.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>
#include <uv.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/policy/mirror.h"
#include "backend/policy/sentry.h"
#include "backend/policy/shield.h"

enum {
    RECORD_VERSION = 1,
    ALARMS_MAX = 64,
    PID_FILE_MAX = 32
};

pid_t round_pid(const char *folder)
{
    AUTO_FREE char *path = xasprintf("%s/" SHIELD_PID_FILE, folder);
    AUTO_BUF struct buf text = {0};
    struct err ignored;
    return file_read(path, PID_FILE_MAX, &text, &ignored) ? (pid_t)strtol(buf_str(&text), NULL, 10)
                                                          : 0;
}

static json_object *part(json_object *record, const char *key)
{
    if (!js_get(record, key))
        js_set(record, key, json_object_new_object());
    return js_get(record, key);
}

static bool sync_gits(const struct round *round, json_object *record, bool last, struct strv *found)
{
    json_object *gits = js_get(js_get(record, "shield"), "gits");
    bool done = true;
    js_each(git, gits) {
        AUTO_FREE char *private = shield_git_folder(round->folder, git_at);
        done &= mirror_sync(
            &(struct mirror){git, private, part(record, path_base(private)), found, last});
    }
    return done;
}

/* The record keeps the alarms too, so a server that dies here loses none. */
static void go(struct round *round)
{
    struct err err;
    struct strv *alarms = &round->alarms;
    AUTO_FREE char *path = xasprintf("%s/record.json", round->folder);
    AUTO_JS json_object *record = js_load(path, RECORD_VERSION, &err);
    AUTO_STRV struct strv found = {0};
    if (!record)
        return;
    AUTO_FREE char *before = xstrdup(js_text(record, false));
    sentry_check(js_get(js_get(record, "shield"), "watched"),
                 round->moment == ROUND_RUNNING ? round_pid(round->folder) : 0,
                 part(record, "files"), &found);
    for (int left = round->retries;; left--) {
        round->done = sync_gits(round, record, round->moment == ROUND_AFTER && left == 0, &found);
        if (round->done || left == 0)
            break;
        uv_sleep(ROUND_RETRY_MS);
    }
    js_strv(record, "alarms", alarms);
    for (size_t i = 0; i < found.len; i++) {
        AUTO_FREE char *text = text_cleaned(found.items[i]);
        const char *kept = alarms->len < ALARMS_MAX ? text : "there were more such changes";
        if (!strv_has(alarms, kept))
            strv_add(alarms, kept);
    }
    js_set_strv(record, "alarms", alarms);
    /* The next server must not take half a clearing up for the sandbox's doing. */
    if (round->moment == ROUND_AFTER)
        unlink(path);
    else if (strcmp(before, js_text(record, false)) != 0 &&
             !js_store(path, RECORD_VERSION, record, &err))
        strv_add(alarms, err.text);
}

void round_go(struct round *round)
{
    AUTO_CLOSE int lock = open(round->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0)
        return;
    AUTO_FREE char *path = xasprintf("%s/record.json", round->folder);
    struct err err;
    flock(lock, LOCK_EX);
    if (js_is_newer(path, RECORD_VERSION, &err)) {
        strv_add(&round->alarms, err.text);
        return;
    }
    go(round);
    if (round->moment == ROUND_AFTER)
        file_remove_tree(round->folder);
}

bool round_begin_record(const char *folder, json_object *shield, struct err *err)
{
    AUTO_FREE char *path = xasprintf("%s/record.json", folder);
    AUTO_JS json_object *record = json_object_new_object();
    js_set(record, "shield", json_object_get(shield));
    return js_store(path, RECORD_VERSION, record, err);
}
