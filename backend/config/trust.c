#include "backend/config/trust.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/digest.h"
#include "backend/config/spec.h"

enum {
    TRUST_VERSION = 1
};

static void apply_user_settings(const struct conf *user, const char *agent, struct spec *spec)
{
    struct err never;
    conf_each(item, user)
        if (item->kind == CONF_SETTING &&
            (conf_item_in(item, NULL, NULL) || conf_item_in(item, NULL, agent)))
            spec_set(spec, item->name, item->value, &never);
}

static bool widens_for(const struct conf_item *item, const struct conf *user, const char *agent)
{
    AUTO_SPEC struct spec spec;
    spec_init(&spec);
    apply_user_settings(user, agent, &spec);
    return spec_widens(&spec, item->name, item->value);
}

/* A shared setting also replaces what the user has set for any one agent. */
static bool setting_widens(const struct conf_item *item, const struct conf *user)
{
    conf_each(own, user)
        if (!item->agent && own->agent && widens_for(item, user, own->agent))
            return true;
    return widens_for(item, user, item->agent);
}

/* NULL when it stays within what the sandbox has anyway. */
static char *describe(const struct conf_item *item, const struct conf *user, const char *dir)
{
    const char *mode = item->read_only ? "read-only" : "writable";
    switch (item->kind) {
    case CONF_SETTING:
        return setting_widens(item, user) ? xasprintf("set %s to %s", item->name, item->value)
                                          : NULL;
    case CONF_BUILD_NETWORK:
        return strcmp(item->value, "none") == 0
                   ? NULL
                   : xasprintf("build images with the network \"%s\"", item->value);
    case CONF_FRAGMENT:
        return xasprintf("build the fragment %s into the image:", item->name);
    case CONF_MOUNT:
    case CONF_DIR:
        return path_within(item->value, dir) ? NULL : xasprintf("mount %s, %s", item->value, mode);
    case CONF_VARIABLE:
        return xasprintf("pass in your variable %s", item->name);
    case CONF_ENVIRONMENT:
        return xasprintf("set the variable %s=%s", item->name, item->value);
    case CONF_GRANT:
        return xstrdup(item->value);
    case CONF_BASE:
    case CONF_RULE:
    case CONF_ENTRY:
        break;
    }
    return NULL;
}

static void quote_instructions(const char *text, struct buf *out)
{
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        buf_puts(out, "      ");
        text_clean(text, end - text, "\t", out);
        buf_u8(out, '\n');
    }
}

void trust_list_asks(const struct conf *project, const struct conf *user, const char *dir,
                     struct buf *out)
{
    conf_each(item, project) {
        AUTO_FREE char *ask = describe(item, user, dir);
        if (!ask)
            continue;
        AUTO_FREE char *clean = text_cleaned(ask);
        buf_printf(out, "  line %zu: %s%s%s\n", item->line, item->agent ? item->agent : "",
                   item->agent ? ": " : "", clean);
        if (item->kind == CONF_FRAGMENT)
            quote_instructions(item->value, out);
        else if (item->kind == CONF_GRANT && item->content)
            quote_instructions(item->content, out);
    }
}

char *trust_digest(const struct conf *project)
{
    AUTO_BUF struct buf input = {0};
    buf_blob(&input, project->text.data, project->text.len);
    conf_each(item, project) {
        digest_add(&input, item->name);
        digest_add(&input, item->value);
        digest_add(&input, item->content);
    }
    return digest_of(&input);
}

static char *record_path(const struct paths *paths, const char *file)
{
    AUTO_BUF struct buf input = {0};
    digest_add(&input, file);
    AUTO_FREE char *name = digest_name(&input);
    return xasprintf("%s/trust/%s.json", paths->state, name);
}

bool trust_holds(const struct paths *paths, const char *file, const char *digest)
{
    struct err ignored;
    AUTO_FREE char *path = record_path(paths, file);
    AUTO_JS json_object *record = js_load(path, TRUST_VERSION, &ignored);
    return strcmp(js_str(record, "digest", ""), digest) == 0;
}

bool trust_grant(const struct paths *paths, const char *file, const char *digest, struct err *err)
{
    AUTO_FREE char *folder = xasprintf("%s/trust", paths->state);
    AUTO_FREE char *path = record_path(paths, file);
    AUTO_JS json_object *record = js_new("file", file);
    js_set_str(record, "digest", digest);
    return paths_prepare(paths, err) && file_make_dirs(folder, err) &&
           js_store(path, TRUST_VERSION, record, err);
}

bool trust_revoke(const struct paths *paths, const char *file, struct err *err)
{
    AUTO_FREE char *path = record_path(paths, file);
    return unlink(path) == 0 || errno == ENOENT || fail_errno(err, "cannot remove %s", path);
}
