#include "backend/protect/checkout.h"

#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/protect/gitindex.h"
#include "backend/protect/host_view.h"
#include "backend/protect/layer.h"

/* One work tree, and the entries that an index has for its protected files. */
struct staged {
    const struct tree *tree;
    struct history history;
    size_t id_len;
    struct strv guarded;  /* relative to the tree */
    bool first_byte[256]; /* of those */
    json_object *entries; /* {NAME: [{mode, id, skipped}]}, with one for each stage */
};

static void staged_free(struct staged *staged)
{
    strv_free(&staged->guarded);
    json_object_put(staged->entries);
}

static void add_entry(void *context, const struct gitindex_entry *entry)
{
    struct staged *staged = context;
    for (size_t i = 0; staged->first_byte[(uint8_t)*entry->path] && i < staged->guarded.len; i++) {
        if (!path_within(entry->path, staged->guarded.items[i]) || entry->mode == GITINDEX_LINK)
            continue;
        AUTO_BUF struct buf id = {0};
        text_hex(entry->id, staged->id_len, &id);
        json_object *item = js_new("id", buf_str(&id));
        js_set_int(item, "mode", entry->mode);
        js_set_bool(item, "skipped", entry->skipped);
        if (!js_get(staged->entries, entry->path))
            js_set(staged->entries, entry->path, json_object_new_array());
        json_object_array_add(js_get(staged->entries, entry->path), item);
        return;
    }
}

static const char *name_in(const struct tree *tree, const char *path)
{
    return path + strlen(tree->path) + (strcmp(tree->path, "/") != 0);
}

/* `tree` may be NULL, and `index` is NULL for the tree's own. */
static void staged_read(const struct held *held, const struct tree *tree, const char *index,
                        struct staged *staged)
{
    static char root[] = "/";
    static const struct tree none = {.path = root};
    tree = tree ? tree : &none;
    *staged = (struct staged){tree,
                              {held->state, tree->git ? tree->common : tree->path},
                              tree->git ? gitindex_id_len(tree->common) : GITINDEX_SHA1,
                              .entries = json_object_new_object()};
    if (!tree->git)
        return;
    for (size_t i = 0; i < held->scan.guard_count; i++) {
        const struct guard *guard = held->scan.guards[i];
        if ((guard->kind != VIEW_FILES && guard->kind != VIEW_NONE) ||
            !path_below(guard->path, tree->path))
            continue;
        strv_add(&staged->guarded, name_in(tree, guard->path));
        staged->first_byte[(uint8_t)*name_in(tree, guard->path)] = true;
    }
    AUTO_FREE char *own = path_join(tree->git, "index");
    gitindex_walk_file(index ? index : own, staged->id_len, add_entry, staged);
}

/* With `unix_lines`, as git stores it where it converts line endings. The caller frees it. */
static char *blob_id(const struct staged *staged, const struct buf *bytes, bool unix_lines)
{
    AUTO_BUF struct buf body = {0}, blob = {0};
    struct buf hex = {0};
    uint8_t id[GITINDEX_SHA256];
    for (size_t i = 0; unix_lines && i < bytes->len; i++)
        if (bytes->data[i] != '\r' || i + 1 == bytes->len || bytes->data[i + 1] != '\n')
            buf_u8(&body, bytes->data[i]);
    bytes = unix_lines ? &body : bytes;
    buf_printf(&blob, "blob %zu%c", bytes->len, '\0');
    buf_add(&blob, bytes->data, bytes->len);
    (staged->id_len == GITINDEX_SHA1 ? SHA1 : SHA256)((uint8_t *)blob.data, blob.len, id);
    text_hex(id, staged->id_len, &hex);
    return buf_take(&hex);
}

static struct version version_of(const char *name, json_object *entry)
{
    return (struct version){name, js_str(entry, "id", ""), (unsigned)js_int(entry, "mode", 0)};
}

static bool is_content(const struct staged *staged, const struct version *version,
                       const struct content *content)
{
    if (version->mode != content_git_mode(content))
        return false;
    AUTO_FREE char *id = blob_id(staged, &content->bytes, false);
    AUTO_FREE char *converted =
        strcmp(id, version->id) ? blob_id(staged, &content->bytes, true) : NULL;
    return !converted || strcmp(converted, version->id) == 0;
}

