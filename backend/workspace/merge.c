#include "backend/workspace/merge.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/git.h"
#include "backend/protect/history.h"
#include "backend/signing/settings.h"
#include "backend/signing/signer.h"
#include "backend/workspace/filters.h"
#include "backend/workspace/follow.h"
#include "backend/workspace/refs.h"
#include "backend/workspace/snapshot.h"

enum {
    PATHS_NAMED = 40,
    SQUASHES_KEPT = 32
};

struct job {
    struct workspace *ws;
    struct merge *merge;
    struct git git;
    struct strv identity;
    json_object *signing; /* NULL if the user signs nothing here */
    struct snapshot snapshot;
    char *head;      /* the branch that the agent is on */
    struct oid last; /* the work of the last merge, if this one carries on from it */
    struct oid work; /* a commit with all of the snapshot */
    struct err *err;
};

static void find_identity(const struct workspace *ws, struct strv *env)
{
    for (const char *const *name = git_identity_variables; *name; name++) {
        const char *value = getenv(*name);
        if (value && *value)
            strv_setenv(env, *name, value);
    }
    git_add_identity(ws->repo.top, env);
    for (const char *const *name = git_identity_variables; *name; name++)
        if (!strv_getenv(env, *name))
            strv_setenv(env, *name, strstr(*name, "EMAIL") ? "abx-tui@localhost" : "abx-tui");
}

static bool find_signing(struct job *job)
{
    AUTO_GIT_CONFIG struct git_config config = {0};
    struct err why;
    if (!git_config_read(job->ws->repo.top, &config, &why))
        strv_addf(&job->ws->notes, "the commits may not be signed: %s", why.text);
    return signing_settings_find(&config, &job->signing, job->err);
}

/* `second` may be "". */
static bool commit_unsigned(struct job *job, const char *tree, const char *first,
                            const char *second, const char *message, struct oid *made)
{
    AUTO_BUF struct buf text = {0};
    struct git git = job->git;
    buf_printf(&text, "%s\n", message);
    git.env = &job->identity;
    git.input = &text;
    return *second ? git_oid(git, made, job->err, "commit-tree", "-p", first, "-p", second, tree)
                   : git_oid(git, made, job->err, "commit-tree", "-p", first, tree);
}

static bool commit(struct job *job, const char *tree, const char *first, const char *second,
                   const char *message, struct oid *made)
{
    return commit_unsigned(job, tree, first, second, message, made) &&
           (!js_bool(job->signing, "commits") ||
            signer_sign_commit(job->signing, job->ws->folder, job->git, made, job->err) ||
            fail_wrap(job->err, "nothing was changed"));
}

static bool check_at_rest(const struct job *job)
{
    if (job->merge->reviewed && !oid_is(&job->snapshot.tree, workspace_get(job->ws, "reviewed")))
        return fail(job->err, "%s has changed since you saw its diff; compare again first",
                    job->merge->name);
    for (enum git_of whose = GIT_OF_AGENT; whose <= GIT_OF_HOST && !job->merge->force; whose++) {
        AUTO_CLOSE int dir = workspace_open_git(job->ws, whose);
        const char *unfinished = refs_unfinished(dir);
        if (unfinished)
            return fail(job->err,
                        "%s is under way in the checkout of %s; have it finished or aborted. "
                        "--force merges the files as they are",
                        unfinished, job->merge->name);
    }
    return true;
}

/*
 * After a reset or on another branch the agent has started afresh. What its files then lack of the
 * last merge is no order to take that back.
 */
static void find_last(struct job *job)
{
    const struct workspace *ws = job->ws;
    const char *tip = job->snapshot.tip.hex, *last = workspace_get(ws, "merged_work");
    AUTO_CLOSE int dir = workspace_open_git(ws, GIT_OF_AGENT);
    job->head = refs_head(dir);
    if (strcmp(job->head, workspace_get(ws, "merged_head")) == 0 &&
        git_is_ancestor(job->git, workspace_get(ws, "merged_tip"), tip) &&
        !git_is_ancestor(job->git, last, tip))
        oid_parse(last, &job->last);
}

