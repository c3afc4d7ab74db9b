#include "backend/config/git_mounts.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/git.h"
#include "backend/config/place.h"
#include "backend/workspace/repo.h"

/* web/bounds.c holds every mount of this origin to the browser's roots. */
static bool add_mount(struct plan *plan, const struct mount *mount, struct err *err)
{
    strv_setenv(&plan->origins, mount->target, "a linked git worktree");
    return spec_add_mount(&plan->spec, mount->source, mount->target, mount->read_only, err);
}

static const char *hooks_risk(const struct spec *spec, const struct mount *folder)
{
    return folder->read_only || spec->protect
               ? ""
               : ", and change hooks and settings that git runs on this machine";
}

/* git finds each part by the path that it has on the host. */
static bool mount_repository(struct plan *plan, const struct mount *folder,
                             const struct git_link *link, struct err *err)
{
    AUTO_FREE char *written = *link->written == '/'
                                  ? xstrdup(link->written)
                                  : xasprintf("%s/%s", folder->target, link->written);
    AUTO_FREE char *own = path_clean(written);
    AUTO_FREE char *above = xasprintf("%s/..", own), *top = xasprintf("%s/../..", own);
    AUTO_FREE char *all = path_clean(above), *common = path_clean(top);
    AUTO_FREE char *all_source = xasprintf("%s/worktrees", link->common);
    AUTO_FREE char *marker = xasprintf("%s/.git", folder->source);
    /* "git worktree prune" drops what it cannot see: the others are read-only, and ours shows. */
    const struct mount mounts[] = {{link->common, common, folder->read_only},
                                   {all_source, all, true},
                                   {link->own, own, folder->read_only},
                                   {marker, marker, true}};
    for (size_t i = 0; i < COUNT(mounts); i++)
        if (!add_mount(plan, &mounts[i], err))
            return false;
    return true;
}

static bool link_git(const struct wish *wish, struct plan *plan, struct mount folder,
                     struct err *err)
{
    CLEANUP(git_link_free) struct git_link link = {0};
    if (plan->spec.linked_git == LINKED_GIT_SKIP || !git_find_link(folder.source, &link))
        return true;
    if (plan->spec.linked_git == LINKED_GIT_MOUNT)
        return mount_repository(plan, &folder, &link, err);
    AUTO_FREE char *text = xasprintf(
        "%s is a linked git worktree. git works in the sandbox only with its common directory, %s, "
        "mounted too. The agent can then reach every branch%s.\nMount it?",
        folder.source, link.common, hooks_risk(&plan->spec, &folder));
    question_raise(&plan->question, QUESTION_LINKED_GIT, link.common, text, err);
    return plan_obstacle(wish, plan, err);
}

static void warn_no_git(struct spec *spec, const char *why, const char *remedy)
{
    AUTO_FREE char *text = xasprintf("git will not work in the sandbox: %s%s", why, remedy);
    strv_take(&spec->warnings, text_cleaned(text));
}

/* An agent that had only this folder may have pointed its ".git" at another submodule. */
static bool submodule_points_back(const struct repo *repo)
{
    AUTO_BUF struct buf out = {0};
    AUTO_FREE char *config = xasprintf("%s/config", repo->dir);
    struct err ignored;
    if (!git_run((struct git){.dir = "/dev/null"}, &out, &ignored, "config", "--file", config,
                 "core.worktree"))
        return false;
    const char *back = text_trim(buf_str(&out));
    AUTO_FREE char *path = xasprintf("%s/%s", *back == '/' ? "" : repo->dir, back);
    AUTO_FREE char *real = realpath(path, NULL);
    return real && strcmp(real, repo->top) == 0;
}

/*
 * The folders keep the paths that they have on the host, so a submodule's relative "gitdir:" and
 * core.worktree resolve. The command starts in that mount, and not below /workspace.
 */
