#include "backend/login/ssh_agent.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* The caller frees it. */
static char *link_path(const struct paths *paths)
{
    return xasprintf("%s/ssh-agent", paths->run);
}

void ssh_agent_offer(const struct paths *paths)
{
    const char *given = getenv(SSH_AGENT_VARIABLE);
    /* A link of the user's, or our own, could come to lead in a circle. */
    AUTO_FREE char *own = given && *given == '/' ? realpath(given, NULL) : NULL;
    AUTO_FREE char *path = link_path(paths), *fresh = xasprintf("%s.%d", path, getpid());
    struct stat ours, linked;
    struct err ignored;
    if (!own || stat(own, &ours) < 0 || !S_ISSOCK(ours.st_mode))
        return;
    if (stat(path, &linked) == 0 && linked.st_dev == ours.st_dev && linked.st_ino == ours.st_ino)
        return;
    if (paths_prepare(paths, &ignored) && (symlink(own, fresh) < 0 || rename(fresh, path) < 0))
        unlink(fresh);
}

void ssh_agent_mend(const struct paths *paths)
{
    AUTO_FREE char *path = link_path(paths);
    if (access(path, F_OK) < 0)
        ssh_agent_offer(paths);
}

void ssh_agent_lend(const struct paths *paths, struct strv *env)
{
    AUTO_FREE char *path = link_path(paths);
    if (strlen(path) < sizeof((struct sockaddr_un){0}).sun_path)
        strv_setenv(env, SSH_AGENT_VARIABLE, path);
}
