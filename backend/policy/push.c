/* Only git knows which refs a push will touch, so its pre-push hook is where the policy is asked.
 */
#include "backend/policy/push.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/config/lists.h"

enum {
    SCRIPT_MAX = 16384,
    NAMED_MAX = 4, /* branches that get rules of their own, of the few that a session can have */
    SETTINGS_MAX = 1000
};

/* The folder replaces the repository's, so it passes each of a client's hooks on. */
static const char *const other_hooks[] = {
    "applypatch-msg", "pre-applypatch", "post-applypatch",    "pre-commit", "pre-merge-commit",
    "commit-msg",     "post-commit",    "prepare-commit-msg", "pre-rebase", "post-checkout",
    "post-merge",     "post-rewrite",   "sendemail-validate", "pre-auto-gc"};

char *push_hooks(const struct paths *paths)
{
    return xasprintf("%s/push-hooks", paths->state);
}

void push_add_rules(struct spec *spec)
{
    /* git takes any start of an option that is not ambiguous. */
    static const char *const skips[] = {"git:push --no-verify", "git:push --no-verif",
                                        "git:push --no-veri"};
    const struct strv *branches = &spec->protected_branches;
    struct err not_a_word;
    for (size_t i = 0; branches->len > 0 && i < COUNT(skips); i++)
        list_add(spec, "fixed_rules", skips[i], &not_a_word);
    /* These hold with a git too old for the hooks, and show in the cockpit as denials. */
    for (size_t i = 0; i < zmin(branches->len, NAMED_MAX); i++) {
        AUTO_FREE char *plain = xasprintf("git:push %s", branches->items[i]);
        AUTO_FREE char *from_head = xasprintf("git:push HEAD:%s", branches->items[i]);
        list_add(spec, "fixed_rules", plain, &not_a_word);
        list_add(spec, "fixed_rules", from_head, &not_a_word);
    }
}

static bool write_hooks(const struct paths *paths, const char *folder, struct err *err)
{
    AUTO_FREE char *shipped = xasprintf("%s/backend/policy/pre-push.sh", paths->data);
    AUTO_FREE char *path = xasprintf("%s/pre-push", folder);
    AUTO_BUF struct buf script = {0};
    if (!file_read(shipped, SCRIPT_MAX, &script, err) || !file_make_dirs(folder, err) ||
        !file_replace(path, script.data, script.len, 0700, false, err))
        return false;
    for (size_t i = 0; i < COUNT(other_hooks); i++) {
        AUTO_FREE char *link = xasprintf("%s/%s", folder, other_hooks[i]);
        if (symlink("pre-push", link) < 0 && errno != EEXIST)
            return fail_errno(err, "cannot make %s", link);
    }
    return true;
}

bool push_prepare(const struct paths *paths, const struct spec *spec, struct strv *env,
                  struct err *err)
{
    if (spec->protected_branches.len == 0)
        return true;
    AUTO_FREE char *folder = push_hooks(paths);
    AUTO_BUF struct buf patterns = {0};
    const char *given = strv_getenv(env, "GIT_CONFIG_COUNT");
    unsigned long count = zmin(given ? strtoul(given, NULL, 10) : 0, SETTINGS_MAX);
    AUTO_STRV struct strv added = {0};
    for (size_t i = 0; i < spec->protected_branches.len; i++)
        buf_printf(&patterns, "%s%s", i ? " " : "", spec->protected_branches.items[i]);
    strv_addf(&added, "ABX_PROTECTED_BRANCHES=%s", buf_str(&patterns));
    strv_addf(&added, "ABX_GIT_CONFIG_COUNT=%lu", count);
    strv_addf(&added, "GIT_CONFIG_COUNT=%lu", count + 1);
    strv_addf(&added, "GIT_CONFIG_KEY_%lu=core.hooksPath", count);
    strv_addf(&added, "GIT_CONFIG_VALUE_%lu=%s", count,
              spec_sandboxed(spec) ? PUSH_HOOKS_TARGET : folder);
    for (size_t i = 0; i < added.len; i++)
        strv_putenv(env, added.items[i]);
    return write_hooks(paths, folder, err);
}
