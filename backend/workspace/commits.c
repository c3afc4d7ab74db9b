#include "backend/workspace/commits.h"

#include <fcntl.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/workspace/beneath.h"

enum {
    REF_FILE_MAX = 4096,
    PACKED_REFS_MAX = 64 << 20,
    REF_DEPTH_MAX = 16,
    REFS_MAX = 1000,
    OBJECT_FILES_MAX = 1000000,
    IMPORT_TIMEOUT_S = 600,
    IMPORT_MAX_GIB = 16
};

#define HEX "0123456789abcdef"

/* Appends "OBJECT NAME" for each packed reference whose name starts with `prefix`. */
static void read_packed(int dir, const char *prefix, struct strv *refs)
{
    AUTO_BUF struct buf text = {0};
    struct oid oid;
    if (!beneath_read(dir, "packed-refs", PACKED_REFS_MAX, &text))
        return;
    for (char *rest = buf_str(&text), *line; refs->len < REFS_MAX && (line = strsep(&rest, "\n"));)
        if (oid_parse(line, &oid) && line[strlen(oid.hex)] == ' ' &&
            text_starts(line + strlen(oid.hex) + 1, prefix))
            strv_add(refs, line);
}

static bool read_ref(int dir, const char *name, int depth, struct oid *oid)
{
    AUTO_BUF struct buf text = {0};
    AUTO_STRV struct strv packed = {0};
    if (beneath_read(dir, name, REF_FILE_MAX, &text)) {
        const char *line = text_trim(buf_str(&text));
        return text_starts(line, "ref: refs/")
                   ? depth < REF_DEPTH_MAX && read_ref(dir, line + strlen("ref: "), depth + 1, oid)
                   : oid_parse(line, oid);
    }
    read_packed(dir, name, &packed);
    for (size_t i = 0; i < packed.len; i++)
        if (strcmp(strchr(packed.items[i], ' ') + 1, name) == 0)
            return oid_parse(packed.items[i], oid);
    return false;
}

static bool is_object_file(const char *folder, const char *name)
{
    const char *ending = strrchr(name, '.');
    if (strcmp(folder, "pack") != 0)
        return !name[strspn(name, HEX)];
    return ending && (strcmp(ending, ".pack") == 0 || strcmp(ending, ".idx") == 0);
}

/* Only objects and packs: no alternates, no commit graph, no mark of a partial clone. */
static bool share_objects(int dir, const char *quarantine, struct err *err)
{
    AUTO_CLOSE int from = beneath_folder(dir, "objects");
    AUTO_CLOSE int to = beneath_folder(AT_FDCWD, quarantine);
    uint64_t budget = (uint64_t)IMPORT_MAX_GIB << 30;
    size_t left = OBJECT_FILES_MAX;
    for (unsigned byte = 0; byte <= 0x100; byte++) {
        AUTO_FREE char *folder = byte == 0x100 ? xstrdup("pack") : xasprintf("%02x", byte);
        AUTO_STRV struct strv names = {0};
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
              share_objects(dir, quarantine, err) &&
              git_transfer(from, to, &revisions, ws->folder, err);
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
static bool import_from(struct workspace *ws, const char *folder, const char *key, struct oid *tip,
                        struct err *err)
{
    AUTO_CLOSE int dir = beneath_folder(AT_FDCWD, folder);
    if (!read_ref(dir, "HEAD", 0, tip))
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
    AUTO_FREE char *private = workspace_path(ws->paths, ws->id, "private");
    AUTO_FREE char *shown = xasprintf("%s/.git", ws->checkout);
    AUTO_CLOSE int dir = beneath_folder(AT_FDCWD, shown);
    struct oid users;
    struct err ignored;
    if (!import_from(ws, private, "agent_tip", tip, err))
        return false;
    if (read_ref(dir, "HEAD", 0, &users) && !oid_is(&users, workspace_get(ws, "shown")) &&
        import_from(ws, shown, "user_tip", &users, &ignored) &&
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

static void list_loose(int dir, const char *folder, int depth, struct strv *refs)
{
    AUTO_STRV struct strv names = {0};
    beneath_list(dir, folder, REFS_MAX, &names);
    for (size_t i = 0; i < names.len && refs->len < REFS_MAX; i++) {
        AUTO_FREE char *name = xasprintf("%s/%s", folder, names.items[i]);
        strv_add(refs, name);
        if (depth < REF_DEPTH_MAX)
            list_loose(dir, name, depth + 1, refs);
    }
}

void commits_elsewhere(const struct workspace *ws, const struct oid *tip, struct strv *refs)
{
    AUTO_FREE char *private = workspace_path(ws->paths, ws->id, "private");
    AUTO_CLOSE int dir = beneath_folder(AT_FDCWD, private);
    AUTO_STRV struct strv names = {0}, packed = {0};
    strv_add(&names, "refs/stash");
    list_loose(dir, "refs/heads", 0, &names);
    read_packed(dir, "refs/heads/", &packed);
    for (size_t i = 0; i < packed.len; i++)
        strv_add(&names, strchr(packed.items[i], ' ') + 1);
    for (size_t i = 0; i < names.len; i++) {
        struct oid oid;
        if (!strv_has(refs, names.items[i]) && read_ref(dir, names.items[i], 0, &oid) &&
            !oid_is(&oid, workspace_get(ws, "base")) &&
            !git_is_ancestor(workspace_git(ws), oid.hex, tip->hex) &&
            !repo_holds(&ws->repo, oid.hex, ""))
            strv_add(refs, names.items[i]);
    }
}
