#include "backend/config/mounts.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/config/git_mounts.h"
#include "backend/config/place.h"

static bool add_place(struct plan *plan, const struct place *place, const char *origin,
                      struct err *err)
{
    struct spec *spec = &plan->spec;
    const char *name = place->name;
    /* Without a name of its own, a folder that is already there stays where it is. */
    for (size_t i = 0; i < spec->mount_count && !name; i++)
        if (strcmp(spec->mounts[i].source, place->source) == 0)
            name = path_base(spec->mounts[i].target);
    if (!name)
        name = *path_base(place->source) ? path_base(place->source) : "root";
    AUTO_FREE char *target = xasprintf(SPEC_WORKSPACE "/%s", name);
    if (!strv_getenv(&plan->origins, target))
        strv_setenv(&plan->origins, target, origin);
    return spec_add_mount(spec, place->source, target, place->read_only, err);
}

static bool add_flagged_dirs(const struct paths *paths, const struct wish *wish, struct plan *plan,
                             struct err *err)
{
    for (size_t i = 0; i < wish->dirs.len; i++) {
        CLEANUP(place_free) struct place place = {0};
        if (!place_parse(paths, ".", wish->dirs.items[i], &place, err))
            return fail_wrap(err, "--dir");
        if (!add_place(plan, &place, "--dir", err))
            return false;
    }
    return true;
}

static bool add_extra(struct plan *plan, const struct conf_item *item, bool read_only,
                      const char *origin, struct err *err)
{
    const struct spec *spec = &plan->spec;
    for (const struct mount *old = spec->mounts; old < spec->mounts + spec->mount_count; old++) {
        bool repeat = strcmp(old->target, item->name) == 0 && strcmp(old->source, item->value) == 0;
        if (!repeat && place_overlap(old->target, item->name))
            return fail(err, "the target %s overlaps %s, from %s", item->name, old->target,
                        strv_getenv(&plan->origins, old->target));
    }
    strv_setenv(&plan->origins, item->name, origin);
    return spec_add_mount(&plan->spec, item->value, item->name, read_only, err);
}

static bool add_from_files(struct plan *plan, enum conf_kind kind, struct err *err)
{
    for (size_t i = 0; i < plan->item_count; i++) {
        const struct conf_item *item = plan->items[i];
        if (item->kind != kind)
            continue;
        AUTO_FREE char *origin = plan_origin(plan, item);
        /* A file needs no trust to mount part of the project, so that cannot undo ":ro". */
        bool read_only = item->read_only || (plan->spec.mounts[0].read_only &&
                                             path_within(item->value, plan->spec.dir));
        if (!(kind == CONF_DIR
                  ? add_place(plan, &(struct place){item->name, item->value, read_only}, origin,
                              err)
                  : add_extra(plan, item, read_only, origin, err)))
            return fail(err, "%s: %s", origin, err->text);
    }
    return true;
}

static bool is_confirmed(const struct paths *paths, const struct wish *wish, const char *source)
{
    for (size_t i = 0; i < wish->confirmed.len; i++) {
        AUTO_FREE char *path = paths_expand(paths, ".", wish->confirmed.items[i]);
        AUTO_FREE char *real = realpath(path, NULL);
        if (real && strcmp(real, source) == 0)
            return true;
    }
    return false;
}

static bool check_danger(const struct paths *paths, const struct wish *wish, struct plan *plan,
                         const char *source, struct err *err)
{
    AUTO_FREE char *sessions = xasprintf("%s/sessions", paths->state);
    if (path_within(source, paths->run) || path_within(source, sessions))
        return fail(err, "cannot mount %s: the sockets in there run commands on the host", source);
    const char *danger = place_danger(paths, source);
    if (!danger)
        return true;
    plan->spec.keeps_labels = true;
    if (is_confirmed(paths, wish, source))
        return true;
    AUTO_FREE char *text =
        xasprintf("Mounting %s gives the sandbox %s.\nMount it all the same?", source, danger);
    question_raise(&plan->question, QUESTION_MOUNT, source, text, err);
    return plan_obstacle(wish, plan, err);
}

bool mounts_plan(const struct paths *paths, const struct wish *wish, struct plan *plan,
                 struct err *err)
{
    const struct spec *spec = &plan->spec;
    bool ok = add_place(plan, &(struct place){.source = spec->dir}, "the project", err) &&
              add_flagged_dirs(paths, wish, plan, err) && add_from_files(plan, CONF_DIR, err);
    size_t workspaces = spec->mount_count;
    ok = ok && add_from_files(plan, CONF_MOUNT, err);
    for (size_t i = 0; ok && i < spec->mount_count; i++)
        ok = check_danger(paths, wish, plan, spec->mounts[i].source, err);
    return ok && git_mounts_plan(paths, wish, plan, workspaces, err);
}

bool mounts_has_extra(const struct spec *spec)
{
    for (size_t i = 0; i < spec->mount_count; i++)
        if (path_within(spec->mounts[i].target, CONF_MOUNT_ROOT))
            return true;
    return false;
}