static bool mount_whole(const struct wish *wish, struct plan *plan, const struct repo *repo,
                        bool module, struct err *err)
{
    struct spec *spec = &plan->spec;
    /* Mounts in the sandbox's home count as the agent's own, and are not protected. */
    const char *prefix = place_overlap(repo->top, SPEC_HOME) ? "/host" : "";
    AUTO_FREE char *top = xasprintf("%s%s", prefix, repo->top);
    AUTO_FREE char *git = xasprintf("%s%s", prefix, repo->dir);
    const struct mount checkout = {repo->top, top, spec->mounts[0].read_only};
    spec->cwd = xasprintf("%s%s", prefix, spec->dir);
    if (!strv_getenv(&wish->settings, "linked-git") && strcmp(spec->dir, repo->top) != 0)
        strv_addf(&plan->notes, "all of %s is mounted, since linked_git is \"mount\"", repo->top);
    return add_mount(plan, &checkout, err) &&
           (module ? add_mount(plan, &(struct mount){repo->dir, git, checkout.read_only}, err)
                   : link_git(wish, plan, checkout, err));
}

/* Where nobody is there to answer, the launch goes ahead without git. */
static bool offer_whole(const struct wish *wish, struct plan *plan, const struct repo *repo,
                        struct err *err)
{
    struct spec *spec = &plan->spec;
    bool below = strcmp(spec->dir, repo->top) != 0, apart = !path_within(repo->common, repo->top);
    AUTO_FREE char *what = below ? xasprintf("%s is a subfolder of %s", spec->dir, repo->top)
                                 : xasprintf("%s is a submodule", spec->dir);
    if (spec->linked_git == LINKED_GIT_SKIP || !wish->attended) {
        warn_no_git(spec, what, "; --linked-git mount mounts its repository");
        return true;
    }
    AUTO_FREE char *text = xasprintf(
        "%s. git works in the sandbox only with %s%s%s mounted. The agent can then reach every "
        "%s%s.\nMount it?",
        what, below ? "that whole checkout" : "", below && apart ? " and " : "",
        apart ? repo->common : "", below ? "file and branch" : "branch",
        hooks_risk(spec, &spec->mounts[0]));
    question_raise(&plan->question, QUESTION_LINKED_GIT, repo->common, text, err);
    return plan_obstacle(wish, plan, err);
}

/* For a launch in a subfolder or a submodule. */
static bool plan_whole(const struct paths *paths, const struct wish *wish, struct plan *plan,
                       struct err *err)
{
    struct spec *spec = &plan->spec;
    AUTO_REPO struct repo repo = {0};
    CLEANUP(git_link_free) struct git_link link = {0};
    AUTO_FREE char *marker = xasprintf("%s/.git", spec->dir);
    struct err why;
    if (file_is_dir(marker))
        return true;
    if (!repo_find(spec->dir, &repo, &why)) {
        if (file_exists(marker))
            warn_no_git(spec, why.text, "");
        return true;
    }
    bool module = !git_find_link(repo.top, &link) && link.own;
    const char *danger = strcmp(spec->dir, repo.top) != 0 ? place_danger(paths, repo.top) : NULL;
    if (!module && strcmp(spec->dir, repo.top) == 0)
        return true;
    if (danger)
        warn_no_git(spec, "mounting its repository would give away ", danger);
    else if (module && !submodule_points_back(&repo))
        warn_no_git(spec, repo.dir, " does not name this folder as its checkout");
    else if (spec->linked_git != LINKED_GIT_MOUNT)
        return offer_whole(wish, plan, &repo, err);
    else
        return mount_whole(wish, plan, &repo, module, err);
    return true;
}

bool git_mounts_plan(const struct paths *paths, const struct wish *wish, struct plan *plan,
                     size_t count, struct err *err)
{
    const struct spec *spec = &plan->spec;
    CLEANUP(git_link_free) struct git_link link = {0};
    if (spec->workspace)
        return true;
    if (!plan_whole(paths, wish, plan, err))
        return false;
    if (spec->linked_git == LINKED_GIT_SKIP && git_find_link(spec->dir, &link))
        warn_no_git(&plan->spec, link.common, " is not mounted");
    for (size_t i = 0; i < count; i++)
        if (!link_git(wish, plan, spec->mounts[i], err))
            return false;
    return true;
}
