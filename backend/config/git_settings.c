#include "backend/config/git_settings.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/digest.h"
#include "backend/config/git.h"
#include "backend/config/git_allow.h"
#include "backend/config/git_hooks.h"
#include "backend/workspace/beneath.h"
#include "backend/workspace/workspace.h"

enum {
    ROOTLESS_ID = 1000,
    SCRIPT_MAX = 16384
};

struct draft {
    const struct paths *paths;
    struct plan *plan;
    struct git_config host; /* borrowed from the plan */
    struct buf config;
};

bool git_settings_owner_differs(const struct facts *facts)
{
    return facts->rootless && (facts->uid != ROOTLESS_ID || facts->gid != ROOTLESS_ID);
}

static void warn(struct plan *plan, const char *text)
{
    strv_take(&plan->spec.warnings, text_cleaned(text));
}

/* The configuration's own "environment" has the last word. */
static void set_default(struct plan *plan, const char *name, const char *value)
{
    if (!strv_getenv(&plan->env, name))
        strv_setenv(&plan->env, name, value);
}

/* Adds a file to the folder. Unless `key` is NULL, that setting names the file. */
static void add_file(struct draft *draft, const char *name, struct buf *content, const char *key)
{
    AUTO_FREE char *inside = xasprintf(GIT_SETTINGS_TARGET "/%s", name);
    strv_setenv(&draft->plan->git_files, name, buf_str(content));
    if (key)
        git_config_write(&draft->config, key, inside);
}

static void write_allowed(const struct git_config *host, enum git_scope scope, struct buf *out)
{
    for (const struct git_entry *entry = host->entries; entry->key; entry++)
        if (entry->scope == scope && git_allow_entry(host, entry))
            git_config_write(out, entry->key, entry->value);
}

static void add_user_file(struct draft *draft, const char *name, const char *key)
{
    const struct spec *spec = &draft->plan->spec;
    AUTO_STRV struct strv writable = {0};
    AUTO_BUF struct buf content = {0};
    struct err why;
    strv_add(&writable, draft->host.repo.top ? draft->host.repo.top : spec->dir);
    for (size_t i = 0; i < spec->mount_count; i++)
        if (!spec->mounts[i].read_only)
            strv_add(&writable, spec->mounts[i].source);
    if (!git_config_user_file(&draft->host, draft->paths, name, &writable, &content, &why))
        warn(draft->plan, why.text);
    else if (content.len > 0)
        add_file(draft, name, &content, key);
}

static void add_filter(struct draft *draft, const char *name, struct buf *forced)
{
    static const char *const steps[] = {"clean", "smudge"};
    static const char script[] = GIT_SETTINGS_TARGET "/filter";
    for (size_t i = 0; i < COUNT(steps); i++) {
        AUTO_FREE char *key = xasprintf("filter.%s.%s", name, steps[i]);
        AUTO_STRV struct strv argv = {0};
        AUTO_BUF struct buf command = {0};
        strv_add_all(&argv, "sh", script, steps[i], name);
        strv_quote(&argv, &command);
        buf_puts(&command, " %f");
        git_config_write(&draft->config, key, buf_str(&command));
    }
    /* Otherwise git commits the raw file when a filter fails. */
    AUTO_FREE char *required = xasprintf("filter.%s.required", name);
    git_config_write(&draft->config, required, "true");
    /* This form outranks a "false" in the repository, and is read by any version of git. */
    if (!strpbrk(name, "'="))
        buf_printf(forced, "%s'%s=true'", forced->len ? " " : "", required);
}

static bool add_filters(struct draft *draft, struct err *err)
{
    AUTO_FREE char *shipped = xasprintf("%s/backend/config/git_filter.sh", draft->paths->data);
    AUTO_STRV struct strv names = {0};
    AUTO_BUF struct buf script = {0}, forced = {0};
    git_config_filters(&draft->host, &names);
    if (names.len == 0)
        return true;
    if (names.len > GIT_FILTERS_MAX)
        return fail(err, "git's settings have more than the limit of %d filters", GIT_FILTERS_MAX);
    if (!file_read(shipped, SCRIPT_MAX, &script, err))
        return false;
    add_file(draft, "filter", &script, NULL);
    for (size_t i = 0; i < names.len; i++)
        add_filter(draft, names.items[i], &forced);
    set_default(draft->plan, "GIT_CONFIG_PARAMETERS", buf_str(&forced));
    return true;
}

static bool has_conditions(const struct git_config *host)
{
    for (const struct git_entry *entry = host->entries; entry->key; entry++)
        if (entry->scope == GIT_USER && text_starts(entry->key, "includeif."))
            return true;
    return false;
}

