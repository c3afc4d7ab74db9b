/* Hands over what the sandbox staged. Where both sides changed a path, the host's entry stays. */
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/protect/gitindex.h"
#include "backend/protect/handover_copy.h"
#include "backend/protect/pointer.h"
#include "backend/workspace/plumbing.h"

#define SUBMODULE " 160000 "

/* {PATH: a line "TAG MODE ID STAGE" for each stage}, or NULL. */
static json_object *list_entries(struct git git, const char *index)
{
    AUTO_BUF struct buf out = {0};
    struct err ignored;
    git.index = index;
    if (!git_run(git, &out, &ignored, "ls-files", "--stage", "-v", "-z"))
        return NULL;
    json_object *entries = json_object_new_object();
    each_field(field, &out)
    {
        int len = (int)strcspn(field, "\t");
        const char *path = field + len + 1;
        AUTO_FREE char *lines = xasprintf("%s%.*s\n", js_str(entries, path, ""), len, field);
        js_set_str(entries, path, lines);
    }
    return entries;
}

/* Whether one of the user's submodules is checked out there. The sandbox could not write theirs. */
static bool has_users_submodule(const struct copy *copy, const char *dir, const char *path)
{
    AUTO_FREE char *back = path_join(dir, "gitdir"), *modules = path_join(dir, "modules");
    AUTO_BUF struct buf marker = {0}, text = {0}, for_host = {0};
    if (!nofollow_read(back, PATH_MAX, &marker))
        buf_puts(&marker, dir);
    AUTO_FREE char *tree = path_parent(text_trim(buf_str(&marker)));
    AUTO_FREE char *pointer = xasprintf("%s/%s/.git", tree, path);
    AUTO_FREE char *git =
        nofollow_read(pointer, PATH_MAX, &text)
            ? pointer_to_host(copy->fs->spec, copy->view.path, pointer, buf_str(&text), &for_host)
            : NULL;
    return git && path_below(git, modules) && buf_equal(&text, &for_host);
}

/* As "update-index --index-info" reads them. A mode of 0 removes every stage. */
static void add_update(struct buf *updates, const char *path, const char *lines, size_t id_len)
{
    buf_printf(updates, "0 %0*d\t%s%c", (int)(2 * id_len), 0, path, 0);
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
        buf_printf(updates, "%.*s\t%s%c", (int)(end - lines - 2), lines + 2, path, 0);
}

static bool update(struct git git, const struct buf *updates, const struct buf *skipped,
                   struct buf *result)
{
    struct err ignored;
    git.input = updates;
    if (!git_run(git, NULL, &ignored, "update-index", "-z", "--index-info"))
        return false;
    git.input = skipped;
    return git_run(git, NULL, &ignored, "update-index", "--skip-worktree", "-z", "--stdin") &&
           nofollow_read(git.index, GITINDEX_MAX, result);
}

bool handover_index(const struct copy *copy, struct copy_file *file)
{
    AUTO_FREE char *dir = path_parent(file->path), *common = access_common_dir(dir);
    AUTO_FREE char *draft = path_join(copy->scratch, "index");
    AUTO_FREE char *empty = path_join(copy->scratch, "empty");
    struct git git = {.dir = dir, .tree = empty, .index = draft};
    size_t id_len = gitindex_id_len(common);
    nofollow_mkdir(empty, 0700);
    nofollow_unlink(draft, 0);
    if (!gitindex_is_safe(&file->own, id_len))
        return false;
    AUTO_JS json_object *base = list_entries(git, file->base_path ? file->base_path : draft);
    if (file->host_stamp && !nofollow_replace(draft, &file->host, 0600))
        return false;
    AUTO_JS json_object *host = list_entries(git, draft), *own = list_entries(git, file->own_path);
    if (!base || !host || !own)
        return false;

    AUTO_STRV struct strv paths = {0};
    AUTO_BUF struct buf updates = {0}, skipped = {0}, merged = {0};
    bool whole = true;
    handover_list_changes(base, own, &paths);
    for (size_t i = 0; i < paths.len; i++) {
        const char *path = paths.items[i], *lines = js_str(own, path, "");
        const char *hosts = js_str(host, path, "");
        if (strcmp(hosts, lines) == 0)
            continue;
        /* "git status" runs git in each submodule, with the settings that it finds there. */
        bool adds_submodule = strstr(lines, SUBMODULE) && !strstr(hosts, SUBMODULE) &&
                              !has_users_submodule(copy, dir, path);
        if (adds_submodule || strcmp(hosts, js_str(base, path, "")) != 0) {
            whole = false;
            continue;
        }
        add_update(&updates, path, lines, id_len);
        if (*lines == 'S')
            buf_add(&skipped, path, strlen(path) + 1);
    }
    if (updates.len == 0)
        return whole;
    /* The sandbox's own file also has its flags and the times of its files. */
    bool as_it_is = whole && json_object_equal(base, host);
    /* git trusts an index less for the files that are not older than it. */
    struct stat info;
    nofollow_stat(as_it_is || !file->host_stamp ? file->own_path : file->path, &info);
    return (as_it_is || update(git, &updates, &skipped, &merged)) &&
           handover_replace(file->path, file->host_stamp, as_it_is ? &file->own : &merged,
                            &info.st_mtim) &&
           whole;
}
