#include "backend/config/git_config.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/workspace/beneath.h"

enum {
    TIMEOUT_S = 2,
    CONFIG_MAX = 1 << 20,
    LINKS_MAX = 16
};

static void on_output(void *context, const char *bytes, size_t len)
{
    struct buf *out = context;
    if (out->len <= CONFIG_MAX)
        buf_add(out, bytes, len);
}

/* "git config" runs nothing that a repository names. */
static bool list_entries(const char *folder, struct buf *out, struct err *err)
{
    AUTO_STRV struct strv argv = {0};
    strv_add_all(&argv, "git", "-C", folder, "config", "--list", "-z", "--show-scope",
                 "--show-origin");
    const struct child_options options = {.argv = &argv,
                                          .timeout_s = TIMEOUT_S,
                                          .output = on_output,
                                          .quiet_errors = true,
                                          .context = out};
    bool ok = child_run(options, NULL, err) &&
              (out->len <= CONFIG_MAX ||
               fail(err, "they are past the limit of %d MiB", CONFIG_MAX >> 20));
    if (!ok)
        out->len = 0;
    return ok;
}

static bool is_own_file(const struct repo *repo, const char *origin)
{
    if (!repo->top || !text_starts(origin, "file:"))
        return false;
    const char *name = origin + strlen("file:");
    AUTO_FREE char *whole = xasprintf("%s/%s", *name == '/' ? "" : repo->top, name);
    AUTO_FREE char *path = path_clean(whole), *shared = xasprintf("%s/config", repo->common);
    AUTO_FREE char *own = xasprintf("%s/config.worktree", repo->dir);
    return strcmp(path, shared) == 0 || strcmp(path, own) == 0;
}

/* Each entry is three fields: the scope, the origin, and "KEY\nVALUE". */
static void parse(struct git_config *config)
{
    const char *end = buf_str(&config->text) + config->text.len;
    size_t count = 0, fields = 0;
    for (const char *c = config->text.data; c < end; c++)
        fields += !*c;
    config->entries = xrealloc(NULL, fields / 3 + 1, sizeof *config->entries);
    for (char *scope = config->text.data, *next; count < fields / 3; scope = next) {
        char *origin = scope + strlen(scope) + 1, *value = origin + strlen(origin) + 1;
        next = value + strlen(value) + 1;
        const char *key = strsep(&value, "\n");
        bool users = strcmp(scope, "global") == 0 || strcmp(scope, "system") == 0;
        enum git_scope from = users                                ? GIT_USER
                              : is_own_file(&config->repo, origin) ? GIT_REPOSITORY
                                                                   : GIT_OTHER;
        config->entries[count++] = (struct git_entry){from, key, value};
    }
    config->entries[count] = (struct git_entry){0};
}

bool git_config_read(const char *folder, struct git_config *config, struct err *err)
{
    AUTO_FREE char *git = file_find_program("git");
    struct err ignored;
    *config = (struct git_config){0};
    if (!repo_find(folder, &config->repo, &ignored))
        repo_free(&config->repo);
    bool ok = !git || list_entries(folder, &config->text, err);
    if (!ok)
        list_entries("/", &config->text, &ignored);
    parse(config);
    return ok || fail_wrap(err, "cannot read git's settings for %s", folder);
}

void git_config_free(struct git_config *config)
{
    repo_free(&config->repo);
    free(config->entries);
    buf_free(&config->text);
    *config = (struct git_config){0};
}

const char *git_config_get(const struct git_config *config, unsigned scopes, const char *key)
{
    const char *value = NULL;
    for (const struct git_entry *entry = config->entries; entry->key; entry++)
        if ((entry->scope & scopes) && strcmp(entry->key, key) == 0)
            value = entry->value ? entry->value : "true";
    return value;
}

void git_config_filters(const struct git_config *config, struct strv *names)
{
    for (const struct git_entry *entry = config->entries; entry->key; entry++) {
        const char *last = strrchr(entry->key, '.');
        if (!text_starts(entry->key, "filter.") || last <= entry->key + strlen("filter.") ||
            (strcmp(last, ".clean") != 0 && strcmp(last, ".process") != 0) || !entry->value ||
            !*entry->value)
            continue;
        const char *start = entry->key + strlen("filter.");
        AUTO_FREE char *name = xstrndup(start, last - start);
        if (names->len <= GIT_FILTERS_MAX && !strv_has(names, name))
            strv_add(names, name);
    }
}

static bool read_file(const char *path, const struct strv *writable, int links, struct buf *out)
{
    AUTO_FREE char *copy = xstrdup(path), *reached = xstrdup("/");
    struct err ignored;
    for (char *rest = copy; rest;) {
        if (strv_has(writable, reached) && !text_starts(rest, "../")) {
            AUTO_CLOSE int folder = beneath_folder(AT_FDCWD, reached);
            return beneath_read(folder, rest + strspn(rest, "/"), GIT_USER_FILE_MAX, out);
        }
        AUTO_FREE char *joined = xasprintf("%s/%s", reached, strsep(&rest, "/"));
        char target[PATH_MAX] = "";
        if (readlink(joined, target, sizeof target - 1) > 0) {
            AUTO_FREE char *next = xasprintf("%s/%s%s%s", *target == '/' ? "" : reached, target,
                                             rest ? "/" : "", rest ? rest : "");
            errno = ELOOP;
            return links < LINKS_MAX && read_file(next, writable, links + 1, out);
        }
        free(reached);
        reached = path_clean(joined);
    }
    return strcmp(reached, "/dev/null") == 0 ||
           file_read(reached, GIT_USER_FILE_MAX, out, &ignored);
}

bool git_config_user_file(const struct git_config *config, const struct paths *paths,
                          const char *name, const struct strv *writable, struct buf *out,
                          struct err *err)
{
    const char *key = strcmp(name, "ignore") == 0 ? "core.excludesfile" : "core.attributesfile";
    const char *given = git_config_get(config, GIT_USER, key), *xdg = getenv("XDG_CONFIG_HOME");
    AUTO_FREE char *path =
        given         ? paths_expand(paths, config->repo.top ? config->repo.top : "/", given)
        : xdg && *xdg ? xasprintf("%s/git/%s", xdg, name)
                      : xasprintf("%s/.config/git/%s", paths->home, name);
    size_t before = out->len;
    if ((given && !*given) || !file_exists(path) || read_file(path, writable, 0, out))
        return true;
    out->len = before;
    return fail(err,
                "git's %s file %s is left out: it must be a readable file of at most %d MiB, and "
                "not behind a link that a sandbox can change",
                name, path, GIT_USER_FILE_MAX >> 20);
}

static void write_quoted(struct buf *out, const char *text, size_t len)
{
    buf_u8(out, '"');
    for (size_t i = 0; i < len; i++) {
        if (strchr("\"\\\n", text[i]))
            buf_u8(out, '\\');
        buf_u8(out, text[i] == '\n' ? 'n' : text[i]);
    }
    buf_u8(out, '"');
}

void git_config_write(struct buf *out, const char *key, const char *value)
{
    const char *first = strchr(key, '.'), *last = strrchr(key, '.');
    buf_printf(out, "[%.*s", (int)(first - key), key);
    if (first != last) {
        buf_u8(out, ' ');
        write_quoted(out, first + 1, last - first - 1);
    }
    buf_printf(out, "]\n\t%s%s", last + 1, value ? " = " : "");
    if (value)
        write_quoted(out, value, strlen(value));
    buf_u8(out, '\n');
}
