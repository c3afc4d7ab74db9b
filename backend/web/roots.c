#include "backend/web/roots.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utf8proc.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/outside.h"
#include "backend/config/place.h"

bool roots_load(const struct paths *paths, struct strv *roots, struct err *err)
{
    CLEANUP(outside_free) struct outside outside = {0};
    if (!outside_load(paths, (const char *const *)environ, &outside, err))
        return false;
    const char *given = outside_get(&outside, ROOTS_VARIABLE);
    AUTO_FREE char *copy = xstrdup(given ? given : "~");
    for (char *rest = copy, *item; (item = strsep(&rest, ":"));) {
        if (!*(item = text_trim(item)))
            continue;
        if (!strchr("/~", *item))
            return fail(err, ROOTS_VARIABLE ": \"%s\" is not an absolute path", item);
        char *real = place_resolve(paths, "/", item, err);
        if (!real)
            return fail_wrap(err, ROOTS_VARIABLE);
        strv_take(roots, real);
    }
    return roots->len > 0 || fail(err, ROOTS_VARIABLE " names no folder");
}

bool roots_admit(const struct strv *roots, const char *real)
{
    for (size_t i = 0; i < roots->len; i++) {
        const char *root = roots->items[i];
        if (path_within(real, root) && strcmp(real, root) != 0 &&
            !strstr(real + strlen(root) - (strcmp(root, "/") == 0), "/."))
            return true;
    }
    return false;
}

/* What has no "/" or "~" in front is taken from the first root. */
static char *find(const struct paths *paths, const struct strv *roots, const char *typed)
{
    struct err untold;
    /* Followed on disk, ".." would tell whether a folder elsewhere exists. */
    AUTO_FREE char *path = paths_expand(paths, roots->items[0], typed);
    AUTO_FREE char *clean = path_clean(path);
    return place_resolve(paths, "/", clean, &untold);
}

char *roots_resolve(const struct paths *paths, const struct strv *roots, const char *typed,
                    struct err *err)
{
    char *real = find(paths, roots, typed);
    if (real && roots_admit(roots, real))
        return real;
    free(real);
    AUTO_BUF struct buf list = {0};
    for (size_t i = 0; i < roots->len; i++)
        buf_printf(&list, "%s%s", i ? " or " : "", roots->items[i]);
    fail(err,
         "%.300s is not a folder below %s, or it is hidden; " ROOTS_VARIABLE
         " says where the browser may start sessions",
         typed, buf_str(&list));
    return NULL;
}

static bool starts_folded(const char *text, const char *prefix)
{
    AUTO_FREE char *whole = (char *)utf8proc_NFKC_Casefold((const uint8_t *)text);
    AUTO_FREE char *start = (char *)utf8proc_NFKC_Casefold((const uint8_t *)prefix);
    return whole && start && text_starts(whole, start);
}

static void offer_children(const struct strv *roots, const char *folder, const char *typed,
                           struct strv *offers)
{
    const char *start = path_base(typed);
    DIR *dir = opendir(folder);
    for (const struct dirent *entry;
         dir && offers->len <= ROOTS_OFFERS_MAX && (entry = readdir(dir));) {
        const char *name = entry->d_name;
        if (*name == '.' || entry->d_type == DT_REG || !text_is_clean(name) ||
            !starts_folded(name, start))
            continue;
        AUTO_FREE char *path = xasprintf("%s/%s", folder, name), *real = realpath(path, NULL);
        if (real && file_is_dir(real) && roots_admit(roots, real))
            strv_addf(offers, "%.*s%s", (int)(start - typed), typed, name);
    }
    if (dir)
        closedir(dir);
}

bool roots_complete(const struct paths *paths, const struct strv *roots, const char *typed,
                    struct strv *offers)
{
    typed = strcmp(typed, "~") == 0 ? "~/" : typed;
    AUTO_FREE char *head = xstrndup(typed, path_base(typed) - typed);
    AUTO_FREE char *folder = find(paths, roots, head);
    AUTO_FREE char *whole = paths_expand(paths, "", typed);
    if (folder && (strv_has(roots, folder) || roots_admit(roots, folder)))
        offer_children(roots, folder, typed, offers);
    /* The way down to a root. */
    bool outside = offers->len == 0;
    for (size_t i = 0; outside && i < roots->len; i++)
        if (starts_folded(roots->items[i], whole))
            strv_add(offers, roots->items[i]);
    bool complete = offers->len <= ROOTS_OFFERS_MAX;
    if (!complete)
        strv_remove(offers, offers->items[offers->len - 1]);
    strv_sort(offers);
    return complete;
}
