#include "backend/config/git.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/text.h"

enum {
    GIT_TIMEOUT_S = 2,
    IDENTITY_MAX = 1024,
    IGNORES_MAX = 1 << 20
};

const char *const git_identity_variables[] = {"GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME",
                                              "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL", NULL};

static char *read_pointer(const char *folder, const char *name, const char *prefix)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    AUTO_BUF struct buf text = {0};
    if (fd < 0 || !fd_read_all(fd, PATH_MAX, &text) || !text_starts(buf_str(&text), prefix))
        return NULL;
    return xstrdup(text_trim(text.data + strlen(prefix)));
}

static char *resolve_from(const char *folder, const char *path)
{
    AUTO_FREE char *whole = *path == '/' ? xstrdup(path) : xasprintf("%s/%s", folder, path);
    return realpath(whole, NULL);
}

char *git_follow_pointer(const char *folder, const char *name)
{
    AUTO_FREE char *path = read_pointer(folder, name, "");
    return path ? resolve_from(folder, path) : NULL;
}

bool git_find_link(const char *folder, struct git_link *link)
{
    *link = (struct git_link){.written = read_pointer(folder, ".git", "gitdir:")};
    if (!link->written || !(link->own = resolve_from(folder, link->written)))
        return false;
    /* The way back is in the repository, where an agent that had only this folder cannot write. */
    AUTO_FREE char *real_back = git_follow_pointer(link->own, "gitdir");
    AUTO_FREE char *marker = xasprintf("%s/.git", folder);
    link->common = resolve_from(link->own, "../..");
    if (!real_back || !link->common || strcmp(real_back, marker) != 0)
        return false;
    AUTO_FREE char *expected = xasprintf("%s/worktrees/%s", link->common, path_base(link->own));
    AUTO_FREE char *objects = xasprintf("%s/objects", link->common);
    return strcmp(expected, link->own) == 0 && !path_within(link->own, folder) &&
           file_is_dir(objects);
}

void git_link_free(struct git_link *link)
{
    free(link->written);
    free(link->own);
    free(link->common);
    *link = (struct git_link){0};
}

/* Each line is SCOPE, tab, ORIGIN, tab, "KEY VALUE". Appends KEY=VALUE. */
static void read_settings(char *lines, const char *own_origin, struct strv *settings)
{
    for (char *line; (line = strsep(&lines, "\n"));) {
        const char *scope = strsep(&line, "\t"), *origin = strsep(&line, "\t");
        const char *key = strsep(&line, " ");
        if (!line || strlen(line) > IDENTITY_MAX)
            continue;
        /* The repository's own file is the agent's anyway; what that file includes is not. */
        bool users = strcmp(scope, "global") == 0 || strcmp(scope, "system") == 0;
        if (users || strcmp(origin, own_origin) == 0)
            strv_setenv(settings, key, line);
    }
}

void git_add_identity(const char *folder, struct strv *env)
{
    AUTO_STRV struct strv argv = {0}, settings = {0};
    AUTO_BUF struct buf out = {0};
    struct err ignored;
    /* "git config" runs nothing that a repository names. */
    strv_add_all(&argv, "git", "-C", folder, "config", "--show-scope", "--show-origin",
                 "--get-regexp", "^user\\.(name|email)$");
    if (!child_run((struct child_options){.argv = &argv, .timeout_s = GIT_TIMEOUT_S}, &out,
                   &ignored))
        return;
    CLEANUP(git_link_free) struct git_link link;
    AUTO_FREE char *own =
        xasprintf("file:%s/config", git_find_link(folder, &link) ? link.common : ".git");
    read_settings(buf_str(&out), own, &settings);
    for (const char *const *name = git_identity_variables; *name; name++) {
        const char *value =
            strv_getenv(&settings, strstr(*name, "EMAIL") ? "user.email" : "user.name");
        if (value && !strv_getenv(env, *name))
            strv_setenv(env, *name, value);
    }
}

void git_read_user_ignores(const char *home, struct buf *out)
{
    AUTO_STRV struct strv argv = {0};
    AUTO_BUF struct buf path = {0};
    const char *config = getenv("XDG_CONFIG_HOME");
    struct err ignored;
    strv_add_all(&argv, "git", "config", "--global", "--includes", "--path", "core.excludesFile");
    if (!child_run((struct child_options){.argv = &argv, .timeout_s = GIT_TIMEOUT_S}, &path,
                   &ignored))
        buf_printf(&path, "%s%s/git/ignore", config && *config ? config : home,
                   config && *config ? "" : "/.config");
    file_read(text_trim(buf_str(&path)), IGNORES_MAX, out, &ignored);
}
