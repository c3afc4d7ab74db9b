#include "backend/signing/launch.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/config/git.h"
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

/* Only for this repository: the host would refuse the commits of one that a test suite makes. */
static void include_settings(const struct paths *paths, const struct repo *repo, struct plan *plan)
{
    const struct spec *spec = &plan->spec;
    AUTO_STRV struct strv folders = {0};
    if (spec->workspace) {
        AUTO_FREE char *checkout = workspace_checkout(paths, spec->workspace);
        strv_addf(&folders, "%s/.git", checkout);
    } else {
        strv_add(&folders, repo->common);
        for (const struct mount *m = spec->mounts; m < spec->mounts + spec->mount_count; m++)
            if (path_within(repo->common, m->source) && strcmp(m->source, m->target) != 0)
                strv_addf(&folders, "%s%s", m->target,
                          repo->common + (m->source[1] ? strlen(m->source) : 0));
    }
    for (size_t i = 0; i < folders.len; i++) {
        include_for(folders.items[i], "", &plan->env);
        include_for(folders.items[i], spec->workspace ? "/worktrees/" : "/", &plan->env);
    }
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

/* Not from the plan's environment, which a project file can set. */
static void find_committer(const struct plan *plan, json_object *settings)
{
    AUTO_STRV struct strv identity = {0};
    for (const char *const *name = git_identity_variables; *name; name++)
        if (outside_get(&plan->outside, *name))
            strv_setenv(&identity, *name, outside_get(&plan->outside, *name));
    git_add_identity(plan->spec.dir, &identity);
    signing_settings_set_committer(settings, &identity);
}

bool signing_launch_plan(const struct paths *paths, struct plan *plan, json_object **settings,
                         struct err *err)
{
    AUTO_REPO struct repo repo = {0};
    struct err no_repository;
    if (!spec_sandboxed(&plan->spec) || plan->spec.mounts[0].read_only ||
        !repo_find(plan->spec.dir, &repo, &no_repository))
        return true;
    if (!signing_settings_read(&repo, settings, err))
        return false;
    if (!*settings)
        return true;
    find_committer(plan, *settings);
    include_settings(paths, &repo, plan);
    warn_of_other_repositories(&repo, &plan->spec);
    ssh_agent_offer(paths);
    return true;
}
