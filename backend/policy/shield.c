#include "backend/policy/shield.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/policy/gitindex.h"
#include "backend/policy/survey.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `mount` is a name that is being declared. */
#define each_open_mount(mount, draft)                                         \
    for (const struct mount *mount = (draft)->spec->mounts;                   \
         mount < (draft)->spec->mounts + (draft)->spec->mount_count; mount++) \
        if (is_open(draft, mount))
/* NOLINTEND(bugprone-macro-parentheses) */

struct draft {
    const struct paths *paths;
    struct spec *spec;
    struct survey survey;
    json_object *mounts; /* by target */
    json_object *gits, *watched;
};

char *shield_folder(const struct paths *paths, uint32_t id)
{
    return xasprintf("%s/sessions/%08" PRIx32 "/shield", paths->state, id);
}

char *shield_git_folder(const char *folder, size_t number)
{
    return xasprintf("%s/git%zu", folder, number);
}

static bool is_ours(const struct draft *draft, const char *path)
{
    return path_within(path, draft->paths->state) || path_within(path, draft->paths->config) ||
           path_within(path, draft->paths->run);
}

/* An agent's state and a workspace's checkout are the sandbox's own. */
static bool is_open(const struct draft *draft, const struct mount *mount)
{
    return !mount->read_only && !path_within(mount->target, SPEC_HOME) &&
           !is_ours(draft, mount->source);
}

static bool lies_below(const char *path, const struct strv *folders)
{
    for (size_t i = 0; i < folders->len; i++)
        if (path_within(path, folders->items[i]) && strcmp(path, folders->items[i]) != 0)
            return true;
    return false;
}

/* No sandbox can write it, or rename it, once the shield is up. */
static bool is_covered(const struct draft *draft, const char *path)
{
    return lies_below(path, &draft->survey.gits) || lies_below(path, &draft->survey.frozen) ||
           is_ours(draft, path);
}

static char *target_of(const struct mount *mount, const char *path)
{
    return xasprintf("%s%s", mount->target,
                     path + (strcmp(mount->source, "/") == 0 ? 0 : strlen(mount->source)));
}

static json_object *put(struct draft *draft, const char *source, const char *target, bool read_only)
{
    json_object *entry = js_new("target", target);
    if (source)
        js_set_str(entry, "source", source);
    js_set_bool(entry, "read_only", read_only);
    js_set(draft->mounts, target, entry);
    return entry;
}

/* A mount point cannot be renamed, so each folder on the way becomes one. */
static void pin_parents(struct draft *draft, const struct mount *mount, const char *path)
{
    const char *end = path + strlen(mount->source);
    while (*end && (end = strchr(end + 1, '/'))) {
        AUTO_FREE char *parent = xstrndup(path, end - path), *target = target_of(mount, parent);
        if (!js_get(draft->mounts, target) && !is_covered(draft, parent) &&
            !strv_has(&draft->survey.gits, parent) && !strv_has(&draft->survey.frozen, parent))
            put(draft, parent, target, false);
    }
}

static bool is_source(const struct draft *draft, const char *path)
{
    each_open_mount(mount, draft)
        if (strcmp(mount->source, path) == 0)
            return true;
    return false;
}

static bool has(const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    return file_exists(path);
}

/* Only folders of data are shared. All else that git keeps there, or may one day, is private. */
static void list_shared(const struct draft *draft, const char *git, struct strv *names)
{
    static const char *const if_there[] = {"objects", "refs", "reftable", "lfs"};
    for (size_t i = 0; i < COUNT(if_there); i++)
        if (has(git, if_there[i]))
            strv_add(names, if_there[i]);
    if (strv_has(&draft->survey.lfs, git) && !has(git, "lfs") && !has(git, "commondir"))
        strv_add(names, "lfs");
}

static void put_inner(struct draft *draft, const char *git, const char *target, const char *name,
                      bool read_only)
{
    AUTO_FREE char *path = xasprintf("%s/%s", git, name), *real = realpath(path, NULL);
    AUTO_FREE char *inner = xasprintf("%s/%s", target, name);
    /* A link leads out of the repository, to where the sandbox was not let in. */
    if (real ? strcmp(real, path) == 0 : !read_only)
        put(draft, path, inner, read_only);
}

