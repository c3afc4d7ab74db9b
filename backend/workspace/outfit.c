#include "backend/workspace/outfit.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "backend/base/file.h"
#include "backend/config/place.h"
#include "backend/policy/policy.h"
#include "backend/workspace/workspace.h"

enum {
    STEM_MAX = 32
};

/* A file may hold these for the launches that do have a worktree. */
static bool check_unused(const struct wish *wish, struct err *err)
{
    static const char *const names[] = {"branch", "base", "integration", "setup", "lfs"};
    const char *given = strv_getenv(&wish->entries, "copy") ? "copy" : NULL;
    for (size_t i = 0; i < COUNT(names); i++)
        given = strv_getenv(&wish->settings, names[i]) ? names[i] : given;
    return !given || fail_usage(err, "--%s needs --worktree", given);
}

/* git names a plain worktree's folder after it, so it holds nothing that git would change. */
static char *pick_id(const struct paths *paths, const char *top)
{
    AUTO_BUF struct buf stem = {0};
    for (const char *c = path_base(top); *c && stem.len < STEM_MAX; c++)
        if (isascii(*c) && (isalnum(*c) || (stem.len > 0 && strchr("-_", *c))))
            buf_u8(&stem, *c);
    for (;;) {
        uint32_t number = (uint32_t)uv_hrtime();
        uv_random(NULL, NULL, &number, sizeof number, 0, NULL);
        char *id = xasprintf("%s-%08" PRIx32, stem.len ? buf_str(&stem) : "project", number);
        AUTO_FREE char *folder = workspace_path(paths, id, "");
        if (!file_exists(folder))
            return id;
        free(id);
    }
}

static bool check_room(const struct paths *paths, const struct spec *spec, struct err *err)
{
    AUTO_STRV struct strv ids = {0};
    workspace_list(paths, &ids);
    return ids.len < WORKSPACES_MAX || strv_has(&ids, spec->workspace) ||
           fail(err, "there are %d workspaces, which is the limit; discard some", WORKSPACES_MAX);
}

static bool check_same_kind(const struct paths *paths, const struct spec *spec, struct err *err)
{
    AUTO_JS json_object *record = workspace_read(paths, spec->workspace, WORKSPACE_RECORD);
    if (!record)
        return fail(err, "its workspace has been discarded");
    AUTO_FREE char *checkout = workspace_checkout(paths, spec->workspace);
    if (!file_is_dir(checkout))
        return fail(err, "%s is gone; put it back, or discard the work with --force", checkout);
    return js_bool(record, "private") == spec_sandboxed(spec) ||
           fail(err,
                "its checkout was made for a session with%s a sandbox; merge its work, and "
                "start another session from that branch with --base",
                spec_sandboxed(spec) ? "out" : "");
}

/* The mark is in the git folder, so a set-up that failed is tried again at a restart. */
static void add_setup(const struct paths *paths, const struct spec *spec, struct buf *script)
{
    AUTO_FREE char *checkout = workspace_checkout(paths, spec->workspace);
    AUTO_STRV struct strv mark = {0}, command = {0};
    strv_take(&mark, spec_sandboxed(spec) ? xasprintf("%s/.git/abx-tui-set-up", checkout)
                                          : workspace_path(paths, spec->workspace, "set-up"));
    strv_add_all(&command, "sh", "-ec", spec->setup);
    buf_puts(script, "if [ ! -e ");
    strv_quote(&mark, script);
    buf_puts(script, " ]; then\n");
    strv_quote(&command, script);
    buf_puts(script, " </dev/null >&2 || { s=$?; echo \"abx-tui: the set-up command ended with "
                     "status $s\" >&2; exit $s; }\n: >");
    strv_quote(&mark, script);
    buf_puts(script, "\nfi\n");
}

bool outfit_choose(const struct paths *paths, const struct wish *wish, struct plan *plan,
                   struct buf *script, struct err *err)
{
    struct spec *spec = &plan->spec;
    AUTO_REPO struct repo repo = {0};
    if (!spec->worktree && !wish->workspace)
        return check_unused(wish, err);
    if (!repo_find(spec->dir, &repo, err))
        return fail_wrap(err, "a worktree") || plan_obstacle(wish, plan, err);
    spec->worktree = true;
    spec->workspace = wish->workspace ? xstrdup(wish->workspace) : pick_id(paths, repo.top);
    AUTO_FREE char *checkout = workspace_checkout(paths, spec->workspace);
    spec->workdir = xasprintf("%s%s", checkout, spec->dir + strlen(repo.top));
    if (!check_room(paths, spec, err) || (wish->workspace && !check_same_kind(paths, spec, err)))
        return false;
    if (spec->branch && !policy_check_branch(paths, spec->dir, spec->branch, err))
        return false;
    if (spec->setup)
        add_setup(paths, spec, script);
    /* It holds the first place, and makes read-only whatever a file mounts from inside it. */
    spec->linked_git = LINKED_GIT_SKIP;
    AUTO_FREE char *target = xasprintf(SPEC_WORKSPACE "/%s", path_base(spec->dir));
    return !spec_sandboxed(spec) || spec_add_mount(spec, spec->dir, target, true, err);
}

static bool check_others(const struct spec *spec, const struct repo *repo, struct err *err)
{
    for (const struct mount *mount = spec->mounts + 1; mount < spec->mounts + spec->mount_count;
         mount++)
        if (!mount->read_only && place_overlap(mount->source, repo->common))
            return fail(err,
                        "mounting %s would let the agent write %s, which a worktree is there to "
                        "prevent; mount it read-only",
                        mount->source, repo->common);
    return true;
}

bool outfit_mount(const struct paths *paths, struct plan *plan, struct err *err)
{
    struct spec *spec = &plan->spec;
    AUTO_REPO struct repo repo = {0};
    if (!spec->workspace)
        return true;
    if (!repo_find(spec->dir, &repo, err) || !check_others(spec, &repo, err))
        return false;
    struct mount *first = &spec->mounts[0];
    free(first->source);
    free(first->target);
    first->source = workspace_checkout(paths, spec->workspace);
    first->target = xstrdup(first->source);
    first->read_only = false;
    AUTO_FREE char *private = workspace_path(paths, spec->workspace, "private");
    AUTO_FREE char *marker = xasprintf("%s/.git", first->target);
    AUTO_FREE char *objects = xasprintf("%s/objects", repo.common);
    /* git-lfs looks beside each alternate object folder. */
    AUTO_FREE char *lfs = xasprintf("%s/lfs/objects", repo.common), *real = realpath(lfs, NULL);
    bool lends_lfs = spec->lfs == LFS_FILES && real && strcmp(real, lfs) == 0;
    const char *const targets[] = {first->target, marker, objects, lfs};
    for (size_t i = 0; i < COUNT(targets); i++)
        strv_setenv(&plan->origins, targets[i], "its worktree");
    return spec_add_mount(spec, private, marker, false, err) &&
           spec_add_mount(spec, objects, objects, true, err) &&
           (!lends_lfs || spec_add_mount(spec, lfs, lfs, true, err));
}
