#include "backend/config/secrets.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/config/keyring.h"

enum {
    SECRETS_VERSION = 1
};

bool secrets_load(const struct paths *paths, struct secrets *secrets, struct err *err)
{
    *secrets = (struct secrets){.path = xasprintf("%s/secrets.json", paths->config)};
    AUTO_JS json_object *file = js_load(secrets->path, SECRETS_VERSION, err);
    if (!file)
        return errno == ENOENT || errno == ENOTDIR;
    if (!json_object_is_type(js_get(file, "secrets"), json_type_object))
        return fail(err, "%s is damaged", secrets->path);
    secrets->entries = json_object_get(js_get(file, "secrets"));
    return true;
}

void secrets_free(struct secrets *secrets)
{
    free(secrets->path);
    json_object_put(secrets->entries);
    *secrets = (struct secrets){0};
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void secrets_names(const struct secrets *secrets, struct strv *names)
{
    size_t first = names->len;
    if (!secrets->entries)
        return;
    json_object_object_foreach(secrets->entries, name, entry)
        if (entry)
            strv_add(names, name);
    if (names->len > first)
        qsort(names->items + first, names->len - first, sizeof *names->items, compare_names);
}

bool secrets_has(const struct secrets *secrets, const char *name)
{
    return js_get(secrets->entries, name);
}

bool secrets_in_file(const struct secrets *secrets, const char *name)
{
    return js_str(js_get(secrets->entries, name), "value", NULL);
}

char *secrets_read(const struct secrets *secrets, const char *name, struct err *err)
{
    if (secrets_in_file(secrets, name))
        return xstrdup(js_str(js_get(secrets->entries, name), "value", ""));
    char *value = keyring_lookup(secrets->path, name, err);
    if (!value)
        fail_wrap(err, "cannot read %s from the system's secret store", name);
    return value;
}

/* Gives the lock, which covers reading, changing and saving; or -1. */
static int load_to_change(const struct paths *paths, struct secrets *secrets, struct err *err)
{
    AUTO_FREE char *path = xasprintf("%s/secrets.lock", paths->state);
    bool ready = paths_prepare(paths, err) && file_make_dirs(paths->config, err);
    AUTO_CLOSE int lock = ready ? file_lock(path, err) : -1;
    if (lock < 0 || !secrets_load(paths, secrets, err))
        return -1;
    if (!secrets->entries)
        secrets->entries = json_object_new_object();
    return fd_take(&lock);
}

static bool save(const struct secrets *secrets, struct err *err)
{
    AUTO_JS json_object *file = json_object_new_object();
    js_set_int(file, "version", SECRETS_VERSION);
    js_set(file, "secrets", json_object_get(secrets->entries));
    AUTO_FREE char *text = xasprintf("%s\n", js_text(file, true));
    return file_replace(secrets->path, text, strlen(text), 0600, true, err);
}

static void clear_from_system(const struct secrets *secrets, const char *name, struct strv *notes)
{
    struct err why;
    if (!keyring_clear(secrets->path, name, &why))
        strv_addf(notes,
                  "the old value is no longer used, but may remain in the system's secret store "
                  "as \"abx-tui: %s\": %s",
                  name, why.text);
}

bool secrets_set(const struct paths *paths, const char *name, const char *value, bool in_file,
                 struct strv *notes, struct err *err)
{
    CLEANUP(secrets_free) struct secrets secrets = {0};
    AUTO_CLOSE int lock = load_to_change(paths, &secrets, err);
    if (lock < 0)
        return false;
    bool known = secrets_has(&secrets, name);
    bool was_in_system = known && !secrets_in_file(&secrets, name);
    if (!known && json_object_object_length(secrets.entries) >= SECRETS_MAX)
        return fail(err, "there are %d secrets already; remove one first", SECRETS_MAX);
    struct err why;
    if (!in_file && !keyring_store(secrets.path, name, value, &why)) {
        if (!keyring_is_absent(&why))
            return fail(err,
                        "the system's secret store did not take %s: %s; unlock it, or add --file "
                        "to keep the value in a private file",
                        name, why.text);
        strv_addf(notes, "there is no secret store to use here: %s", why.text);
        in_file = true;
    }
    json_object *entry = js_new("store", in_file ? "file" : "system");
    if (in_file)
        js_set_str(entry, "value", value);
    js_set(secrets.entries, name, entry);
    if (!save(&secrets, err))
        return false;
    if (in_file)
        strv_addf(notes, "%s is kept unencrypted in the private file %s", name, secrets.path);
    else
        strv_addf(notes, "%s is kept in the system's secret store", name);
    if (in_file && was_in_system)
        clear_from_system(&secrets, name, notes);
    return true;
}

bool secrets_remove(const struct paths *paths, const char *name, struct strv *notes,
                    struct err *err)
{
    CLEANUP(secrets_free) struct secrets secrets = {0};
    AUTO_CLOSE int lock = load_to_change(paths, &secrets, err);
    if (lock < 0)
        return false;
    if (!secrets_has(&secrets, name))
        return fail(err, "there is no secret %s; \"abx-tui secret list\" names them", name);
    if (!secrets_in_file(&secrets, name))
        clear_from_system(&secrets, name, notes);
    json_object_object_del(secrets.entries, name);
    return save(&secrets, err);
}
