#include "backend/protect/plan.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/nofollow.h"
#include "backend/base/text.h"
#include "backend/protect/mounts.h"

enum {
    ALTERNATES_MAX = 65536
};

static bool has(const char *folder, const char *name)
{
    AUTO_FREE char *path = path_join(folder, name);
    return file_exists(path);
}

static bool is_inside_another(const struct paths *paths, const struct spec *spec,
                              const struct mount *inner)
{
    for (const struct mount *mount = spec->mounts; mount < inner; mount++)
        if (mount_needs_protection(paths, mount) && path_within(inner->source, mount->source))
            return true;
    return false;
}

void protect_scan(const struct paths *paths, const struct spec *spec, const char *project_file,
                  struct scan *scan)
{
    for (size_t i = 0; i < spec->mount_count; i++) {
        const struct mount *mount = &spec->mounts[i];
        if (mount_needs_protection(paths, mount) && file_is_dir(mount->source) &&
            (has(mount->source, ".git") || has(mount->source, "HEAD") ||
             !is_inside_another(paths, spec, mount)))
            scan_add_mount(scan, mount->source);
    }
    if (project_file)
        scan_add_file(scan, project_file);
}

static void add_guard(const struct paths *paths, const struct spec *spec, const struct guard *guard,
                      json_object *sources)
{
    AUTO_STRV struct strv targets = {0};
    mode_t type = nofollow_type(guard->path);
    if (guard->kind != VIEW_NONE && (type == S_IFREG || type == S_IFDIR))
        mounts_writable_targets(paths, spec, guard->path, &targets);
    for (size_t i = 0; i < targets.len; i++)
        js_set_str(sources, targets.items[i], guard->path);
}

static bool set_shield(struct spec *spec, json_object *sources, const char *project_file,
                       struct err *err)
{
    json_object *mounts = json_object_new_array();
    spec->shield = js_new("project_file", project_file);
    js_set(spec->shield, "mounts", mounts);
    json_object_object_foreach(sources, target, source) {
        if (!text_is_clean(target))
            return fail(err,
                        "cannot protect %s: its path has control characters or is not UTF-8; "
                        "rename it, or launch with --protect off",
                        target);
        json_object *mount = js_new("target", target);
        js_set(mount, "source", json_object_get(source));
        js_set_bool(mount, "read_only", true);
        json_object_array_add(mounts, mount);
    }
    return true;
}

static void warn_if_writable(const struct paths *paths, struct spec *spec, const char *path,
                             const char *why)
{
    AUTO_STRV struct strv targets = {0};
    AUTO_FREE char *clean = text_cleaned(path);
    mounts_writable_targets(paths, spec, path, &targets);
    if (targets.len > 0)
        strv_addf(&spec->warnings, "changes to %s are not held, though %s", clean, why);
}

static void warn_of_gaps(const struct paths *paths, struct spec *spec, const struct scan *scan)
{
    for (size_t i = 0; i < scan->unguarded.len; i++)
        warn_if_writable(paths, spec, scan->unguarded.items[i],
                         "a protected folder links to it: it holds a checkout, or too many files");
    for (size_t i = 0; i < scan->guard_count; i++) {
        const struct guard *guard = scan->guards[i], *view = scan_view_above(scan, guard->path);
        if (guard->kind != VIEW_FILES || !view || !nofollow_type(guard->path))
            continue;
        struct access access = access_of(view->kind, view->path, guard->path);
        if (access.kind == ACCESS_SHARED && access.flags & MAY_BE_FILE)
            warn_if_writable(
                paths, spec, guard->path,
                "a link or a git setting names it: the folder that it is in is shared");
    }
    if (scan->cut)
        strv_addf(&spec->warnings, "only the first %d repositories in its folders are protected",
                  SCAN_TREES_MAX);
}

/* Whether a line of "alternates" leads to the same folder inside as on the host. */
static bool is_lender_mounted(const struct spec *spec, const char *objects, const char *line)
{
    AUTO_FREE char *inside = mounts_to_sandbox(spec, objects), *named = path_join(objects, line);
    AUTO_FREE char *joined = path_join(inside, line), *wanted = path_clean(joined);
    AUTO_FREE char *shown = mounts_to_host(spec, wanted), *real = realpath(named, NULL);
    return shown && real && strcmp(shown, real) == 0;
}

/* To mount what a file in the project names would let a hostile checkout read any folder. */
static void warn_of_borrowed_objects(struct spec *spec, const char *source)
{
    AUTO_FREE char *objects = path_join(source, has(source, ".git") ? ".git/objects" : "objects");
    AUTO_FREE char *file = path_join(objects, "info/alternates"), *clean = text_cleaned(file);
    AUTO_BUF struct buf text = {0};
    nofollow_read(file, ALTERNATES_MAX, &text);
    for (char *line, *lines = buf_str(&text); (line = strsep(&lines, "\n"));) {
        if (!*line || *line == '#' || is_lender_mounted(spec, objects, line))
            continue;
        strv_addf(&spec->warnings,
                  "git may fail inside, as the repository borrows objects from a folder that is "
                  "not mounted; run \"git repack -a -d\" on the host, and then remove %s",
                  clean);
        return;
    }
}

bool protect_plan(const struct paths *paths, struct spec *spec, const char *project_file,
                  struct err *err)
{
    if (!spec_sandboxed(spec))
        return true;
    for (size_t i = 0; i < spec->mount_count; i++)
        if (!path_within(spec->mounts[i].source, paths->state))
            warn_of_borrowed_objects(spec, spec->mounts[i].source);
    if (!spec->protect) {
        strv_add(&spec->warnings, "protect is off: the agent can change git's hooks and settings, "
                                  "and other files that run on this machine");
        return true;
    }
    CLEANUP(scan_free) struct scan scan = {0};
    AUTO_JS json_object *sources = json_object_new_object(); /* by target */
    protect_scan(paths, spec, project_file, &scan);
    for (size_t i = 0; i < scan.guard_count; i++)
        if (!scan_view_above(&scan, scan.guards[i]->path))
            add_guard(paths, spec, scan.guards[i], sources);
    /* A project file may mount any part of the project again, and needs no trust for it. */
    for (size_t i = 0; i < spec->mount_count; i++)
        if (mount_needs_protection(paths, &spec->mounts[i]) &&
            scan_view_above(&scan, spec->mounts[i].source))
            js_set_str(sources, spec->mounts[i].target, spec->mounts[i].source);
    warn_of_gaps(paths, spec, &scan);
    return set_shield(spec, sources, project_file, err);
}

bool protect_check_plan(const struct spec *spec, struct err *err)
{
    json_object *mounts = js_get(spec->shield, "mounts");
    if (js_get(spec->shield, "gits"))
        return fail(err, "an older abx-tui planned this launch; quit it, and start the new one");
    js_each(mount, mounts) {
        const char *source = js_str(mount, "source", "");
        mode_t type = nofollow_type(source);
        if (!type || type == S_IFLNK)
            return fail(err, "%s has gone, or become a link, since the launch began", source);
    }
    return true;
}
