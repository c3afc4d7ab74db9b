#include "backend/config/git.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/git_config.h"

enum {
    IDENTITY_MAX = 1024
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

void git_add_identity(const char *folder, struct strv *env)
{
    AUTO_GIT_CONFIG struct git_config config = {0};
    struct err ignored;
    git_config_read(folder, &config, &ignored);
    for (const char *const *name = git_identity_variables; *name; name++) {
        const char *value = git_config_get(&config, GIT_USER | GIT_REPOSITORY,
                                           strstr(*name, "EMAIL") ? "user.email" : "user.name");
        if (value && strlen(value) <= IDENTITY_MAX && !strv_getenv(env, *name))
            strv_setenv(env, *name, value);
    }
}