/* The entry of the index that has this content. False if there is none. */
static bool find_staged(const struct staged *staged, const char *name,
                        const struct content *content, struct version *version)
{
    json_object *entries = js_get(staged->entries, name);
    js_each(entry, entries)
        if (*version = version_of(name, entry), is_content(staged, version, content))
            return true;
    return false;
}

/* One search of the history serves all the files of a checkout. */
static bool is_users(const struct staged *staged, const struct version *version, bool *searched)
{
    if (!*searched && history_recall(&staged->history, version) == HISTORY_UNKNOWN) {
        history_search(&staged->history, &staged->guarded);
        *searched = true;
    }
    return history_recall(&staged->history, version) == HISTORY_USERS;
}

static void record_content(const struct staged *staged, const char *path,
                           const struct content *content)
{
    for (int unix_lines = 0; unix_lines < 2 && content->mode; unix_lines++) {
        AUTO_FREE char *id = blob_id(staged, &content->bytes, unix_lines);
        history_record(
            &staged->history,
            &(struct version){name_in(staged->tree, path), id, content_git_mode(content)},
            HISTORY_USERS);
    }
}

void checkout_approve(const struct held *held, const char *path, const struct content *content)
{
    CLEANUP(staged_free) struct staged staged;
    staged_read(held, scan_tree_of(&held->scan, path), "/", &staged);
    record_content(&staged, path, content);
}

/* Whether the host has it only because it could not be held back. */
static bool is_new_on_host(const struct held *held, const char *path)
{
    const struct guard *guard = scan_view_above(&held->scan, path);
    guard = guard ? guard : scan_guard(&held->scan, path);
    return guard && (guard->asking || (guard->exposed && !guard->existed));
}

/* Else a commit that the user makes next would turn what the sandbox has staged into theirs. */
static void record_newly_staged(const struct held *held, const struct staged *now,
                                const struct staged *before, bool *searched)
{
    json_object_object_foreach(now->entries, name, entries) {
        if (json_object_equal(entries, js_get(before->entries, name)))
            continue;
        AUTO_FREE char *path = path_join(now->tree->path, name);
        AUTO_CONTENT struct content real;
        content_read(path, &real);
        js_each(entry, entries) {
            struct version version = version_of(name, entry);
            if ((is_new_on_host(held, path) || !is_content(now, &version, &real)) &&
                !is_users(now, &version, searched))
                history_record(&now->history, &version, HISTORY_SANDBOXS);
        }
    }
}

static bool is_unanswered(const struct held *held, const char *path)
{
    const struct guard *guard = scan_view_above(&held->scan, path);
    guard = guard ? guard : scan_guard(&held->scan, path);
    return guard && guard->exposed;
}

struct job {
    const struct held *held;
    struct staged now, before;
    bool searched;
};

/* A sparse index has one entry for a whole folder, whose name ends with a slash. */
static bool is_outside_sparse_checkout(const struct staged *staged, const char *name)
{
    for (const char *end = name; *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *part = xstrndup(name, end - name + (*end == '/'));
        json_object *entries = js_get(staged->entries, part);
        if (js_len(entries) == 1 && js_bool(json_object_array_get_idx(entries, 0), "skipped"))
            return true;
    }
    return false;
}

/* HEAD moves only after the index, so the mark remembers that it was git that removed the file. */
static bool is_users_deletion(struct job *job, const char *path, const struct content *real)
{
    const char *name = name_in(job->now.tree, path), *layer = job->held->layer;
    struct version version;
    bool left_out = is_outside_sparse_checkout(&job->now, name);
    if (!left_out && js_get(job->now.entries, name))
        return false;
    if (find_staged(&job->before, name, real, &version) &&
        is_users(&job->now, &version, &job->searched))
        layer_mark(layer, path, layer_stamp(layer, path), real->stamp);
    return layer_changes(layer, path, real->stamp) == 0 &&
           (left_out || history_lacks(&job->now.history, job->now.tree->git, name));
}

