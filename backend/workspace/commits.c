#include "backend/workspace/commits.h"

#include <fcntl.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/workspace/beneath.h"
#include "backend/workspace/refs.h"
#include "backend/workspace/upstream.h"

enum {
    ELSEWHERE_MAX = 100,
    OBJECT_FILES_MAX = 1000000,
    LOOKUP_TIMEOUT_S = 30,
    IMPORT_TIMEOUT_S = 600,
    IMPORT_MAX_GIB = 16
};

#define HEX "0123456789abcdef"

static bool is_object_file(const char *folder, const char *name)
{
    const char *ending = strrchr(name, '.');
    if (strcmp(folder, "pack") != 0)
        return !name[strspn(name, HEX)];
    return ending && (strcmp(ending, ".pack") == 0 || strcmp(ending, ".idx") == 0);
}

/*
 * Only objects and packs: no alternates, no commit graph, no mark of a partial clone. With `only`,
 * the loose objects are limited to the folder that would have that one.
 */
static bool share_objects(int dir, const char *quarantine, const struct oid *only, struct err *err)
{
    AUTO_CLOSE int from = beneath_folder(dir, "objects");
    AUTO_CLOSE int to = beneath_folder(AT_FDCWD, quarantine);
    uint64_t budget = (uint64_t)IMPORT_MAX_GIB << 30;
    size_t left = OBJECT_FILES_MAX;
    for (unsigned byte = 0; byte <= 0x100; byte++) {
        AUTO_FREE char *folder = byte == 0x100 ? xstrdup("pack") : xasprintf("%02x", byte);
        AUTO_STRV struct strv names = {0};
        if (only && byte < 0x100 && strncmp(only->hex, folder, 2) != 0)
            continue;
        if (!beneath_list(from, folder, left, &names))
            return fail(err, "it has more than the limit of %d object files", OBJECT_FILES_MAX);
        left -= names.len;
        for (size_t i = 0; i < names.len; i++) {
            AUTO_FREE char *path = xasprintf("%s/%s", folder, names.items[i]);
            if (is_object_file(folder, names.items[i]) &&
                beneath_share(from, to, path, &budget) == COPY_FAILED)
                return fail_errno(err, "cannot read objects/%s", path);
        }
    }
    return true;
}

static bool transfer(const struct workspace *ws, int dir, const struct oid *tip, struct err *err)
{
    AUTO_FREE char *quarantine = workspace_path(ws->paths, ws->id, "quarantine");
    AUTO_FREE char *lender = xasprintf("%s/objects\n", ws->mirror);
    AUTO_BUF struct buf revisions = {0};
    struct git to = {.dir = ws->mirror, .timeout_s = IMPORT_TIMEOUT_S}, from = to;
    from.objects = quarantine;
    buf_printf(&revisions, "%s\n^%s\n^%s\n", tip->hex, workspace_get(ws, "base"),
               workspace_get(ws, "tip"));
    file_remove_tree(quarantine);
    bool ok = workspace_put(quarantine, "info/alternates", lender, err) &&
              share_objects(dir, quarantine, NULL, err) &&
              git_transfer(from, to, &revisions, ws->folder, err);
    file_remove_tree(quarantine);
    return ok;
}

bool commits_is_object(struct git git, const struct oid *oid, const char *type)
{
    AUTO_FREE char *peeled = xasprintf("%s^{%s}", oid->hex, type);
    struct oid found;
    struct err missing;
    git.timeout_s = LOOKUP_TIMEOUT_S;
    /* Unlike "cat-file", peeling hashes the content. */
    return git_oid(git, &found, &missing, "rev-parse", "--verify", "--quiet", peeled) &&
           oid_is(&found, oid->hex);
}

bool commits_find_object(const struct workspace *ws, const struct oid *oid, const char *type,
                         bool *found, struct err *err)
{
    AUTO_FREE char *quarantine = workspace_path(ws->paths, ws->id, "quarantine");
    AUTO_FREE char *lender = xasprintf("%s/objects\n", ws->repo.common);
    AUTO_CLOSE int dir = workspace_open_git(ws, GIT_OF_AGENT);
    file_remove_tree(quarantine);
    bool ok = workspace_put(quarantine, "info/alternates", lender, err) &&
              share_objects(dir, quarantine, oid, err);
    *found =
        ok && commits_is_object((struct git){.dir = ws->mirror, .objects = quarantine}, oid, type);
    file_remove_tree(quarantine);
    return ok;
}

