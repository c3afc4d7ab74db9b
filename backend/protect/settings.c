#include "backend/protect/settings.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/file.h>
#include <uv.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/protect/access.h"
#include "backend/protect/layer.h"
#include "backend/proto/protect.h"
#include "backend/workspace/plumbing.h"

/* git takes preciousObjects from no included file. */
#define OWN_LINES                              \
    "[extensions]\n\tpreciousObjects = true\n" \
    "[includeIf \"gitdir:/\"]\n\tpath = " PROTECT_GIT_SETTINGS "\n"

enum {
    SETTINGS_MAX = 4 << 20,
    WRITES_MAX = 256, /* to the real file, in one go; the rest stays held */
    EDIT_S = 10,      /* after which a lock was left behind */
    LOCK_TRIES = 40,
    LOCK_PAUSE_MS = 25
};

const char settings_of_sandbox[] = "[gc]\n\tauto = 0\n\twriteCommitGraph = false\n"
                                   "[maintenance]\n\tauto = false\n"
                                   "[fetch]\n\twriteCommitGraph = false\n"
                                   "[pack]\n\twriteReverseIndex = false\n"
                                   "[repack]\n\twriteBitmaps = false\n"
                                   "[core]\n\tsplitIndex = false\n"
                                   "[index]\n\trecordEndOfIndexEntries = false\n"
                                   "\trecordOffsetTable = false\n";

static const char *const own_keys[] = {"extensions.preciousobjects", "includeif.gitdir:/.path"};

/* No value of these names a program, a file or a place to connect to. */
static const char harmless_keys[] =
    "advice.* am.threeway apply.whitespace blame.date branch.*.description branch.*.merge "
    "branch.*.rebase branch.*.vscode-merge-base branch.*.gh-merge-base branch.autosetupmerge "
    "branch.autosetuprebase branch.sort color.* column.* commit.cleanup commit.verbose core.abbrev "
    "core.autocrlf core.eol core.filemode core.ignorecase core.logallrefupdates core.longpaths "
    "core.precomposeunicode core.preloadindex core.quotepath core.safecrlf core.sparsecheckout "
    "core.sparsecheckoutcone core.symlinks core.untrackedcache core.whitespace diff.algorithm "
    "diff.colormoved diff.context diff.mnemonicprefix diff.noprefix diff.renamelimit diff.renames "
    "extensions.worktreeconfig fetch.prune gc.auto index.sparse index.version init.defaultbranch "
    "lfs.repositoryformatversion log.abbrevcommit log.date log.decorate log.follow "
    "merge.conflictstyle merge.ff merge.log merge.renamelimit pull.ff pull.rebase "
    "push.autosetupremote push.default push.followtags rebase.autosquash rebase.autostash "
    "rebase.updaterefs rerere.autoupdate rerere.enabled status.branch status.short "
    "status.showstash submodule.*.active submodule.*.branch submodule.active tag.sort";

/* Each is {KEY: [VALUE]}, in the file's order. */
struct versions {
    const struct settings *settings;
    json_object *copy, *base, *real; /* the base is the real one as of the last time */
    struct buf copy_text, real_text;
    uint64_t real_stamp;
    int lock;
};

static void versions_free(struct versions *versions)
{
    json_object_put(versions->copy);
    json_object_put(versions->base);
    json_object_put(versions->real);
    buf_free(&versions->copy_text);
    buf_free(&versions->real_text);
    fd_close(&versions->lock);
}

/* NULL if git cannot read it. It follows no include. */
static json_object *parse(const struct buf *text)
{
    AUTO_BUF struct buf out = {0};
    struct err ignored;
    if (text->len > 0 && !git_run(((struct git){.dir = "/dev/null", .input = text}), &out, &ignored,
                                  "config", "--file", "-", "--list", "-z"))
        return NULL;
    json_object *keys = json_object_new_object();
    for (char *item = buf_str(&out), *next; item < out.data + out.len; item = next) {
        next = item + strlen(item) + 1;
        const char *key = strsep(&item, "\n");
        if (!js_get(keys, key))
            js_set(keys, key, json_object_new_array());
        json_object_array_add(js_get(keys, key), json_object_new_string(item ? item : "true"));
    }
    for (size_t i = 0; i < COUNT(own_keys); i++)
        json_object_object_del(keys, own_keys[i]);
    return keys;
}

static char *base_path(const struct settings *settings)
{
    const char *name = path_base(settings->path);
    return xasprintf("%s%.*s" NOFOLLOW_OWN "base-%s", settings->layer, (int)(name - settings->path),
                     settings->path, name);
}

