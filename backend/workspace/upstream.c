#include "backend/workspace/upstream.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/workspace/gitdir.h"
#include "backend/workspace/refs.h"

/* One of the record's two tables by reference: "given" to the checkout, and "taken" by it. */
static json_object *table(const struct workspace *ws, const char *name)
{
    if (!js_get(ws->record, name))
        js_set(ws->record, name, json_object_new_object());
    return js_get(ws->record, name);
}

bool upstream_was_given(const struct workspace *ws, const char *ref, const struct oid *oid)
{
    return oid_is(oid, js_str(table(ws, "given"), ref, ""));
}

/* A branch of that name that the agent is on, or has moved, is its own. */
static void give(const struct workspace *ws, const char *ref, const char *commit)
{
    const char *base = workspace_get(ws, "base");
    for (enum git_of whose = GIT_OF_AGENT; whose <= GIT_OF_HOST; whose++) {
        AUTO_CLOSE int dir = workspace_open_git(ws, whose);
        AUTO_FREE char *head = refs_head(dir);
        struct oid at;
        bool ours =
            !refs_read(dir, ref, &at) ||
            (!oid_is(&at, commit) && (oid_is(&at, base) || upstream_was_given(ws, ref, &at) ||
                                      repo_holds(&ws->repo, at.hex, "")));
        if (ours && strcmp(head, ref) != 0)
            gitdir_set_ref(ws, dir, ref, commit);
    }
    js_set_str(table(ws, "given"), ref, commit);
}

/* Its own work does not count, though a merge has put that on the branch too. */
static bool note_taken(const struct workspace *ws, const char *ref, const struct oid *now,
                       const struct oid *tip, struct err *err)
{
    const struct git git = workspace_git(ws);
    const char *base = workspace_get(ws, "base");
    struct oid shared;
    if (oid_is(tip, base) || oid_is(now, base) ||
        !git_oid(git, &shared, err, "merge-base", tip->hex, now->hex) ||
        oid_is(&shared, js_str(table(ws, "taken"), ref, "")) ||
        git_is_ancestor(git, shared.hex, base) ||
        git_is_ancestor(git, shared.hex, workspace_get(ws, "merged_work")))
        return true;
    js_set_str(table(ws, "taken"), ref, shared.hex);
    return !ws->private || workspace_pin(ws, "taken", shared.hex, err);
}

static bool follow(const struct workspace *ws, const char *ref, const struct oid *tip,
                   struct err *err)
{
    AUTO_FREE char *own = xasprintf("refs/heads/%s", workspace_get(ws, "branch"));
    struct oid now;
    if (!*ref || text_starts(ref, "refs/tags/") || strcmp(ref, own) == 0)
        return true;
    bool exists = git_commit_of(repo_git(&ws->repo), ref, &now);
    /* Once the user has deleted it, gc may take what it named. */
    if (ws->private && (exists || js_get(table(ws, "given"), ref)))
        give(ws, ref, exists ? now.hex : workspace_get(ws, "base"));
    return !exists || note_taken(ws, ref, &now, tip, err);
}

bool upstream_follow(struct workspace *ws, const struct oid *tip, struct oid *from, struct err *err)
{
    AUTO_FREE char *integration = xasprintf("refs/heads/%s", workspace_get(ws, "integration"));
    const char *const refs[] = {workspace_get(ws, "base_ref"), integration};
    const char *base = workspace_get(ws, "base"), *onto = workspace_get(ws, "onto");
    AUTO_STRV struct strv args = {0};
    strv_add_all(&args, "merge-base", tip->hex, base);
    size_t plain = args.len;
    if (*onto)
        strv_add(&args, onto);
    for (size_t i = 0; i < COUNT(refs); i++) {
        if (!follow(ws, refs[i], tip, err))
            return false;
        const char *taken = js_str(table(ws, "taken"), refs[i], "");
        if (git_is_ancestor(workspace_git(ws), taken, tip->hex))
            strv_add(&args, taken);
    }
    return args.len == plain
               ? oid_parse(base, from)
               : git_oidv(workspace_git(ws), (const char *const *)args.items, from, err);
}
