#include "backend/web/bounds.h"

#include <string.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/config/layers.h"
#include "backend/config/place.h"
#include "backend/web/roots.h"
#include "backend/workspace/repo.h"

#define IN_A_TERMINAL "; start it from a terminal, with --web"

enum {
    PODMAN_TIMEOUT_S = 30
};

static bool is_one_of(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

bool bounds_allow_list(const char *name)
{
    return is_one_of(name, (const char *const[]){"allow", "deny", NULL});
}

/* The settings alone. A project file must be trusted. Free `plan` whatever the result. */
static bool load_settings(const struct paths *paths, const struct wish *wish, const char *profile,
                          struct plan *plan, struct err *err)
{
    const struct wish bare = {
        .purpose = FOR_PREVIEW, .agent = wish->agent, .dir = wish->dir, .profile = profile};
    spec_init(&plan->spec);
    plan->spec.agent = xstrdup(wish->agent ? wish->agent : AGENT_RUN);
    plan->spec.dir = xstrdup(wish->dir);
    if (agent_load(paths, wish->agent ? wish->agent : AGENT_PLAIN, &plan->agent, err) &&
        layers_apply(paths, &bare, plan, err))
        return true;
    if (plan->question.kind == QUESTION_TRUST)
        return fail_wrap(err, "%s asks for more than the defaults, which only a terminal can allow",
                         plan->question.subject);
    return false;
}

static bool check_setting(const struct spec *measure, const char *name, const char *value,
                          struct err *err)
{
    /* A policy's ceilings still hold for these. */
    static const char *const free_ones[] = {"name",      "image",    "cpus",    "memory", "pids",
                                            "home-size", "tmp-size", "history", "web",    NULL};
    AUTO_SPEC struct spec wanted;
    spec_init(&wanted);
    if (!spec_set(&wanted, name, value, err))
        return fail_wrap(err, "%s", name);
    if (wanted.sandbox != SANDBOX_REQUIRED)
        return fail(err, "the browser starts only sandboxes" IN_A_TERMINAL);
    /* Modes run from least to most, and "auto", the last, sets none. */
    bool widens = strcmp(name, "permission-mode") == 0
                      ? wanted.permission_mode > measure->permission_mode
                      : !is_one_of(name, free_ones) && spec_widens(measure, name, value);
    return !widens || fail(err, "%s %.200s opens more than your configuration does" IN_A_TERMINAL,
                           name, value);
}

static bool check_hosts(const struct spec *measure, struct err *err)
{
    return measure->policy != UNLISTED_DENY ||
           fail(err, "your configuration denies the hosts that it does not name" IN_A_TERMINAL);
}

static bool check_profile_item(const struct strv *roots, const struct spec *measure,
                               const struct conf_item *item, struct err *err)
{
    switch (item->kind) {
    case CONF_SETTING:
        return check_setting(measure, item->name, item->value, err);
    case CONF_MOUNT:
    case CONF_DIR:
        return roots_admit(roots, item->value) ||
               fail(err, "it mounts a folder that the browser may not" IN_A_TERMINAL);
    case CONF_VARIABLE:
        return fail(err, "it passes in a variable" IN_A_TERMINAL);
    case CONF_ENTRY:
        if (!bounds_allow_list(item->name))
            return fail(err, "it sets %s" IN_A_TERMINAL, item->name);
        return strcmp(item->name, "deny") == 0 || check_hosts(measure, err);
    default:
        return true;
    }
}

static bool check_profile(const struct paths *paths, const struct strv *roots,
                          const struct wish *wish, const struct spec *measure, struct err *err)
{
    CLEANUP(plan_free) struct plan plan = {0};
    if (!load_settings(paths, wish, wish->profile, &plan, err))
        return false;
    for (size_t i = 0; i < plan.item_count; i++)
        if (plan.items[i]->profile && !check_profile_item(roots, measure, plan.items[i], err))
            return fail_wrap(err, "the profile %s", wish->profile);
    return true;
}

/* A pull is a request from the host to any address, and some references name the host's files. */
static bool check_image(const char *image, struct err *err)
{
    AUTO_STRV struct strv argv = {0};
    strv_add_all(&argv, "podman", "image", "exists", image);
    return child_run((struct child_options){.argv = &argv, .timeout_s = PODMAN_TIMEOUT_S}, NULL,
                     err) ||
           fail(err,
                "podman has no image %s, and the browser pulls none; run \"podman pull\" first",
                image);
}

bool bounds_check_wish(const struct paths *paths, const struct strv *roots, const struct wish *wish,
                       struct err *err)
{
    CLEANUP(plan_free) struct plan measure = {0};
    if (!load_settings(paths, wish, NULL, &measure, err))
        return false;
    for (size_t i = 0; i < wish->settings.len; i++) {
        const char *setting = wish->settings.items[i];
        AUTO_FREE char *name = xstrndup(setting, strcspn(setting, "="));
        if (!check_setting(&measure.spec, name, setting + strlen(name) + 1, err))
            return false;
    }
    const char *image = strv_getenv(&wish->settings, "image");
    bool adds_hosts = wish->presets.len > 0 || strv_getenv(&wish->entries, "allow");
    return (!adds_hosts || check_hosts(&measure.spec, err)) &&
           (!wish->profile || check_profile(paths, roots, wish, &measure.spec, err)) &&
           (!image || check_image(image, err));
}

/* A repository's own files count as part of the folder that holds them. */
static bool check_git_path(const struct strv *roots, const char *path, struct err *err)
{
    AUTO_FREE char *owner = xasprintf("%s/", path);
    char *git = strstr(owner, "/.git/");
    *(git ? git : strrchr(owner, '/')) = '\0';
    return roots_admit(roots, owner) ||
           fail(err, "the repository of that folder is hidden, or not below " ROOTS_VARIABLE
                         IN_A_TERMINAL);
}

/* A checkout shows all of its repository, which may begin above the folder or lie elsewhere. */
static bool check_repository(const struct strv *roots, const char *dir, struct err *err)
{
    AUTO_REPO struct repo repo = {0};
    return repo_find(dir, &repo, err) && check_git_path(roots, repo.top, err) &&
           check_git_path(roots, repo.common, err);
}

static bool comes_from(const struct plan *plan, const struct mount *mount, const char *origin)
{
    const char *own = strv_getenv(&plan->origins, mount->target);
    return own && strcmp(own, origin) == 0;
}

bool bounds_check_plan(const struct strv *roots, const struct wish *wish, const struct plan *plan,
                       struct err *err)
{
    const struct spec *spec = &plan->spec;
    bool moved = strcmp(spec->dir, wish->dir) != 0;
    for (size_t i = 0; i < spec->mount_count; i++) {
        const struct mount *mount = &spec->mounts[i];
        moved |= comes_from(plan, mount, "--dir") && !roots_admit(roots, mount->source);
        if (comes_from(plan, mount, "a linked git worktree") &&
            !check_git_path(roots, mount->source, err))
            return false;
    }
    if (moved)
        return fail(err, "a folder was replaced while the session was being planned");
    if (spec->sandbox != SANDBOX_REQUIRED)
        return fail(err, "the browser starts only sandboxes" IN_A_TERMINAL);
    return !spec->worktree || check_repository(roots, spec->dir, err);
}