static void shadow_git(struct draft *draft, const char *git)
{
    AUTO_STRV struct strv shared = {0};
    bool visible = false;
    /* Another worktree's records are simply absent from the private common directory. */
    if (is_ours(draft, git) || (has(git, "commondir") && !is_source(draft, git)))
        return;
    list_shared(draft, git, &shared);
    each_open_mount(mount, draft) {
        if (!path_within(git, mount->source))
            continue;
        AUTO_FREE char *target = target_of(mount, git);
        visible = true;
        pin_parents(draft, mount, git);
        js_set_int(put(draft, NULL, target, false), "git", (int64_t)js_len(draft->gits));
        for (size_t i = 0; i < shared.len; i++)
            put_inner(draft, git, target, shared.items[i], false);
        put_inner(draft, git, target, "hooks", true);
        put_inner(draft, git, target, "modules", true);
    }
    if (!visible)
        return;
    if (has(git, "rebase-apply"))
        strv_addf(&draft->spec->warnings,
                  "the \"git am\" in %s cannot go on in the sandbox; finish it outside", git);
    if (strcmp(git, draft->spec->dir) == 0)
        strv_addf(&draft->spec->warnings,
                  "%s is a git directory: of what the sandbox writes there, only commits and "
                  "references last",
                  git);
    json_object *entry = js_new("path", git);
    js_set_int(entry, "id_len",
               strv_has(&draft->survey.wide, git) ? GITINDEX_SHA256 : GITINDEX_SHA1);
    js_set_strv(entry, "shared", &shared);
    json_object_array_add(draft->gits, entry);
}

static void watch_path(struct draft *draft, const char *path)
{
    AUTO_STRV struct strv targets = {0};
    struct stat info;
    bool frozen = strv_has(&draft->survey.frozen, path);
    if (is_covered(draft, path))
        return;
    each_open_mount(mount, draft) {
        if (!path_within(path, mount->source))
            continue;
        strv_take(&targets, target_of(mount, path));
        if (!frozen)
            continue;
        pin_parents(draft, mount, path);
        put(draft, path, targets.items[targets.len - 1], true);
    }
    if (targets.len == 0)
        return;
    json_object *entry = js_new("path", path);
    js_set_strv(entry, "targets", &targets);
    js_set_bool(entry, "existed", lstat(path, &info) == 0);
    json_object_array_add(draft->watched, entry);
}

/* A project file may mount any part of the project again, and needs no trust for it. */
static bool is_second_view(const struct draft *draft, const char *source)
{
    return !strv_has(&draft->survey.gits, source) &&
           (is_covered(draft, source) || strv_has(&draft->survey.frozen, source));
}

static bool is_inside_another(const struct draft *draft, const struct mount *inner)
{
    each_open_mount(mount, draft)
        if (mount < inner && path_within(inner->source, mount->source))
            return true;
    return false;
}

static void survey_mounts(struct draft *draft)
{
    each_open_mount(mount, draft) {
        bool own_project = has(mount->source, ".git") || has(mount->source, "HEAD");
        if (file_is_dir(mount->source) && (own_project || !is_inside_another(draft, mount)))
            survey_add(&draft->survey, mount->source);
    }
}

static json_object *finish(struct draft *draft, struct err *err)
{
    AUTO_JS json_object *shield = json_object_new_object();
    json_object *mounts = json_object_new_array();
    js_set(shield, "mounts", mounts);
    js_set(shield, "gits", draft->gits);
    js_set(shield, "watched", draft->watched);
    json_object_object_foreach(draft->mounts, target, entry) {
        if (!text_is_clean(target)) {
            fail(err,
                 "cannot protect %s: its path has control characters or is not UTF-8; rename it, "
                 "or launch with --protect off",
                 target);
            return NULL;
        }
        json_object_array_add(mounts, json_object_get(entry));
    }
    return json_object_get(shield);
}

bool shield_plan(const struct paths *paths, struct spec *spec, const char *project_file,
                 struct err *err)
{
    if (!spec_sandboxed(spec))
        return true;
    if (!spec->protect) {
        strv_add(&spec->warnings, "protect is off: the agent can change git's hooks and settings, "
                                  "and other files that run on this machine");
        return true;
    }
    AUTO_JS json_object *mounts = json_object_new_object();
    struct draft draft = {.paths = paths,
                          .spec = spec,
                          .mounts = mounts,
                          .gits = json_object_new_array(),
                          .watched = json_object_new_array()};
    const struct survey *survey = &draft.survey;
    survey_mounts(&draft);
    if (project_file)
        survey_add_file(&draft.survey, project_file);
    for (size_t i = 0; i < survey->watched.len; i++)
        watch_path(&draft, survey->watched.items[i]);
    each_open_mount(mount, &draft)
        if (is_second_view(&draft, mount->source))
            put(&draft, mount->source, mount->target, true);
    for (size_t i = 0; i < survey->gits.len; i++)
        shadow_git(&draft, survey->gits.items[i]);
    if (survey->cut)
        strv_addf(&spec->warnings, "only the first %d repositories in its folders are protected",
                  SURVEY_GITS_MAX);
    survey_free(&draft.survey);
    spec->shield = finish(&draft, err);
    return spec->shield != NULL;
}
