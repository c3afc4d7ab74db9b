#include "backend/protect/unanswered.h"

#include <string.h>

#include "backend/base/file.h"
#include "backend/base/nofollow.h"
#include "backend/config/digest.h"

/* Each question is a link to its path in the first folder. "apply" moves it to the second. */
#define ASKED "held/asked"
#define KEPT "held/kept"

char *unanswered_path(const struct guard *guard)
{
    return guard->kind == VIEW_WORK_TREE ? path_join(guard->path, ".git") : xstrdup(guard->path);
}

static char *link_in(const struct held *held, const char *folder, const struct guard *guard)
{
    AUTO_FREE char *path = unanswered_path(guard);
    AUTO_BUF struct buf input = {0};
    digest_add(&input, path);
    AUTO_FREE char *name = digest_of(&input);
    return xasprintf("%s/%s/%s", held->state, folder, name);
}

void unanswered_add(const struct held *held, struct guard *guard)
{
    AUTO_FREE char *asked = link_in(held, ASKED, guard), *kept = link_in(held, KEPT, guard);
    AUTO_FREE char *path = unanswered_path(guard);
    guard->asking = true;
    nofollow_unlink(kept, 0);
    if (!nofollow_type(asked) && nofollow_make_parents(asked, 0700) &&
        nofollow_replace(asked, &(struct buf){path, strlen(path), strlen(path) + 1}, S_IFLNK))
        held_signal(held);
}

void unanswered_remove(const struct held *held, struct guard *guard, bool kept)
{
    AUTO_FREE char *asked = link_in(held, ASKED, guard), *moved = link_in(held, KEPT, guard);
    /* The file may have become the user's just now, by an answer in another process. */
    guard->exposed &= !kept && !(guard->asking && nofollow_type(moved));
    guard->asking = false;
    if (!kept || !nofollow_make_parents(moved, 0700) || !nofollow_rename(asked, moved, true))
        nofollow_unlink(asked, 0);
}

static struct guard *guard_for(struct scan *scan, const char *path)
{
    AUTO_FREE char *folder = path_parent(path);
    /* It may have been protected only by an option of that launch. */
    if (strcmp(path_base(path), ".git") != 0)
        return scan_add_guard(scan, path, VIEW_FILES, NULL);
    struct guard *outer = scan_guard(scan, folder);
    return outer && outer->kind == VIEW_WORK_TREE ? outer : scan_guard(scan, path);
}

static bool load_one(void *context, const char *link, mode_t type)
{
    struct held *held = context;
    AUTO_BUF struct buf path = {0};
    if (type != S_IFLNK || *path_base(link) == '.' || !nofollow_read_link(link, &path))
        return false;
    for (size_t i = 0; i < held->folders.len; i++) {
        struct guard *guard = path_within(buf_str(&path), held->folders.items[i])
                                  ? guard_for(&held->scan, path.data)
                                  : NULL;
        if (guard)
            guard->asking = guard->exposed = true;
    }
    return false;
}

void unanswered_load(struct held *held)
{
    AUTO_FREE char *folder = path_join(held->state, ASKED);
    for (size_t i = 0; i < held->scan.guard_count; i++) {
        struct guard *guard = held->scan.guards[i];
        AUTO_FREE char *kept = guard->asking ? link_in(held, KEPT, guard) : NULL;
        if (kept && nofollow_type(kept))
            guard->asking = guard->exposed = false;
    }
    nofollow_walk(folder, load_one, held);
}
