#include "backend/signing/settings.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/text.h"

enum {
    GIT_TIMEOUT_S = 10
};

#define KEYS "^(commit\\.gpgsign|tag\\.(gpgsign|forcesignannotated)|user\\.signingkey|gpg\\..*)$"

static const struct format {
    const char *name, *program_key, *program;
} formats[] = {{"openpgp", "gpg.openpgp.program", "gpg"},
               {"x509", "gpg.x509.program", "gpgsm"},
               {"ssh", "gpg.ssh.program", "ssh-keygen"}};

/* Each entry is SCOPE, NUL, KEY, and unless the key stands alone a newline and VALUE, then NUL. */
static void parse_entries(struct buf *entries, struct strv *values)
{
    const char *scope = NULL;
    each_field(field, entries)
    {
        if (!scope) {
            scope = field;
            continue;
        }
        AUTO_FREE char *key = xstrndup(field, strcspn(field, "\n"));
        const char *value = field[strlen(key)] ? field + strlen(key) + 1 : "true";
        bool users = strcmp(scope, "local") != 0 && strcmp(scope, "worktree") != 0;
        bool names_program = text_starts(key, "gpg.") && strcmp(key, "gpg.format") != 0;
        if (users || !names_program)
            strv_setenv(values, strcmp(key, "gpg.program") == 0 ? formats[0].program_key : key,
                        value);
        scope = NULL;
    }
}

static void collect(void *context, const char *bytes, size_t len)
{
    struct buf *entries = context;
    if (entries->len < CHILD_OUTPUT_MAX)
        buf_add(entries, bytes, len);
}

static void read_values(const struct repo *repo, struct strv *values)
{
    AUTO_STRV struct strv argv = {0};
    AUTO_BUF struct buf entries = {0};
    struct err none_set;
    /* "git config" runs nothing that a repository names. */
    strv_add_all(&argv, "git", "-C", repo->top, "config", "-z", "--show-scope", "--get-regexp",
                 KEYS);
    if (child_run((struct child_options){.argv = &argv,
                                         .timeout_s = GIT_TIMEOUT_S,
                                         .output = collect,
                                         .quiet_errors = true,
                                         .context = &entries},
                  NULL, &none_set))
        parse_entries(&entries, values);
}

static bool is_true(const struct strv *values, const char *key)
{
    const char *value = strv_getenv(values, key);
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
static char *find_program(const char *name)
{
    char *path = strchr(name, '/') ? expand_path("", name) : file_find_program(name);
    return path ? path : xstrdup(name);
}

static char *find_key(const struct repo *repo, const struct format *format, const char *key)
{
    if (!key || !*key)
        return NULL;
    if (strcmp(format->name, "ssh") != 0 || text_starts(key, "key::"))
        return xstrdup(key);
    return text_starts(key, "ssh-") ? xasprintf("key::%s", key) : expand_path(repo->top, key);
}

static json_object *describe(const struct repo *repo, const struct format *format,
                             const struct strv *values)
{
    const char *named = strv_getenv(values, format->program_key);
    AUTO_FREE char *program = find_program(named ? named : format->program);
    AUTO_FREE char *key = find_key(repo, format, strv_getenv(values, "user.signingkey"));
    json_object *settings = js_new("format", format->name);
    js_set_bool(settings, "commits", is_true(values, "commit.gpgsign"));
    js_set_bool(settings, "tags", is_true(values, "tag.gpgsign"));
    js_set_bool(settings, "annotated_tags", is_true(values, "tag.forcesignannotated"));
    js_set_str(settings, "program", program);
    js_set_str(settings, "key", key);
    js_set_str(settings, "key_command", strv_getenv(values, "gpg.ssh.defaultkeycommand"));
    js_set_str(settings, "gnupg_home", getenv("GNUPGHOME"));
    js_set_str(settings, "repository", repo->common);
    return settings;
}

bool signing_settings_read(const struct repo *repo, json_object **settings, struct err *err)
{
    AUTO_STRV struct strv values = {0};
    *settings = NULL;
    read_values(repo, &values);
    if (!is_true(&values, "commit.gpgsign") && !is_true(&values, "tag.gpgsign") &&
        !is_true(&values, "tag.forcesignannotated"))
        return true;
    const char *name = strv_getenv(&values, "gpg.format");
    for (size_t i = 0; i < COUNT(formats) && !*settings; i++)
        if (strcmp(formats[i].name, name ? name : "openpgp") == 0)
            *settings = describe(repo, &formats[i], &values);
    return *settings ||
           fail(err, "git's gpg.format is \"%.40s\"; set it to openpgp, x509 or ssh", name);
}

void signing_settings_set_committer(json_object *settings, const struct strv *env)
{
    js_set_str(settings, "name", strv_getenv(env, "GIT_COMMITTER_NAME"));
    js_set_str(settings, "email", strv_getenv(env, "GIT_COMMITTER_EMAIL"));
}
