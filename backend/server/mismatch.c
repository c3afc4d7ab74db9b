#include "backend/server/mismatch.h"

#include <string.h>
#include <sys/stat.h>

#include "backend/base/file.h"
#include "backend/base/text.h"

#define RESTART "run \"abx-tui server restart\""

char *mismatch_advice(const struct version *client)
{
    struct version ours = version_ours;
    int order = version_compare(client);
    if (order == 0)
        return NULL;
    AUTO_FREE char *protocols =
        client->protocol == ours.protocol
            ? xstrdup("")
            : xasprintf(" (protocols %d and %d)", client->protocol, ours.protocol);
    return xasprintf("this is version %s, and the server is %s%s; %s", client->text, ours.text,
                     protocols, order > 0 ? RESTART : "quit, and start the newer abx-tui");
}

bool mismatch_allows(const struct version *client, const char *operation, struct err *err)
{
    /* No later protocol may change these. */
    static const char *const lasting[] = {"hello", "status", "shutdown", "list", "stop"};
    if (version_understands(client))
        return true;
    for (size_t i = 0; i < COUNT(lasting); i++)
        if (strcmp(lasting[i], operation) == 0)
            return true;
    AUTO_FREE char *advice = mismatch_advice(client);
    return fail(err, "only list, stop and server work: %s",
                advice ? advice : "the greeting's protocols make no range");
}

/* A release sends every setting that it knows, so only one that says something counts. */
static bool says_something(json_object *value)
{
    if (json_object_is_type(value, json_type_array))
        return js_len(value) > 0;
    return json_object_is_type(value, json_type_object) || json_object_get_boolean(value);
}

void mismatch_warn_unknown(json_object *given, struct spec *spec)
{
    enum {
        NAMES_MAX = 200
    };
    if (!json_object_is_type(given, json_type_object))
        return;
    AUTO_JS json_object *known = spec_to_json(spec);
    AUTO_BUF struct buf names = {0};
    json_object_object_foreach(given, name, value) {
        if (names.len > NAMES_MAX || !says_something(value) || spec_find_option(name) ||
            json_object_object_get_ex(known, name, NULL))
            continue;
        buf_puts(&names, names.len ? ", " : "");
        text_clean(name, strnlen(name, NAMES_MAX), "", &names);
    }
    if (names.len > 0)
        strv_addf(&spec->warnings,
                  "the server is too old to apply %s; " RESTART ", and restart this one",
                  buf_str(&names));
}

bool mismatch_check_installed(const struct paths *paths, struct err *err)
{
    const char *const needed[] = {paths->self, paths->init};
    for (size_t i = 0; i < COUNT(needed); i++)
        if (!file_exists(needed[i]))
            return fail(err, "%s is missing; if abx-tui was moved or upgraded, " RESTART,
                        needed[i]);
    return true;
}

bool mismatch_is_replaced(const struct paths *paths)
{
    struct stat running, installed;
    return stat("/proc/self/exe", &running) == 0 &&
           (stat(paths->self, &installed) < 0 || installed.st_ino != running.st_ino ||
            installed.st_dev != running.st_dev);
}

void mismatch_explain(const struct paths *paths, json_object *event)
{
    const char *error = js_str(event, "error", NULL);
    if (!error || strstr(error, RESTART) || !mismatch_is_replaced(paths))
        return;
    AUTO_FREE char *text =
        xasprintf("%s\nabx-tui has been installed anew since the server started; " RESTART, error);
    js_set_str(event, "error", text);
}