/*
 * The agent's repository never hears of the commits that we make for it. So each builds on the one
 * before, or else a line that the agent has changed again would conflict with itself.
 */
static bool commit_outstanding(struct job *job)
{
    const struct snapshot *snapshot = &job->snapshot;
    const char *tip = snapshot->tip.hex, *last = job->last.hex;
    AUTO_FREE char *message =
        job->merge->message ? xstrdup(job->merge->message)
                            : xasprintf("Commit the outstanding work of %s", job->merge->name);
    if (!*last && !snapshot->uncommitted)
        return oid_parse(tip, &job->work);
    if (!git_is_ancestor(job->git, tip, last))
        return commit(job, snapshot->tree.hex, tip, last, message, &job->work);
    return snapshot_is_merged(job->ws, snapshot)
               ? oid_parse(last, &job->work)
               : commit(job, snapshot->tree.hex, last, "", message, &job->work);
}

/* A squash leaves no trace in the target's history, so a commit that is never kept supplies one. */
static bool find_ours(struct job *job, struct oid *ours)
{
    const char *target = job->merge->target.hex;
    AUTO_FREE char *tree = xasprintf("%s^{tree}", target);
    *ours = job->merge->target;
    js_each(squash, js_get(job->ws->record, "squashes"))
        if (git_is_ancestor(job->git, js_str(squash, "as", ""), target))
            return commit_unsigned(job, tree, target, js_str(squash, "work", ""),
                                   "The target, with what was squashed", ours);
    return true;
}

static bool merge_trees(struct job *job, const struct oid *ours, struct oid *tree)
{
    AUTO_BUF struct buf out = {0}, names = {0};
    struct merge *merge = job->merge;
    bool clean = git_run(job->git, &out, job->err, "merge-tree", "--write-tree", "-z",
                         "--name-only", "--no-messages", ours->hex, job->work.hex);
    if (!oid_parse(buf_str(&out), tree) || clean)
        return clean;
    each_field(path, &out) if (path != out.data && *path) strv_add(&merge->conflicts, path);
    merge_name_paths(&merge->conflicts, "\n  ", &names);
    return fail(job->err, "%s conflicts with %s, and nothing was changed. The files:\n  %s",
                merge->name, merge->into, buf_str(&names));
}

static char *word_message(const struct job *job, const struct oid *ours)
{
    const struct merge *merge = job->merge;
    AUTO_BUF struct buf subjects = {0};
    struct buf text = {0};
    struct err ignored;
    if (merge->message)
        return xstrdup(merge->message);
    buf_printf(&text, "%s %s into %s", merge->squash ? "Squash" : "Merge",
               workspace_get(job->ws, "branch"), merge->into);
    if (merge->squash)
        git_run(job->git, &subjects, &ignored, "log", "--reverse", "--no-merges", "--max-count=100",
                "--format=* %s", job->snapshot.tip.hex, "--not", ours->hex);
    buf_puts(&text, subjects.len ? "\n\n" : "");
    text_clean(buf_str(&subjects), subjects.len - (subjects.len > 0), "\n", &text);
    return buf_take(&text);
}

/* Leaves the result empty when the target has it all. */
static bool make_result(struct job *job)
{
    struct merge *merge = job->merge;
    struct oid ours, tree;
    if (!commit_outstanding(job) || !find_ours(job, &ours))
        return false;
    if (git_is_ancestor(job->git, job->work.hex, ours.hex))
        return true;
    bool forward = git_is_ancestor(job->git, merge->target.hex, job->work.hex);
    tree = job->snapshot.tree;
    if (forward && !merge->squash)
        return oid_parse(job->work.hex, &merge->result);
    AUTO_FREE char *message = word_message(job, &ours);
    struct err ignored;
    if (!forward && !merge_trees(job, &ours, &tree))
        return false;
    if (merge->squash &&
        git_run(job->git, NULL, &ignored, "diff-tree", "--quiet", merge->target.hex, tree.hex))
        return true;
    return commit(job, tree.hex, merge->target.hex, merge->squash ? "" : job->work.hex, message,
                  &merge->result);
}

