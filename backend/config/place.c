#include "backend/config/place.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/config/outside.h"

char *place_resolve(const struct paths *paths, const char *base, const char *given, struct err *err)
{
    AUTO_FREE char *path = paths_expand(paths, base, given);
    char *real = realpath(path, NULL);
    if (real && file_is_dir(real))
        return real;
    if (real)
        fail(err, "%s is not a folder", given);
    else
        fail_errno(err, "cannot use the folder %s", given);
    free(real);
    return NULL;
}

static bool names_a_folder(const struct paths *paths, const char *base, const char *text)
{
    AUTO_FREE char *path = paths_expand(paths, base, text);
    return file_is_dir(path);
}

/* A folder whose own name has "=" or ":ro" in it is taken as it is. */
bool place_parse(const struct paths *paths, const char *base, const char *text, struct place *place,
                 struct err *err)
{
    AUTO_FREE char *copy = xstrdup(text);
    char *path = copy, *mode = strrchr(copy, ':');
    *place = (struct place){0};
    if (mode && (strcasecmp(mode, ":ro") == 0 || strcasecmp(mode, ":rw") == 0) &&
        !names_a_folder(paths, base, copy)) {
        place->read_only = strcasecmp(mode, ":ro") == 0;
        *mode = '\0';
    }
    size_t name_len = strcspn(copy, "=/");
    if (copy[name_len] == '=' && !names_a_folder(paths, base, copy)) {
        place->name = xstrndup(copy, name_len);
        path += name_len + 1;
        if (name_len <= 2 && strspn(copy, ".") == name_len)
            return fail_usage(err, "\"%s\" cannot name a mount", place->name);
    }
    if (!*path)
        return fail_usage(err, "\"%s\" has no path; the form is [NAME=]PATH[:ro]", text);
    place->source = place_resolve(paths, base, path, err);
    return place->source != NULL;
}

void place_free(struct place *place)
{
    free(place->name);
    free(place->source);
    *place = (struct place){0};
}

bool place_overlap(const char *a, const char *b)
{
    return path_within(a, b) || path_within(b, a);
}

static bool is_own(const struct paths *paths, const char *source)
{
    const char *root = getenv("ABX_HOME");
    AUTO_FREE char *real_root = root ? realpath(root, NULL) : NULL;
    /* A folder that merely holds ours is harmless: the sandbox sees them as empty. */
    return path_within(source, paths->config) || path_within(source, paths->state) ||
           path_within(source, paths->run) || (real_root && strcmp(source, real_root) == 0);
}

const char *place_danger(const struct paths *paths, const char *source)
{
    static const char *const in_home[][2] = {
        {".ssh", "your SSH keys"},
        {".gnupg", "your GnuPG keys"},
        {OUTSIDE_AI_SANDBOX, "the API keys that ai-sandbox keeps"},
    };
    if (strcmp(source, "/") == 0)
        return "every file on this machine";
    if (path_within(paths->home, source))
        return "your whole home folder, with its keys and start-up files";
    for (size_t i = 0; i < COUNT(in_home); i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", paths->home, in_home[i][0]);
        AUTO_FREE char *real = realpath(path, NULL);
        if (real && place_overlap(source, real))
            return in_home[i][1];
    }
    return is_own(paths, source) ? "abx-tui's own settings, keys and sign-ins" : NULL;
}
