#include "backend/signing/settings.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "backend/base/file.h"
#include "backend/base/text.h"

/* Never what the repository's file includes, which can be a file of the project. */
#define SCOPES (GIT_USER | GIT_REPOSITORY)

static const struct format {
    const char *name, *program_key, *program;
} formats[] = {{"openpgp", "gpg.openpgp.program", "gpg"},
               {"x509", "gpg.x509.program", "gpgsm"},
               {"ssh", "gpg.ssh.program", "ssh-keygen"}};

static bool is_true(const struct git_config *config, const char *key)
{
    const char *value = git_config_get(config, SCOPES, key);
    return value && (strcasecmp(value, "true") == 0 || strcasecmp(value, "yes") == 0 ||
                     strcasecmp(value, "on") == 0 || strtol(value, NULL, 0) != 0);
}

static char *expand_path(const char *base, const char *path)
{
    const char *home = getenv("HOME");
    if (home && text_starts(path, "~/"))
        return xasprintf("%s%s", home, path + 1);
    return *path == '/' ? xstrdup(path) : xasprintf("%s/%s", base, path);
}

/* The server's PATH may not be the user's. A relative path never leads into the repository. */
static char *find_program(const struct git_config *config, const struct format *format)
{
    const char *name = git_config_get(config, GIT_USER, format->program_key);
    if (!name && strcmp(format->name, "openpgp") == 0)
        name = git_config_get(config, GIT_USER, "gpg.program");
    name = name ? name : format->program;
    char *path = strchr(name, '/') ? expand_path("", name) : file_find_program(name);
    return path ? path : xstrdup(name);
}

static char *find_key(const struct git_config *config, const struct format *format)
{
    const char *key = git_config_get(config, SCOPES, "user.signingkey");
    if (!key || !*key)
        return NULL;
    if (strcmp(format->name, "ssh") != 0 || text_starts(key, "key::"))
        return xstrdup(key);
    return text_starts(key, "ssh-") ? xasprintf("key::%s", key)
                                    : expand_path(config->repo.top, key);
}

/* `part` is "name" or "email". */
static void set_committer(json_object *settings, const struct git_config *config, const char *part,
                          const char *variable)
{
    AUTO_FREE char *own = xasprintf("committer.%s", part), *general = xasprintf("user.%s", part);
    const char *value = getenv(variable);
    if (!value || !*value)
        value = git_config_get(config, SCOPES, own);
    js_set_str(settings, part, value && *value ? value : git_config_get(config, SCOPES, general));
}

static json_object *describe(const struct git_config *config, const struct format *format)
{
    AUTO_FREE char *program = find_program(config, format), *key = find_key(config, format);
    json_object *settings = js_new("format", format->name);
    js_set_bool(settings, "commits", is_true(config, "commit.gpgsign"));
    js_set_bool(settings, "tags", is_true(config, "tag.gpgsign"));
    js_set_bool(settings, "annotated_tags", is_true(config, "tag.forcesignannotated"));
    js_set_str(settings, "program", program);
    js_set_str(settings, "key", key);
    js_set_str(settings, "key_command",
               git_config_get(config, GIT_USER, "gpg.ssh.defaultkeycommand"));
    js_set_str(settings, "gnupg_home", getenv("GNUPGHOME"));
    set_committer(settings, config, "name", "GIT_COMMITTER_NAME");
    set_committer(settings, config, "email", "GIT_COMMITTER_EMAIL");
    js_set_str(settings, "repository", config->repo.common);
    return settings;
}

bool signing_settings_find(const struct git_config *config, json_object **settings, struct err *err)
{
    *settings = NULL;
    if (!config->repo.top ||
        !(is_true(config, "commit.gpgsign") || is_true(config, "tag.gpgsign") ||
          is_true(config, "tag.forcesignannotated")))
        return true;
    const char *name = git_config_get(config, SCOPES, "gpg.format");
    for (size_t i = 0; i < COUNT(formats) && !*settings; i++)
        if (strcmp(formats[i].name, name ? name : "openpgp") == 0)
            *settings = describe(config, &formats[i]);
    return *settings ||
           fail(err, "git's gpg.format is \"%.40s\"; set it to openpgp, x509 or ssh", name);
}