/* Else another sandbox could check out this one's .envrc as if the user had written it. */
static bool record_as_sandboxs(const struct job *job, const struct buf *revisions)
{
    const struct workspace *ws = job->ws;
    AUTO_BUF struct buf commits = {0};
    struct git git = job->git;
    git.input = revisions;
    return !ws->private ||
           (git_run(git, &commits, job->err, "rev-list", "--stdin") &&
            history_add_arriving(&(struct history){ws->paths->state, ws->repo.common}, &commits,
                                 job->err));
}

static bool publish(const struct job *job)
{
    struct workspace *ws = job->ws;
    AUTO_BUF struct buf revisions = {0};
    buf_printf(&revisions, "%s\n%s\n^%s\n^%s\n", job->merge->result.hex, job->work.hex,
               job->merge->target.hex, workspace_get(ws, "base"));
    return filters_publish_objects(ws, &revisions, job->err) &&
           record_as_sandboxs(job, &revisions) &&
           git_transfer(job->git, repo_git(&ws->repo), &revisions, ws->folder, job->err);
}

static bool move_target(struct job *job, bool exists)
{
    struct workspace *ws = job->ws;
    struct merge *merge = job->merge;
    const char *from = merge->target.hex, *to = merge->result.hex;
    AUTO_FREE char *why = xasprintf("abx-tui: merge %s", merge->name);
    AUTO_REPO struct repo checkout = {0};
    bool follows = exists && repo_checkout_of(&ws->repo, merge->into, &checkout);
    if (follows && !follow_check(ws, &checkout, from, to, job->err))
        return fail_wrap(job->err, "nothing was changed: %s is checked out in %s", merge->into,
                         checkout.top);
    if (!publish(job) || (follows && !follow_move(ws, &checkout, from, to, job->err)))
        return false;
    if (!repo_move_branch(&ws->repo, merge->into, exists ? from : "", to, why, job->err)) {
        struct err ignored;
        if (follows)
            follow_move(ws, &checkout, to, from, &ignored);
        return fail_wrap(job->err, "cannot move %s", merge->into);
    }
    merge->updated = follows ? xstrdup(checkout.top) : NULL;
    return true;
}

/* A sandbox cannot move its branch in the user's repository, so that catches up here. */
static void advance_own_branch(struct job *job)
{
    struct workspace *ws = job->ws;
    const char *branch = workspace_get(ws, "branch");
    AUTO_REPO struct repo checkout = {0};
    struct err moved;
    if (strcmp(branch, job->merge->into) == 0)
        js_set_bool(ws->record, "owns_branch", false);
    if (ws->private && js_bool(ws->record, "owns_branch") &&
        !repo_checkout_of(&ws->repo, branch, &checkout) &&
        repo_move_branch(&ws->repo, branch, workspace_get(ws, "branch_at"), job->work.hex,
                         "abx-tui: merged", &moved))
        js_set_str(ws->record, "branch_at", job->work.hex);
}

/* The agent may have undone these on purpose, or only have tidied up with "git stash". */
static void note_taken_back(const struct job *job)
{
    const char *then = workspace_get(job->ws, "merged_tip");
    AUTO_JS json_object *still = json_object_new_object();
    AUTO_BUF struct buf before = {0}, now = {0}, names = {0};
    AUTO_STRV struct strv paths = {0};
    struct err ignored;
    if (!*job->last.hex ||
        !git_run(job->git, &before, &ignored, "diff-tree", "-r", "-z", "--name-only", then,
                 job->last.hex) ||
        !git_run(job->git, &now, &ignored, "diff-tree", "-r", "-z", "--name-only", then,
                 job->work.hex))
        return;
    each_field(path, &now) js_set_bool(still, path, true);
    each_field(path, &before) if (!js_get(still, path)) strv_add(&paths, path);
    merge_name_paths(&paths, ", ", &names);
    if (paths.len > 0)
        strv_addf(&job->ws->notes, "this takes back what %.12s had changed in: %s", job->last.hex,
                  buf_str(&names));
}

