#include "backend/signing/launch.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/login/ssh_agent.h"
#include "backend/signing/protocol.h"
#include "backend/signing/settings.h"
#include "backend/workspace/workspace.h"

enum {
    SETTINGS_MAX = 1000
};

/* `below` is a pattern for what follows the folder's path. */
static void include_for(const char *git_folder, const char *below, struct strv *env)
{
    const char *given = strv_getenv(env, "GIT_CONFIG_COUNT");
    unsigned long count = zmin(given ? strtoul(given, NULL, 10) : 0, SETTINGS_MAX);
    AUTO_BUF struct buf pattern = {0};
    AUTO_STRV struct strv added = {0};
    for (const char *c = git_folder; *c; c++)
        buf_printf(&pattern, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
    strv_addf(&added, "GIT_CONFIG_COUNT=%lu", count + 1);
    strv_addf(&added, "GIT_CONFIG_KEY_%lu=includeIf.gitdir:%s%s.path", count, buf_str(&pattern),
              below);
    strv_addf(&added, "GIT_CONFIG_VALUE_%lu=" SIGNING_TARGET "/" SIGNING_GITCONFIG, count);
    for (size_t i = 0; i < added.len; i++)
        strv_putenv(env, added.items[i]);
}

/*
 * Only for this repository: the host would refuse the commits of one that a test suite makes. False
 * if the sandbox cannot write the repository.
 */
static bool include_settings(const struct paths *paths, const struct repo *repo, struct plan *plan)
{
    const struct spec *spec = &plan->spec;
    AUTO_STRV struct strv folders = {0};
    if (spec->workspace) {
        AUTO_FREE char *checkout = workspace_checkout(paths, spec->workspace);
        strv_addf(&folders, "%s/.git", checkout);
    } else {
        for (const struct mount *m = spec->mounts; m < spec->mounts + spec->mount_count; m++)
            if (path_within(repo->common, m->source) && !m->read_only)
                strv_addf(&folders, "%s%s", m->target,
                          repo->common + (m->source[1] ? strlen(m->source) : 0));
    }
    for (size_t i = 0; i < folders.len; i++) {
        include_for(folders.items[i], "", &plan->env);
        include_for(folders.items[i], spec->workspace ? "/worktrees/" : "/", &plan->env);
    }
    return folders.len > 0;
}

static void warn_of_other_repositories(const struct repo *repo, struct spec *spec)
{
    for (size_t i = 1; i < spec->mount_count; i++) {
        const struct mount *mount = &spec->mounts[i];
        AUTO_FREE char *marker = xasprintf("%s/.git", mount->source);
        if (!mount->read_only && !path_within(mount->source, repo->top) && file_exists(marker))
            strv_addf(&spec->warnings, "commits in %s are not signed; only those in %s are",
                      mount->source, repo->top);
    }
}

/* The user's env file reaches the sandbox too. A project file's variables do not count. */
static void override_committer(const struct outside *outside, json_object *settings)
{
    const char *name = outside_get(outside, "GIT_COMMITTER_NAME");
    const char *email = outside_get(outside, "GIT_COMMITTER_EMAIL");
    if (name)
        js_set_str(settings, "name", name);
    if (email)
        js_set_str(settings, "email", email);
}

bool signing_launch_plan(const struct paths *paths, struct plan *plan, json_object **settings,
                         struct err *err)
{
    const struct git_config *config = &plan->git;
    if (!signing_settings_find(config, settings, err))
        return false;
    if (*settings && !include_settings(paths, &config->repo, plan)) {
        json_object_put(*settings);
        *settings = NULL;
    }
    if (!*settings)
        return true;
    override_committer(&plan->outside, *settings);
    warn_of_other_repositories(&config->repo, &plan->spec);
    ssh_agent_offer(paths);
    return true;
}