static bool check_commit(const struct workspace *ws, const struct oid *tip, struct err *err)
{
    struct oid found;
    if (!git_commit_of(workspace_git(ws), tip->hex, &found) || !oid_is(&found, tip->hex))
        return fail(err, "its HEAD names no commit");
    return git_oid(workspace_git(ws), &found, err, "merge-base", tip->hex,
                   workspace_get(ws, "base")) ||
           fail(err, "its history has nothing in common with the base");
}

/* `key` is where the record has the last commit that came from this folder. */
static bool import_from(struct workspace *ws, int dir, const char *key, struct oid *tip,
                        struct err *err)
{
    if (!refs_read(dir, "HEAD", tip))
        return fail(err, "its HEAD cannot be read");
    if (oid_is(tip, workspace_get(ws, key)) || oid_is(tip, workspace_get(ws, "base")))
        return true;
    if (!transfer(ws, dir, tip, err) || !check_commit(ws, tip, err))
        return false;
    js_set_str(ws->record, key, tip->hex);
    return true;
}

/* Commits that the user has made on the host count, for as long as they build on the agent's. */
static bool import_private(struct workspace *ws, struct oid *tip, struct err *err)
{
    AUTO_CLOSE int agents = workspace_open_git(ws, GIT_OF_AGENT);
    AUTO_CLOSE int dir = workspace_open_git(ws, GIT_OF_HOST);
    struct oid users;
    struct err ignored;
    if (!import_from(ws, agents, "agent_tip", tip, err))
        return false;
    if (refs_read(dir, "HEAD", &users) && !oid_is(&users, workspace_get(ws, "shown")) &&
        import_from(ws, dir, "user_tip", &users, &ignored) &&
        git_is_ancestor(workspace_git(ws), tip->hex, users.hex)) {
        *tip = users;
        js_set_str(ws->record, "shown", "");
    }
    return true;
}

static bool import_plain(struct workspace *ws, struct oid *tip, struct err *err)
{
    const struct git own = {.dir = workspace_get(ws, "worktree_dir")};
    if (!git_commit_of(own, "HEAD", tip))
        return fail(err, "its HEAD cannot be read");
    return oid_is(tip, workspace_get(ws, "tip")) || check_commit(ws, tip, err);
}

void commits_import(struct workspace *ws, struct oid *tip)
{
    struct err why;
    if ((ws->private ? import_private : import_plain)(ws, tip, &why)) {
        js_set_str(ws->record, "tip", tip->hex);
        return;
    }
    oid_parse(workspace_get(ws, "tip"), tip);
    strv_addf(&ws->notes,
              "the checkout's repository is damaged, so its newer files count as uncommitted: %s",
              why.text);
}

/* `theirs` has the names of the objects that the user's own references name. */
static void list_unheld(const struct workspace *ws, int dir, const struct oid *tip,
                        json_object *theirs, struct strv *names)
{
    AUTO_STRV struct strv refs = {0};
    struct oid oid;
    refs_list(dir, "refs/heads", &refs);
    refs_list(dir, "refs/tags", &refs);
    if (refs_read(dir, "refs/stash", &oid))
        strv_addf(&refs, "%s refs/stash", oid.hex);
    for (size_t i = 0; i < refs.len && names->len < ELSEWHERE_MAX; i++) {
        const char *name = strchr(refs.items[i], ' ') + 1;
        oid_parse(refs.items[i], &oid);
        if (!js_get(theirs, oid.hex) && !strv_has(names, name) &&
            !upstream_was_given(ws, name, &oid) &&
            !git_is_ancestor(workspace_git(ws), oid.hex, tip->hex) &&
            !repo_holds(&ws->repo, oid.hex, ""))
            strv_add(names, name);
    }
}

void commits_elsewhere(const struct workspace *ws, const struct oid *tip, struct strv *refs)
{
    AUTO_JS json_object *theirs = json_object_new_object();
    AUTO_BUF struct buf tags = {0};
    struct err ignored;
    if (!ws->private)
        return;
    git_run(repo_git(&ws->repo), &tags, &ignored, "for-each-ref", "--format=%(objectname)",
            "refs/tags");
    for (char *rest = buf_str(&tags), *line; (line = strsep(&rest, "\n"));)
        js_set_bool(theirs, line, true);
    js_set_bool(theirs, workspace_get(ws, "base"), true);
    for (enum git_of whose = GIT_OF_AGENT; whose <= GIT_OF_HOST; whose++) {
        AUTO_CLOSE int dir = workspace_open_git(ws, whose);
        list_unheld(ws, dir, tip, theirs, refs);
    }
}