/* Whether the host's file has an edit that the sandbox never saw, and that exists nowhere else. */
static bool has_unseen_edit(struct job *job, const char *path, const struct content *real)
{
    bool unseen =
        real->mode && layer_changes(job->held->layer, path, real->stamp) & LAYER_REAL_CHANGED;
    for (int unix_lines = 0; unix_lines < 2 && unseen; unix_lines++) {
        AUTO_FREE char *id = blob_id(&job->now, &real->bytes, unix_lines);
        struct version version = {name_in(job->now.tree, path), id, content_git_mode(real)};
        unseen = !is_users(&job->now, &version, &job->searched);
    }
    return unseen;
}

static bool let_through(struct job *job, const char *path)
{
    AUTO_CONTENT struct content copy = {0}, real = {0};
    struct version version;
    if (!content_read_held(job->held, path, &copy) || !content_read(path, &real))
        return false;
    if (copy.mode ? !find_staged(&job->now, name_in(job->now.tree, path), &copy, &version) ||
                        !is_users(&job->now, &version, &job->searched)
                  : !is_users_deletion(job, path, &real))
        return false;
    if (has_unseen_edit(job, path, &real))
        return false;
    /* An edit of the user's that "git stash" takes away inside may come back the same way. */
    if (!is_unanswered(job->held, path))
        record_content(&job->now, path, &real);
    return held_release(job->held, path, &copy);
}

/* If the user has edited the file since, their git must see that. */
static bool would_be_reverted(struct job *job, const char *path)
{
    const char *name = name_in(job->now.tree, path);
    json_object *entries = js_get(job->now.entries, name);
    AUTO_CONTENT struct content real = {0};
    if (js_len(entries) != 1)
        return false;
    struct version version = version_of(name, json_object_array_get_idx(entries, 0));
    return history_recall(&job->now.history, &version) == HISTORY_SANDBOXS &&
           content_read(path, &real) && !has_unseen_edit(job, path, &real);
}

/* Only a file that has a copy, or had one when `listed` was written, can have other times. */
static void find_clean(const struct job *job, const struct strv *listed, struct strv *names)
{
    json_object_object_foreach(job->now.entries, name, entries) {
        AUTO_FREE char *path = path_join(job->now.tree->path, name);
        AUTO_CONTENT struct content real = {0};
        struct version version;
        bool copied = layer_type(job->held->layer, path) != 0;
        for (size_t i = 0; i < listed->len && !copied; i++)
            copied = text_ends(listed->items[i], name);
        if (copied && js_len(entries) == 1 && content_read(path, &real) &&
            find_staged(&job->now, name, &real, &version))
            strv_add(names, name);
    }
}

static void settle_tree(const struct held *held, const struct tree *tree, const char *new_index,
                        const struct strv *files)
{
    AUTO_STRV struct strv own = {0}, old = {0};
    for (size_t i = 0; i < files->len; i++)
        if (scan_tree_of(&held->scan, files->items[i]) == tree)
            strv_add(&own, files->items[i]);
    layer_read_list(held->layer, tree->git, LAYER_STAGED_LIST, &old);
    if (!new_index && own.len + old.len == 0)
        return;
    struct job job = {.held = held};
    struct host_view view = {0};
    staged_read(held, tree, new_index, &job.now);
    if (new_index && json_object_object_length(job.now.entries) + own.len > 0) {
        staged_read(held, tree, NULL, &job.before);
        record_newly_staged(held, &job.now, &job.before, &job.searched);
    }
    for (size_t i = 0; i < own.len; i++)
        if (!let_through(&job, own.items[i]) && would_be_reverted(&job, own.items[i]))
            strv_add(&view.passed_over, name_in(tree, own.items[i]));
    find_clean(&job, &old, &view.clean);
    host_view_index(held, tree, new_index, &view);
    strv_free(&view.passed_over);
    strv_free(&view.clean);
    staged_free(&job.now);
    staged_free(&job.before);
}

static void add_once(struct strv *names, const char *name)
{
    if (!strv_has(names, name))
        strv_add(names, name);
}

