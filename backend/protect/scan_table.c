/* The lists of a scan. */
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/protect/scan.h"

/* Where it is, or belongs. */
static size_t place_of(const struct scan *scan, const char *path)
{
    size_t low = 0, high = scan->guard_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(scan->guards[middle]->path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct guard *scan_guard(const struct scan *scan, const char *path)
{
    size_t at = place_of(scan, path);
    return at < scan->guard_count && strcmp(scan->guards[at]->path, path) == 0 ? scan->guards[at]
                                                                               : NULL;
}

struct guard *scan_add_guard(struct scan *scan, const char *path, enum view_kind kind,
                             const char *repository)
{
    struct guard *guard = scan_guard(scan, path);
    if (guard && !guard->repository)
        guard->repository = xstrdup(repository);
    scan->cut |= !guard && scan->guard_count == SCAN_GUARDS_MAX;
    if (guard || scan->guard_count == SCAN_GUARDS_MAX)
        return guard;
    size_t at = place_of(scan, path);
    guard = xmalloc(sizeof *guard);
    *guard = (struct guard){.path = xstrdup(path), .kind = kind, .repository = xstrdup(repository)};
    scan->guards = xrealloc(scan->guards, scan->guard_count + 1, sizeof guard);
    memmove(scan->guards + at + 1, scan->guards + at, (scan->guard_count++ - at) * sizeof guard);
    return scan->guards[at] = guard;
}

struct guard *scan_view_above(const struct scan *scan, const char *path)
{
    for (const char *end = path; (end = strchr(end + 1, '/'));) {
        AUTO_FREE char *above = xstrndup(path, end - path);
        struct guard *guard = scan_guard(scan, above);
        if (guard && guard->kind != VIEW_NONE)
            return guard;
    }
    return NULL;
}

struct tree *scan_tree(const struct scan *scan, const char *path)
{
    for (size_t i = 0; i < scan->tree_count; i++)
        if (strcmp(scan->trees[i]->path, path) == 0)
            return scan->trees[i];
    return NULL;
}

struct tree *scan_tree_of(const struct scan *scan, const char *path)
{
    struct tree *best = NULL;
    for (size_t i = 0; i < scan->tree_count; i++) {
        struct tree *tree = scan->trees[i];
        if (path_below(path, tree->path) &&
            (!best || (!best->git == !tree->git ? path_below(tree->path, best->path) : !best->git)))
            best = tree;
    }
    return best;
}

void scan_remove_below(struct scan *scan, const char *path)
{
    size_t kept = 0;
    for (size_t i = 0; i < scan->guard_count; i++) {
        struct guard *guard = scan->guards[kept++] = scan->guards[i];
        if (!path_below(guard->path, path))
            continue;
        kept--;
        free(guard->path);
        free(guard->repository);
        free(guard);
    }
    scan->guard_count = kept;
    kept = 0;
    for (size_t i = 0; i < scan->tree_count; i++) {
        struct tree *tree = scan->trees[kept++] = scan->trees[i];
        if (!path_within(tree->path, path))
            continue;
        kept--;
        free(tree->path);
        free(tree->git);
        free(tree->common);
        strv_free(&tree->configs);
        strv_free(&tree->named);
        free(tree);
    }
    scan->tree_count = kept;
}

void scan_free(struct scan *scan)
{
    scan_remove_below(scan, "/");
    free(scan->guards);
    free(scan->trees);
    strv_free(&scan->searched);
    strv_free(&scan->unguarded);
    *scan = (struct scan){0};
}

json_object *scan_to_json(const struct scan *scan)
{
    json_object *object = json_object_new_object();
    json_object *guards = json_object_new_array(), *trees = json_object_new_array();
    for (size_t i = 0; i < scan->guard_count; i++) {
        const struct guard *guard = scan->guards[i];
        json_object *item = js_new("path", guard->path);
        js_set_int(item, "kind", guard->kind);
        js_set_str(item, "repository", guard->repository);
        js_set_int(item, "covered", (int64_t)guard->covered);
        js_set_int(item, "checked", (int64_t)guard->checked);
        js_set_bool(item, "exposed", guard->exposed);
        js_set_bool(item, "existed", guard->existed);
        js_set_bool(item, "asking", guard->asking);
        json_object_array_add(guards, item);
    }
    for (size_t i = 0; i < scan->tree_count; i++) {
        json_object *item = js_new("path", scan->trees[i]->path);
        js_set_str(item, "git", scan->trees[i]->git);
        js_set_str(item, "common", scan->trees[i]->common);
        js_set_bool(item, "submodule", scan->trees[i]->submodule);
        json_object_array_add(trees, item);
    }
    js_set(object, "guards", guards);
    js_set(object, "trees", trees);
    return object;
}

void scan_from_json(json_object *object, struct scan *scan)
{
    json_object *guards = js_get(object, "guards"), *trees = js_get(object, "trees");
    js_each(item, guards) {
        struct guard *guard = scan_add_guard(scan, js_str(item, "path", "/none"),
                                             iclamp((int)js_int(item, "kind", 0), 0, VIEW_NONE),
                                             js_str(item, "repository", NULL));
        if (!guard)
            break;
        guard->covered = js_int(item, "covered", 0);
        guard->checked = js_int(item, "checked", 0);
        guard->exposed = js_bool(item, "exposed");
        guard->existed = js_bool(item, "existed");
        guard->asking = js_bool(item, "asking");
    }
    scan->trees = xcalloc(js_len(trees) + 1, sizeof *scan->trees);
    js_each(item, trees) {
        struct tree *tree = scan->trees[scan->tree_count++] = xmalloc(sizeof *tree);
        *tree = (struct tree){
            xstrdup(js_str(item, "path", "/none")), xstrdup(js_str(item, "git", NULL)),
            xstrdup(js_str(item, "common", NULL)), .submodule = js_bool(item, "submodule")};
    }
}
