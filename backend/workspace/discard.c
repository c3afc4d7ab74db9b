#include "backend/workspace/discard.h"

#include <string.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/workspace/commits.h"
#include "backend/workspace/merge.h"
#include "backend/workspace/modules.h"
#include "backend/workspace/snapshot.h"

static const char *own_branch(const struct workspace *ws)
{
    return js_bool(ws->record, "owns_branch") ? workspace_get(ws, "branch") : "";
}

static bool is_safe(const struct workspace *ws, const struct snapshot *snapshot)
{
    const char *tip = snapshot->tip.hex;
    if (snapshot_is_merged(ws, snapshot) &&
        repo_holds(&ws->repo, workspace_get(ws, "merged_as"), own_branch(ws)))
        return true;
    return !snapshot->uncommitted &&
           (git_is_ancestor(workspace_git(ws), tip, workspace_get(ws, "base")) ||
            repo_holds(&ws->repo, tip, own_branch(ws)));
}

/* The user may have committed on it, or an agent on the host, before it went to another. */
static bool branch_has_more(const struct workspace *ws, const struct snapshot *snapshot)
{
    struct oid at;
    return *own_branch(ws) && repo_branch(&ws->repo, own_branch(ws), &at) &&
           !oid_is(&at, workspace_get(ws, "branch_at")) &&
           !git_is_ancestor(workspace_git(ws), at.hex, snapshot->tip.hex) &&
           !repo_holds(&ws->repo, at.hex, own_branch(ws));
}

bool discard_check(struct workspace *ws, struct err *err)
{
    AUTO_STRV struct strv places = {0}, strays = {0};
    AUTO_BUF struct buf names = {0};
    struct snapshot snapshot;
    if (!js_bool(ws->record, "ready"))
        return true;
    if (!snapshot_take(ws, &snapshot, err) || !modules_changed(ws, &places, err) ||
        !snapshot_find_stray_git(ws, &strays, err))
        return fail_wrap(err, "it may have unmerged work");
    if (*snapshot.forbidden || strays.len > 0) {
        merge_name_paths(&strays, ", ", &names);
        return fail(err, "it has unmerged work at paths that git forbids: %s%s%s",
                    snapshot.forbidden, *snapshot.forbidden && names.len ? ", " : "",
                    buf_str(&names));
    }
    if (!is_safe(ws, &snapshot))
        return fail(err, "it has unmerged %s",
                    snapshot.uncommitted ? "changes, not yet committed" : "commits");
    commits_elsewhere(ws, &snapshot.tip, &places);
    if (branch_has_more(ws, &snapshot))
        strv_addf(&places, "refs/heads/%s", own_branch(ws));
    merge_name_paths(&places, ", ", &names);
    return places.len == 0 || fail(err, "it has unmerged work in %s", buf_str(&names));
}

/* Build tools leave read-only folders, and an agent can nest them past any path's length. */
static bool remove_folder(const char *path, struct err *err)
{
    AUTO_STRV struct strv opening = {0}, removing = {0};
    file_remove_tree(path);
    if (!file_exists(path))
        return true;
    strv_add_all(&opening, "chmod", "-R", "u+rwX", path);
    strv_add_all(&removing, "rm", "-rf", path);
    child_run((struct child_options){.argv = &opening}, NULL, err);
    return child_run((struct child_options){.argv = &removing}, NULL, err);
}

static void remove_refs(struct workspace *ws)
{
    const char *branch = own_branch(ws);
    AUTO_REPO struct repo checkout = {0};
    struct oid at;
    struct err why;
    if (!workspace_unpin_all(ws, &why))
        strv_add(&ws->notes, why.text);
    if (!*branch || !repo_branch(&ws->repo, branch, &at))
        return;
    if (repo_checkout_of(&ws->repo, branch, &checkout))
        strv_addf(&ws->notes, "the branch %s stays: it is checked out in %s", branch, checkout.top);
    else if (ws->private && !oid_is(&at, workspace_get(ws, "branch_at")))
        strv_addf(&ws->notes, "the branch %s stays: you have moved it", branch);
    else if (!repo_move_branch(&ws->repo, branch, at.hex, "", "", &why))
        strv_add(&ws->notes, why.text);
}

bool discard_remove(struct workspace *ws, struct err *err)
{
    AUTO_FREE char *linked = xasprintf("%s/worktrees/%s", ws->repo.common, ws->id);
    if (!remove_folder(ws->checkout, err) || (!ws->private && !remove_folder(linked, err)))
        return false;
    if (file_is_dir(ws->repo.common) && *workspace_get(ws, "base"))
        remove_refs(ws);
    return remove_folder(ws->folder, err);
}