/* What is deleted and a mount point is still listed in its folder, where git inside would trip. */
static void list_deleted(const struct held *held, const char *common, const struct strv *files)
{
    AUTO_STRV struct strv mounted = {0}, staged = {0};
    for (size_t i = 0; i < files->len; i++) {
        const char *path = files->items[i];
        const struct guard *view = scan_view_above(&held->scan, path);
        const struct tree *tree = scan_tree_of(&held->scan, path);
        if (!tree || !tree->git || strcmp(tree->common, common) != 0 ||
            !held_is_deletion(held, path))
            continue;
        if (!view ||
            (path_below(view->path, tree->path) && layer_hides_folder(held->layer, view->path)))
            add_once(&mounted, name_in(tree, view ? view->path : path));
        if (!held_has_changed(held, path))
            add_once(&staged, name_in(tree, path));
    }
    layer_write_list(held->layer, common, LAYER_DELETED_LIST, &mounted);
    host_view_exclude(common, &staged);
}

bool checkout_settle(const struct held *held, const char *git, const char *new_index)
{
    AUTO_STRV struct strv files = {0}, configs = {0};
    held_list(held, &files, &configs);
    for (size_t i = 0; i < held->scan.tree_count; i++) {
        const struct tree *tree = held->scan.trees[i];
        bool is_its = git && tree->git && strcmp(tree->git, git) == 0;
        if (tree->git && (is_its || !git))
            settle_tree(held, tree, is_its ? new_index : NULL, &files);
    }
    if (files.len > 0) {
        strv_free(&files);
        held_list(held, &files, &configs);
    }
    for (size_t i = 0; i < held->scan.tree_count; i++)
        if (held->scan.trees[i]->git)
            list_deleted(held, held->scan.trees[i]->common, &files);
    for (size_t i = 0; i < files.len; i++)
        if (held_is_deletion(held, files.items[i]))
            return true;
    return false;
}

struct search {
    struct staged staged;
    const struct guard *guard;
    struct strv *files;
    bool searched;
};

static bool check_file(void *context, const char *path, mode_t type)
{
    struct search *search = context;
    AUTO_CONTENT struct content content = {0};
    struct version version;
    if (search->files->len >= HELD_MAX ||
        access_of(VIEW_FILES, search->guard->path, path).kind != ACCESS_HELD)
        return false;
    if (type == S_IFDIR)
        return true;
    const char *name = name_in(search->staged.tree, path);
    bool readable = content_read(path, &content);
    AUTO_FREE char *id = blob_id(&search->staged, &content.bytes, false);
    bool known = readable && find_staged(&search->staged, name, &content, &version)
                     ? is_users(&search->staged, &version, &search->searched)
                     : history_recall(&search->staged.history,
                                      &(struct version){name, id, content_git_mode(&content)}) ==
                           HISTORY_USERS;
    if (!known)
        strv_add(search->files, path);
    return false;
}

void checkout_find_unknown(const struct held *held, const char *path, struct strv *files)
{
    struct search search = {.guard = scan_guard(&held->scan, path), .files = files};
    mode_t type = nofollow_type(path);
    if (!type || !search.guard)
        return;
    staged_read(held, scan_tree_of(&held->scan, path), NULL, &search.staged);
    if (check_file(&search, path, type))
        nofollow_walk(path, check_file, &search);
    staged_free(&search.staged);
    strv_sort(files);
}

bool checkout_pass_link(const struct held *held, const char *path, const char *target)
{
    const struct tree *tree = scan_tree_of(&held->scan, path);
    AUTO_FREE char *lock = tree && tree->git ? path_join(tree->git, "index.lock") : NULL;
    AUTO_STRV struct strv unknown = {0};
    AUTO_CONTENT struct content link = {.mode = S_IFLNK | 0777}, real = {0};
    /* A folder's files go with it, and git could not bring back one that it never had. */
    if (nofollow_type(path) == S_IFDIR)
        checkout_find_unknown(held, path, &unknown);
    if (!lock || !nofollow_type(lock) || unknown.len > 0 || !content_read(path, &real))
        return false;
    CLEANUP(staged_free) struct staged staged;
    staged_read(held, tree, NULL, &staged);
    buf_puts(&link.bytes, target);
    AUTO_FREE char *id = blob_id(&staged, &link.bytes, false);
    bool searched = false;
    if (!is_users(&staged, &(struct version){name_in(tree, path), id, S_IFLNK}, &searched))
        return false;
    if (!is_unanswered(held, path))
        record_content(&staged, path, &real);
    if (!held_release(held, path, &link))
        return false;
    layer_drop(held->layer, path);
    return true;
}
