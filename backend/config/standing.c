#include "backend/config/standing.h"

#include "backend/base/file.h"
#include "backend/base/js.h"
#include "backend/config/digest.h"
#include "backend/config/lists.h"

enum {
    STANDING_VERSION = 1,
    SECRETS_MAX = 1024,
};

static char *record_path(const struct paths *paths, const char *folder, const char *dir)
{
    AUTO_BUF struct buf input = {0};
    digest_add(&input, dir);
    AUTO_FREE char *name = digest_name(&input);
    return xasprintf("%s/%s/%s.json", paths->state, folder, name);
}

bool standing_load(const struct paths *paths, const char *dir, struct strv *allow,
                   struct strv *deny, struct err *err)
{
    AUTO_FREE char *path = record_path(paths, "hosts", dir);
    if (!file_exists(path))
        return true;
    AUTO_JS json_object *record = js_load(path, STANDING_VERSION, err);
    js_strv(record, "allow", allow);
    js_strv(record, "deny", deny);
    return record || fail_wrap(err, "the hosts that you allowed and denied in %s", dir);
}

static void remove_all(struct strv *list, const struct strv *items)
{
    for (size_t i = 0; i < items->len; i++)
        strv_remove(list, items->items[i]);
}

bool standing_change(const struct paths *paths, const char *dir, const struct strv *allow,
                     const struct strv *deny, const struct strv *forget, struct err *err)
{
    AUTO_FREE char *folder = xasprintf("%s/hosts", paths->state),
                   *path = record_path(paths, "hosts", dir);
    AUTO_STRV struct strv allowed = {0}, denied = {0};
    const struct strv *named[] = {allow, deny, forget};
    if (!standing_load(paths, dir, &allowed, &denied, err))
        return false;
    for (size_t i = 0; i < COUNT(named); i++) {
        remove_all(&allowed, named[i]);
        remove_all(&denied, named[i]);
    }
    strv_append(&allowed, allow);
    strv_append(&denied, deny);
    if (allowed.len + denied.len > LIST_ITEMS_MAX / 2)
        return fail(err, "a project keeps at most %d hosts", LIST_ITEMS_MAX / 2);
    AUTO_JS json_object *record = js_new("dir", dir);
    js_set_strv(record, "allow", &allowed);
    js_set_strv(record, "deny", &denied);
    return file_make_dirs(folder, err) && js_store(path, STANDING_VERSION, record, err);
}

bool standing_first_time(const struct paths *paths, const char *dir, struct err *err)
{
    static const struct strv none;
    AUTO_FREE char *path = record_path(paths, "hosts", dir);
    return !file_exists(path) && standing_change(paths, dir, &none, &none, &none, err);
}

bool standing_load_secrets(const struct paths *paths, const char *dir, struct strv *fingerprints,
                           struct err *err)
{
    AUTO_FREE char *path = record_path(paths, "sent-secrets", dir);
    if (!file_exists(path))
        return true;
    AUTO_JS json_object *record = js_load(path, STANDING_VERSION, err);
    js_strv(record, "fingerprints", fingerprints);
    return record || fail_wrap(err, "the secrets that you let %s send", dir);
}

bool standing_add_secret(const struct paths *paths, const char *dir, const char *fingerprint,
                         struct err *err)
{
    AUTO_FREE char *path = record_path(paths, "sent-secrets", dir), *folder = path_parent(path);
    AUTO_STRV struct strv fingerprints = {0};
    if (!standing_load_secrets(paths, dir, &fingerprints, err))
        return false;
    strv_remove(&fingerprints, fingerprint);
    strv_add(&fingerprints, fingerprint);
    if (fingerprints.len > SECRETS_MAX)
        return fail(err, "a project keeps at most %d such answers", SECRETS_MAX);
    AUTO_JS json_object *record = js_new("dir", dir);
    js_set_strv(record, "fingerprints", &fingerprints);
    return file_make_dirs(folder, err) && js_store(path, STANDING_VERSION, record, err);
}