static bool read_real(struct versions *versions)
{
    versions->real_stamp = nofollow_stamp(versions->settings->path);
    versions->real_text.len = 0;
    return !versions->real_stamp ||
           nofollow_read(versions->settings->path, SETTINGS_MAX, &versions->real_text);
}

static bool lock(const struct settings *settings, struct versions *versions)
{
    AUTO_FREE char *copy = layer_path(settings->layer, settings->path), *folder = path_parent(copy);
    *versions = (struct versions){.settings = settings, .lock = -1};
    if (nofollow_make_parents(copy, 0700))
        versions->lock = nofollow_open(folder, O_RDONLY | O_DIRECTORY, 0);
    return versions->lock >= 0 && flock(versions->lock, LOCK_EX) == 0 && read_real(versions);
}

/* Whether the copy is just the real file as it once was, which spares asking git. */
static bool holds_nothing(struct versions *versions, struct buf *base)
{
    AUTO_FREE char *copy = layer_path(versions->settings->layer, versions->settings->path);
    AUTO_FREE char *path = base_path(versions->settings);
    AUTO_BUF struct buf plain = {0};
    nofollow_read(path, SETTINGS_MAX, base);
    buf_printf(&plain, "%s\n" OWN_LINES, buf_str(base));
    if (!nofollow_read(copy, SETTINGS_MAX, &versions->copy_text))
        return nofollow_type(copy) != S_IFREG;
    return buf_equal(&plain, &versions->copy_text);
}

static bool parse_all(struct versions *versions, const struct buf *base)
{
    versions->copy = versions->copy_text.len > 0 ? parse(&versions->copy_text) : NULL;
    versions->real = parse(&versions->real_text);
    versions->base =
        buf_equal(base, &versions->real_text) ? json_object_get(versions->real) : parse(base);
    return versions->copy && versions->base && versions->real;
}

static void add_quoted(struct buf *out, const char *text, size_t len)
{
    buf_u8(out, '"');
    for (const char *c = text; c < text + len; c++) {
        if (strchr("\"\\\n", *c))
            buf_u8(out, '\\');
        buf_u8(out, *c == '\n' ? 'n' : *c);
    }
    buf_u8(out, '"');
}

static void render(json_object *keys, struct buf *out)
{
    AUTO_FREE char *section = xstrdup("");
    json_object_object_foreach(keys, key, values) {
        const char *first = strchr(key, '.'), *last = strrchr(key, '.');
        if (!first)
            continue;
        if (strlen(section) != (size_t)(last - key) || !text_starts(key, section)) {
            free(section);
            section = xstrndup(key, last - key);
            buf_printf(out, "[%.*s%s", (int)(first - key), key, last > first ? " " : "");
            if (last > first)
                add_quoted(out, first + 1, last - first - 1);
            buf_puts(out, "]\n");
        }
        js_each(value, values) {
            buf_printf(out, "\t%s = ", last + 1);
            add_quoted(out, json_object_get_string(value), json_object_get_string_len(value));
            buf_u8(out, '\n');
        }
    }
}

static void mark(const struct versions *versions)
{
    const struct settings *settings = versions->settings;
    layer_mark(settings->layer, settings->path, layer_stamp(settings->layer, settings->path),
               versions->real_stamp);
}

/* `keys` is NULL for just what the real file has. */
static void store(struct versions *versions, json_object *keys)
{
    const struct settings *settings = versions->settings;
    AUTO_FREE char *base = base_path(settings);
    AUTO_BUF struct buf text = {0};
    if (keys)
        render(keys, &text);
    else
        buf_puts(&text, buf_str(&versions->real_text));
    buf_puts(&text, "\n" OWN_LINES);
    /* The copy first: with an old base it is only compared once more. */
    if (!keys && !versions->real_stamp)
        layer_drop(settings->layer, settings->path);
    else if (!buf_equal(&text, &versions->copy_text))
        layer_write(settings->layer, settings->path, &text, 0644);
    nofollow_replace(base, &versions->real_text, 0600);
    mark(versions);
}

static bool matches_any(const char *patterns, const char *key)
{
    AUTO_FREE char *copy = xstrdup(patterns);
    for (char *pattern, *rest = copy; (pattern = strsep(&rest, " "));)
        if (fnmatch(pattern, key, 0) == 0)
            return true;
    return false;
}

static bool is_remote(const struct versions *versions, const char *name, size_t len)
{
    AUTO_FREE char *key = xasprintf("remote.%.*s.url", (int)len, name);
    return js_get(versions->real, key) != NULL;
}

