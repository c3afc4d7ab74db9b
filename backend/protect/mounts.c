#include "backend/protect/mounts.h"

#include <string.h>

#include "backend/base/file.h"

static bool is_ours(const struct paths *paths, const char *path)
{
    return path_within(path, paths->state) || path_within(path, paths->config) ||
           path_within(path, paths->run);
}

bool mount_needs_protection(const struct paths *paths, const struct mount *mount)
{
    return !mount->read_only && !path_within(mount->target, SPEC_HOME) &&
           !is_ours(paths, mount->source);
}

bool mounts_need_protection(const struct paths *paths, const struct spec *spec)
{
    for (size_t i = 0; i < spec->mount_count && spec->protect; i++)
        if (mount_needs_protection(paths, &spec->mounts[i]))
            return spec_sandboxed(spec);
    return false;
}

static char *move(const char *path, const char *from, const char *to)
{
    const char *rest = path + (strcmp(from, "/") == 0 ? 0 : strlen(from));
    return xasprintf("%s%s", *rest && strcmp(to, "/") == 0 ? "" : to, rest);
}

void mounts_writable_targets(const struct paths *paths, const struct spec *spec, const char *path,
                             struct strv *targets)
{
    for (const struct mount *mount = spec->mounts; mount < spec->mounts + spec->mount_count;
         mount++)
        if (path_within(path, mount->source) && mount_needs_protection(paths, mount) &&
            !is_ours(paths, path))
            strv_take(targets, move(path, mount->source, mount->target));
}

char *mounts_to_sandbox(const struct spec *spec, const char *path)
{
    for (const struct mount *mount = spec->mounts; mount < spec->mounts + spec->mount_count;
         mount++)
        if (path_within(path, mount->source))
            return move(path, mount->source, mount->target);
    return NULL;
}

char *mounts_to_host(const struct spec *spec, const char *target)
{
    const struct mount *inner = NULL;
    for (const struct mount *mount = spec->mounts; mount < spec->mounts + spec->mount_count;
         mount++)
        if (path_within(target, mount->target) &&
            (!inner || path_below(mount->target, inner->target)))
            inner = mount;
    return inner ? move(target, inner->target, inner->source) : NULL;
}