/* The newest is first. */
static void remember_squash(const struct job *job)
{
    json_object *list = json_object_new_array(), *newest = js_new("work", job->work.hex);
    js_set_str(newest, "as", job->merge->result.hex);
    json_object_array_add(list, newest);
    js_each(older, js_get(job->ws->record, "squashes"))
        if (js_len(list) < SQUASHES_KEPT)
            json_object_array_add(list, json_object_get(older));
    js_set(job->ws->record, "squashes", list);
}

static bool remember(struct job *job)
{
    json_object *record = job->ws->record;
    const struct merge *merge = job->merge;
    advance_own_branch(job);
    note_taken_back(job);
    js_set_str(record, "merged_head", job->head);
    js_set_str(record, "merged_tip", job->snapshot.tip.hex);
    js_set_str(record, "merged_work", job->work.hex);
    js_set_str(record, "merged_tree", job->snapshot.tree.hex);
    js_set_str(record, "merged_as", merge->result.hex);
    js_set_str(record, "merged_into", merge->into);
    if (merge->squash)
        remember_squash(job);
    return workspace_pin(job->ws, "merged", job->work.hex, job->err) &&
           workspace_save(job->ws, job->err);
}

static bool run(struct job *job)
{
    struct workspace *ws = job->ws;
    struct merge *merge = job->merge;
    if (!snapshot_take(ws, &job->snapshot, job->err) ||
        !repo_check_branch(&ws->repo, merge->into, job->err) || !check_at_rest(job) ||
        !filters_check_uncommitted(ws, &job->snapshot, job->err))
        return false;
    find_identity(ws, &job->identity);
    find_last(job);
    if (!find_signing(job))
        return false;
    /* Merges that run together take turns, so that each sees the one before. */
    AUTO_FREE char *path = workspace_path(ws->paths, ".branches", "");
    AUTO_CLOSE int lock = file_lock(path, job->err);
    bool exists = repo_branch(&ws->repo, merge->into, &merge->target);
    if (!exists && git_commit_of(repo_git(&ws->repo), merge->into, &merge->target))
        return fail(job->err,
                    "%s is a tag, a commit or a remote's branch; name a branch of your own",
                    merge->into);
    if (!exists)
        oid_parse(workspace_get(ws, "base"), &merge->target);
    if (lock < 0 || !make_result(job))
        return false;
    if (*merge->result.hex)
        return move_target(job, exists) && remember(job);
    if (*job->last.hex)
        js_set_str(ws->record, "merged_tip", job->snapshot.tip.hex);
    return workspace_save(ws, job->err);
}

bool merge_run(struct workspace *ws, struct merge *merge, struct err *err)
{
    struct job job = {.ws = ws, .merge = merge, .git = workspace_git(ws), .err = err};
    AUTO_FREE char *none = xasprintf("%s/no-index", ws->mirror);
    job.git.index = none;
    bool ok = run(&job);
    strv_free(&job.identity);
    json_object_put(job.signing);
    free(job.head);
    return ok;
}

void merge_free(struct merge *merge)
{
    strv_free(&merge->conflicts);
    free(merge->updated);
}

void merge_name_paths(const struct strv *paths, const char *separator, struct buf *out)
{
    size_t start = out->len, i = 0;
    for (; i < paths->len && i < PATHS_NAMED && out->len - start < 1200; i++) {
        buf_puts(out, i ? separator : "");
        text_clean(paths->items[i], strlen(paths->items[i]), "", out);
    }
    if (i < paths->len)
        buf_printf(out, "%sand %zu more", separator, paths->len - i);
}

char *merge_hand_back(struct workspace *ws, const struct merge *merge, struct err *err)
{
    AUTO_BUF struct buf names = {0};
    js_set_str(ws->record, "onto", merge->target.hex);
    if (!workspace_pin(ws, "onto", merge->target.hex, err) || !workspace_save(ws, err))
        return NULL;
    merge_name_paths(&merge->conflicts, ", ", &names);
    return xasprintf("Your work conflicts with the branch %s in: %s. Commit what you have, run "
                     "\"git merge %s\", resolve the conflicts so that both sides keep their "
                     "intent, and commit the merge.",
                     merge->into, buf_str(&names), merge->target.hex);
}