/* `value` is NULL if the key is removed. */
static bool is_harmless(const struct versions *versions, const char *key, const char *value)
{
    const struct settings *settings = versions->settings;
    AUTO_FREE char *git = path_parent(settings->path);
    if (matches_any(harmless_keys, key))
        return true;
    if (matches_any("branch.*.remote branch.*.pushremote remote.pushdefault", key))
        return !value || strcmp(value, ".") == 0 || is_remote(versions, value, strlen(value));
    if (matches_any("remote.*.fetch", key))
        return value && matches_any("+refs/heads/*:refs/remotes/*", value) &&
               is_remote(versions, key + strlen("remote."), strlen(key) - strlen("remote..fetch"));
    if (strcmp(key, "core.worktree") == 0)
        return !value || (settings->allows_work_tree &&
                          settings->allows_work_tree(settings->context, git, value));
    /* It leaves git with the address in .gitmodules, which the sandbox can write anyway. */
    if (matches_any("submodule.*.url", key))
        return !value;
    AUTO_FREE char *pair = xasprintf("%s=%s", key, value ? value : "");
    return matches_any("core.bare=false core.repositoryformatversion=[01]", pair) ||
           (strcmp(pair, "extensions.objectformat=sha256") == 0 &&
            !js_get(versions->real, "core.bare"));
}

static bool are_harmless(const struct versions *versions, const char *key, json_object *values)
{
    js_each(value, values)
        if (!is_harmless(versions, key, json_object_get_string(value)))
            return false;
    return values || is_harmless(versions, key, NULL);
}

/* git takes the real lock, so a change of the user's at the same moment is kept. */
static bool change_real(const char *path, const char *how, const char *key, const char *value,
                        struct err *err)
{
    for (int tries = 1;; tries++) {
        if (git_run((struct git){.dir = "/dev/null"}, NULL, err, "config", "--file", path, how,
                    "--", key, value))
            return true;
        if (tries == LOCK_TRIES || !strstr(err->text, "File exists"))
            return false;
        uv_sleep(LOCK_PAUSE_MS);
    }
}

static bool write_key(const char *path, const char *key, json_object *values, struct err *err)
{
    js_each(value, values)
        if (!change_real(path, value_at ? "--add" : "--replace-all", key,
                         json_object_get_string(value), err))
            return false;
    return values || change_real(path, "--unset-all", key, NULL, err);
}

/*
 * "git submodule deinit" removes an address, and "init" puts it back. So each that a sandbox
 * removes is noted, and may come back once. True if the change is that.
 */
static bool restores_address(const struct versions *versions, const char *key, json_object *values)
{
    const struct settings *settings = versions->settings;
    if (!matches_any("submodule.*.url", key))
        return false;
    AUTO_FREE char *git = path_parent(settings->path);
    AUTO_FREE char *name = xasprintf(NOFOLLOW_OWN "removed-%s", path_base(settings->path));
    AUTO_STRV struct strv removed = {0};
    json_object *real = js_get(versions->real, key);
    AUTO_FREE char *item = xasprintf("%s\n%s", key, js_text(values ? values : real, false));
    layer_read_list(settings->layer, git, name, &removed);
    bool restores = values && !real && strv_has(&removed, item);
    if (restores)
        strv_remove(&removed, item);
    else if (!values && !strv_has(&removed, item))
        strv_add(&removed, item);
    layer_write_list(settings->layer, git, name, &removed);
    return restores;
}

/* Appends the keys whose values differ. */
static void list_differences(json_object *one, json_object *other, struct strv *keys)
{
    json_object_object_foreach(one, key, values)
        if (!json_object_equal(values, js_get(other, key)))
            strv_add(keys, key);
    json_object_object_foreach(other, other_key, other_values)
        if (other_values && !js_get(one, other_key))
            strv_add(keys, other_key);
}

static void set_key(json_object *keys, const char *key, json_object *values)
{
    if (values)
        js_set(keys, key, json_object_get(values));
    else
        json_object_object_del(keys, key);
}

/* The real settings, with the sandbox's values for these keys. */
static void store_with(struct versions *versions, const struct strv *held)
{
    AUTO_JS json_object *keys = NULL;
    json_object_deep_copy(versions->real, &keys, NULL);
    for (size_t i = 0; i < held->len; i++)
        set_key(keys, held->items[i], js_get(versions->copy, held->items[i]));
    store(versions, json_object_equal(keys, versions->real) ? NULL : keys);
}

static bool parse_real_again(struct versions *versions)
{
    js_release(&versions->real);
    return read_real(versions) && (versions->real = parse(&versions->real_text));
}

/* git inside has read the copy, and would take back whatever we added to it now. */
static bool is_being_edited(const struct settings *settings)
{
    AUTO_FREE char *git_lock = xasprintf("%s%s.lock", settings->layer, settings->path);
    struct stat info;
    return nofollow_stat(git_lock, &info) && S_ISREG(info.st_mode) &&
           info.st_ctime + EDIT_S > time(NULL);
}