/* The user's conditions name paths of the host, so each other repository is asked about there. */
static void add_other_identities(struct draft *draft)
{
    const struct spec *spec = &draft->plan->spec;
    for (size_t i = 1; i < spec->mount_count; i++) {
        AUTO_FREE char *marker = xasprintf("%s/.git", spec->mounts[i].source);
        AUTO_GIT_CONFIG struct git_config other = {0};
        AUTO_BUF struct buf identity = {0}, key = {0};
        struct err ignored;
        if (path_within(spec->dir, spec->mounts[i].source) && spec->cwd)
            continue;
        if (!file_is_dir(marker) || !git_config_read(spec->mounts[i].source, &other, &ignored))
            continue;
        for (const struct git_entry *entry = other.entries; entry->key; entry++)
            if (entry->scope == GIT_USER && git_allow_is_identity(entry->key))
                git_config_write(&identity, entry->key, entry->value);
        buf_puts(&key, "includeIf.gitdir:");
        for (const char *c = spec->mounts[i].target; *c; c++)
            buf_printf(&key, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
        buf_puts(&key, "/.path");
        AUTO_FREE char *name = xasprintf("identity-%zu", i);
        add_file(draft, name, &identity, buf_str(&key));
    }
}

static void add_repository(struct draft *draft)
{
    AUTO_BUF struct buf settings = {0};
    write_allowed(&draft->host, GIT_REPOSITORY, &settings);
    /* There is no remote, so an object that the user lacks stays a pointer. */
    git_config_write(&settings, "lfs.skipDownloadErrors", "true");
    if (git_hooks_path(&draft->host))
        git_config_write(&settings, "core.hooksPath", git_hooks_path(&draft->host));
    add_file(draft, path_base(GIT_SETTINGS_OF_REPOSITORY), &settings, NULL);
}

/* Weakest first: our defaults, the image's own system file, and the user's settings. */
static bool add_config(struct draft *draft, struct err *err)
{
    struct buf *config = &draft->config;
    struct facts facts;
    if (draft->plan->spec.workspace) {
        git_config_write(config, "user.name", "abx-tui");
        git_config_write(config, "user.email", "abx-tui@localhost");
        add_repository(draft);
    }
    if (!add_filters(draft, err))
        return false;
    git_config_write(config, "include.path", "/etc/gitconfig");
    git_config_write(config, "include.path", "/usr/local/etc/gitconfig");
    write_allowed(&draft->host, GIT_USER, config);
    add_user_file(draft, "ignore", "core.excludesFile");
    add_user_file(draft, "attributes", "core.attributesFile");
    if (has_conditions(&draft->host))
        add_other_identities(draft);
    /* The index records each file's owner, so git would read every file again. */
    if (!facts_load(draft->paths, &facts))
        facts_assume(&facts);
    if (git_settings_owner_differs(&facts))
        git_config_write(config, "core.checkStat", "minimal");
    add_file(draft, "config", config, NULL);
    return true;
}

static bool uses_lfs(const struct repo *repo)
{
    AUTO_FREE char *objects = xasprintf("%s/lfs/objects", repo->common);
    AUTO_CLOSE int top = beneath_folder(AT_FDCWD, repo->top);
    AUTO_BUF struct buf attributes = {0};
    beneath_read(top, ".gitattributes", GIT_USER_FILE_MAX, &attributes);
    return strstr(buf_str(&attributes), "filter=lfs") || file_is_dir(objects);
}

static void plan_lfs(struct draft *draft, struct strv *needs)
{
    const char *smudge = git_config_get(&draft->host, GIT_ANY, "filter.lfs.smudge");
    if (!smudge)
        smudge = git_config_get(&draft->host, GIT_ANY, "filter.lfs.process");
    const struct spec *spec = &draft->plan->spec;
    bool used = draft->host.repo.top && uses_lfs(&draft->host.repo);
    /* Where the host has pointer files, the image's git-lfs must not replace them. */
    if ((spec->workspace && spec->lfs != LFS_FILES) ||
        (used && (!smudge || strstr(smudge, "--skip"))))
        set_default(draft->plan, "GIT_LFS_SKIP_SMUDGE", "1");
    else if (used)
        strv_setenv(needs, "git-lfs", "");
}

/* Any other command of "run" may be in an image that has no shell. */
static bool has_shell(const struct wish *wish)
{
    static const char *const signs[] = {"sh", "ash", "bash", "dash", "zsh", "git"};
    for (size_t i = 0; wish->args.len > 0 && i < COUNT(signs); i++)
        if (strcmp(path_base(wish->args.items[0]), signs[i]) == 0)
            return true;
    return wish->agent != NULL;
}

/* Only the sandbox knows what its image has. The names hold nothing that a shell would expand. */
static void write_check(const struct strv *needs, const char *top, struct buf *script)
{
    AUTO_FREE char *local = xasprintf("%s/node_modules/.bin", top);
    buf_puts(script, "(command -v git >/dev/null || exit 0\nPATH=$PATH:");
    strv_quote(&(struct strv){&local, 1}, script);
    buf_puts(script, "\nneed() { case $1 in /*) [ -x \"$1\" ] ;; *) command -v \"$1\" ;; esac "
                     ">/dev/null || echo \"abx-tui: the image lacks $1, which $2 needs\" >&2; }\n");
    for (size_t i = 0; i < needs->len; i++) {
        const char *hook = strchr(needs->items[i], '=') + 1;
        buf_printf(script, "need %.*s '%s%s%s'\n", (int)(hook - 1 - needs->items[i]),
                   needs->items[i], *hook ? "the " : "this repository", hook, *hook ? " hook" : "");
    }
    buf_puts(script, ")\n");
}

/* It replaces only pointer files, so a restart loses no change. */
static void write_lfs_checkout(char *top, struct buf *script)
{
    buf_puts(script, "! command -v git-lfs >/dev/null || git -C ");
    strv_quote(&(struct strv){&top, 1}, script);
    buf_puts(script, " lfs checkout </dev/null >/dev/null\n");
}

static void check_programs(struct draft *draft, const struct wish *wish, struct buf *script)
{
    const struct spec *spec = &draft->plan->spec;
    const char *top = draft->host.repo.top;
    const char *hooks = git_config_get(&draft->host, GIT_ANY, "core.hookspath");
    AUTO_STRV struct strv needs = {0};
    plan_lfs(draft, &needs);
    bool fills = spec->workspace && needs.len > 0;
    if (!top || (!spec->workspace && !spec->cwd && strcmp(spec->dir, top) != 0))
        return;
    AUTO_FREE char *folder = hooks && *hooks ? paths_expand(draft->paths, top, hooks) : NULL;
    if (folder && !git_hooks_path(&draft->host) && file_is_dir(folder)) {
        AUTO_FREE char *note = xasprintf("git's hooks in %s do not run in the sandbox", folder);
        strv_take(&draft->plan->notes, text_cleaned(note));
    }
    git_hooks_find_programs(&draft->host, spec->workspace != NULL, &needs);
    const char *inside = spec_working_folder(spec);
    AUTO_FREE char *top_inside = xstrndup(inside, strlen(inside) - strlen(spec->dir + strlen(top)));
    if (needs.len == 0 || !has_shell(wish))
        return;
    /* These go before the set-up command, which may need the files. */
    AUTO_FREE char *rest = buf_take(script);
    write_check(&needs, top_inside, script);
    if (fills)
        write_lfs_checkout(top_inside, script);
    buf_puts(script, rest);
}

/* The folder is named after its content, so a running sandbox's never changes. */
static bool mount_folder(struct draft *draft, struct err *err)
{
    struct plan *plan = draft->plan;
    AUTO_BUF struct buf content = {0};
    for (size_t i = 0; i < plan->git_files.len; i++)
        digest_add(&content, plan->git_files.items[i]);
    AUTO_FREE char *name = digest_name(&content);
    plan->git_folder = xasprintf("%s/git-settings/%s", draft->paths->state, name);
    strv_setenv(&plan->origins, GIT_SETTINGS_TARGET, "your git settings");
    set_default(plan, "GIT_CONFIG_SYSTEM", GIT_SETTINGS_TARGET "/config");
    return spec_add_mount(&plan->spec, plan->git_folder, GIT_SETTINGS_TARGET, true, err);
}

/* Its checkout was made without the user's line endings, and its own settings name a user. */
static bool is_older_workspace(const struct paths *paths, const struct wish *wish)
{
    AUTO_JS json_object *record =
        wish->workspace ? workspace_read(paths, wish->workspace, WORKSPACE_RECORD) : NULL;
    return record && !js_bool(record, "git_settings");
}

bool git_settings_plan(const struct paths *paths, const struct wish *wish, struct plan *plan,
                       struct buf *script, struct err *err)
{
    struct draft draft = {.paths = paths, .plan = plan};
    struct err why;
    if (wish->purpose > FOR_DRY_RUN)
        return true;
    if (!git_config_read(plan->spec.dir, &plan->git, &why))
        warn(plan, why.text);
    if (is_older_workspace(paths, wish)) {
        git_add_identity(plan->spec.dir, &plan->env);
        set_default(plan, "GIT_LFS_SKIP_SMUDGE", "1");
        return true;
    }
    draft.host = plan->git;
    check_programs(&draft, wish, script);
    bool ok = add_config(&draft, err) && mount_folder(&draft, err);
    buf_free(&draft.config);
    return ok;
}

bool git_settings_commit(const struct plan *plan, struct err *err)
{
    if (plan->git_folder && !file_make_dirs(plan->git_folder, err))
        return false;
    for (size_t i = 0; i < plan->git_files.len; i++) {
        const char *item = plan->git_files.items[i], *content = strchr(item, '=') + 1;
        AUTO_FREE char *path =
            xasprintf("%s/%.*s", plan->git_folder, (int)(content - 1 - item), item);
        if (!file_replace(path, content, strlen(content), 0600, false, err))
            return false;
    }
    return true;
}