bool settings_sync(const struct settings *settings)
{
    CLEANUP(versions_free) struct versions versions;
    AUTO_STRV struct strv changed = {0}, held = {0};
    AUTO_BUF struct buf base = {0};
    struct err ignored;
    size_t writes = 0;
    if (!lock(settings, &versions) || is_being_edited(settings))
        return false;
    if (holds_nothing(&versions, &base)) {
        store(&versions, NULL);
        return false;
    }
    if (!parse_all(&versions, &base)) {
        mark(&versions);
        return false;
    }
    list_differences(versions.copy, versions.base, &changed);
    for (size_t i = 0; i < changed.len; i++) {
        const char *key = changed.items[i];
        json_object *values = js_get(versions.copy, key);
        if (json_object_equal(values, js_get(versions.real, key)))
            continue;
        if (writes < WRITES_MAX && js_len(values) < WRITES_MAX &&
            (restores_address(&versions, key, values) || are_harmless(&versions, key, values)) &&
            write_key(settings->path, key, values, &ignored))
            writes += 1 + js_len(values);
        else
            strv_add(&held, key);
    }
    if (writes == 0 || parse_real_again(&versions))
        store_with(&versions, &held);
    return writes > 0;
}

/* A subsection is one question, as a remote's address and what it fetches are. */
static char *section_of(const char *key)
{
    const char *last = strrchr(key, '.');
    return last && last != strchr(key, '.') ? xstrndup(key, last - key) : xstrdup(key);
}

static void describe_values(struct buf *out, char sign, const char *key, json_object *values)
{
    js_each(value, values) {
        AUTO_FREE char *line = xasprintf("%c%s = %s", sign, key, json_object_get_string(value));
        text_clean(line, strlen(line), "", out);
        buf_u8(out, '\n');
    }
}

/* Fills `keys` with those that are held. */
static json_object *find_held(const struct settings *settings, struct versions *versions,
                              struct strv *keys)
{
    json_object *sections = json_object_new_object();
    AUTO_STRV struct strv changed = {0};
    AUTO_BUF struct buf base = {0};
    if (lock(settings, versions) && !holds_nothing(versions, &base) && parse_all(versions, &base))
        list_differences(versions->copy, versions->base, &changed);
    for (size_t i = 0; i < changed.len; i++) {
        const char *key = changed.items[i];
        AUTO_FREE char *section = section_of(key);
        AUTO_BUF struct buf diff = {0};
        if (json_object_equal(js_get(versions->copy, key), js_get(versions->real, key)))
            continue;
        strv_add(keys, key);
        buf_puts(&diff, js_str(sections, section, ""));
        describe_values(&diff, '-', key, js_get(versions->real, key));
        describe_values(&diff, '+', key, js_get(versions->copy, key));
        js_set_str(sections, section, buf_str(&diff));
    }
    return sections;
}

json_object *settings_held(const char *layer, const char *path)
{
    const struct settings settings = {.layer = layer, .path = path};
    CLEANUP(versions_free) struct versions versions;
    AUTO_STRV struct strv keys = {0};
    return find_held(&settings, &versions, &keys);
}

static bool resolve(const char *layer, const char *path, const char *section, const char *diff,
                    bool apply, struct err *err)
{
    const struct settings settings = {.layer = layer, .path = path};
    CLEANUP(versions_free) struct versions versions;
    AUTO_STRV struct strv keys = {0}, others = {0};
    AUTO_JS json_object *sections = find_held(&settings, &versions, &keys);
    if (strcmp(js_str(sections, section, ""), diff) != 0)
        return fail(err, "%s has changed since it was shown; look again", section);
    for (size_t i = 0; i < keys.len; i++) {
        AUTO_FREE char *its_section = section_of(keys.items[i]);
        if (strcmp(its_section, section) != 0)
            strv_add(&others, keys.items[i]);
        else if (apply &&
                 !write_key(path, keys.items[i], js_get(versions.copy, keys.items[i]), err))
            return false;
    }
    if (!parse_real_again(&versions))
        return fail(err, "git cannot read %s", path);
    store_with(&versions, &others);
    return true;
}

bool settings_resolve(const char *layer, const char *path, const char *section, const char *diff,
                      bool apply, struct err *err)
{
    if (!resolve(layer, path, section, diff, apply, err))
        return false;
    /* With its remote, a branch's upstream has become harmless. */
    settings_sync(&(struct settings){.layer = layer, .path = path});
    return true;
}
