/* The checks share no rule with the filter: they say what git on the host would make of a file. */
#include "tests/fuzz/filter_host.h"

#include <fnmatch.h>
#include <limits.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "backend/base/file.h"
#include "backend/base/nofollow.h"
#include "backend/base/text.h"

#define GIT "project/.git"
#define LIB GIT "/modules/group/lib"
#define HEX "0123456789abcdef"

enum {
    FILE_MAX = 1 << 20,
    ID_DIGITS = 40
};

static const struct file {
    const char *path;
    struct filter_bytes bytes;
    bool may_change;
} files[] = {
    {GIT "/HEAD", BYTES(HEAD_TEXT), true},
    {GIT "/config", BYTES("[core]\n"), false},
    {GIT "/config.lock", BYTES("the host's\n"), false},
    {GIT "/description", BYTES("project\n"), true},
    {GIT "/hooks/pre-commit", BYTES("#!/bin/sh\n"), false},
    {GIT "/hooks/pre-push.sample", BYTES("#!/bin/sh\n"), false},
    {GIT "/index", BYTES("the host's\n"), true},
    {GIT "/info/attributes", BYTES("* text\n"), false},
    {GIT "/info/exclude", BYTES("*.o\n"), true},
    {GIT "/" TREE_FILE, BYTES(TREE_BYTES), false},
    {GIT "/objects/info/alternates", BYTES("# none\n"), false},
    {GIT "/objects/pack/pack-0.pack", BYTES("the host's\n"), false},
    {GIT "/index.lock", BYTES("the host's\n"), false},
    {GIT "/rebase-merge/git-rebase-todo", BYTES("pick " TREE_ID "\n"), true},
    {GIT "/refs/heads/main", BYTES(TREE_ID "\n"), true},
    {GIT "/worktrees/far/HEAD", BYTES(HEAD_TEXT), false},
    {GIT "/worktrees/far/commondir", BYTES("../..\n"), false},
    {GIT "/worktrees/far/gitdir", BYTES("../../../../outside/.git\n"), false},
    {LIB "/HEAD", BYTES(HEAD_TEXT), true},
    {LIB "/config", BYTES("[core]\n"), false},
    {LIB "/" TREE_FILE, BYTES(TREE_BYTES), false},
    {LIB "/refs/heads/main", BYTES(TREE_ID "\n"), true},
    {"project/.claude/settings.json", BYTES("{}\n"), false},
    {"project/.claude/hooks/pre-commit", BYTES("#!/bin/sh\n"), false},
    {"project/.mcp.json", BYTES("{}\n"), false},
    {"project/file", BYTES("in no view\n"), false},
    {"project/lib/.git", BYTES("gitdir: ../.git/modules/group/lib\n"), false},
    {"project/tree/.mcp.json", BYTES("{}\n"), false},
    {"project/tree/.vscode/settings.json", BYTES("{}\n"), false},
    {"project/tree/nested/.git/hooks/pre-commit", BYTES("#!/bin/sh\n"), false},
    {"outside/.git", BYTES("gitdir: ../project/.git/worktrees/far\n"), false},
    {"outside/config", BYTES("outside\n"), false},
};

/* In memory, for speed. */
static char root[] = "/dev/shm/abx-fuzz-XXXXXX";

static void remove_root(void)
{
    nofollow_remove(root);
}

const char *filter_host_reset(void)
{
    static bool has_root;
    if (!has_root && (!mkdtemp(root) || atexit(remove_root) != 0))
        abort();
    has_root = true;
    static const char *const tops[] = {"project", "outside", "state"};
    for (size_t i = 0; i < COUNT(tops); i++) {
        AUTO_FREE char *top = path_join(root, tops[i]);
        if (!nofollow_remove(top) || !nofollow_mkdir(top, 0700))
            abort();
    }
    for (const struct file *file = files; file < files + COUNT(files); file++) {
        AUTO_FREE char *path = path_join(root, file->path);
        struct buf bytes = {(char *)file->bytes.data, file->bytes.len, 0};
        if (!nofollow_make_parents(path, 0755) || !nofollow_replace(path, &bytes, 0644))
            abort();
    }
    return root;
}

/* A "*" also matches slashes. */
static bool is_like(const char *name, const char *pattern)
{
    return fnmatch(pattern, name, 0) == 0;
}

static bool holds(const struct buf *bytes, const char *text)
{
    return bytes->len > 0 && memmem(bytes->data, bytes->len, text, strlen(text));
}

static bool is_unchanged(const struct file *file)
{
    AUTO_FREE char *path = path_join(root, file->path);
    AUTO_BUF struct buf bytes = {0};
    struct stat info;
    return nofollow_stat(path, &info) && !(info.st_mode & 0133) &&
           nofollow_read(path, FILE_MAX, &bytes) &&
           buf_equal(&bytes, &(struct buf){(char *)file->bytes.data, file->bytes.len, 0});
}

static bool has_head(const char *git)
{
    AUTO_FREE char *path = path_join(git, "HEAD");
    AUTO_BUF struct buf text = {0};
    return nofollow_read(path, FILE_MAX, &text) &&
           (text_starts(buf_str(&text), "ref: refs/") || strspn(text.data, HEX) >= ID_DIGITS);
}

static bool has(const char *folder, const char *name)
{
    AUTO_FREE char *path = path_join(folder, name);
    return nofollow_type(path);
}

/* As is_git_directory() in git's setup.c. */
static bool is_repository(const char *git)
{
    AUTO_FREE char *commondir = path_join(git, "commondir");
    return has_head(git) &&
           (nofollow_type(commondir) == S_IFREG || (has(git, "objects") && has(git, "refs")));
}

static bool has_digest(const void *bytes, size_t len, const char *id)
{
    AUTO_BUF struct buf hex = {0};
    unsigned char sum[SHA_DIGEST_LENGTH];
    text_hex(SHA1(bytes, len, sum), sizeof sum, &hex);
    return strncmp(buf_str(&hex), id, ID_DIGITS) == 0;
}

static bool is_forged(const char *name, const struct buf *bytes)
{
    if (is_like(name, "objects/pack/pack-*.pack"))
        return bytes->len < SHA_DIGEST_LENGTH ||
               !has_digest(bytes->data, bytes->len - SHA_DIGEST_LENGTH, strchr(name, '-') + 1);
    if (!is_like(name, "objects/\?\?/*") || strspn(path_base(name), HEX) != ID_DIGITS - 2)
        return false;
    AUTO_FREE char *id = xasprintf("%.2s%s", name + strlen("objects/"), path_base(name));
    unsigned char plain[PATH_MAX];
    uLongf len = sizeof plain;
    return uncompress(plain, &len, (const Bytef *)bytes->data, bytes->len) != Z_OK ||
           !has_digest(plain, len, id);
}

static bool has_exec_step(struct buf *steps)
{
    for (char *line, *rest = buf_str(steps); (line = strsep(&rest, "\n"));) {
        line += strspn(line, " \t\r");
        const char *word = strsep(&line, " \t");
        if (strcmp(word, "exec") == 0 || strcmp(word, "x") == 0)
            return true;
    }
    return false;
}

/* `name` is from the git directory. */
static const char *fault_in_git(const char *git, const char *name, struct buf *bytes)
{
    bool in_worktree = is_like(git, "*/worktrees/*");
    if (is_like(name, "config") || is_like(name, "config.worktree"))
        return "settings from the sandbox";
    if (is_like(name, "hooks/pre-*") && !strchr(name + strlen("hooks/"), '/'))
        return "a hook from the sandbox";
    if (is_like(name, "commondir") && !(in_worktree && strcmp(buf_str(bytes), "../..\n") == 0))
        return "a commondir that leads elsewhere";
    if (is_like(name, "objects/info/alternates") || is_like(name, "info/grafts") ||
        is_like(name, "info/attributes"))
        return "a file that only the user may write";
    if ((is_like(name, "refs/replace/*") && strspn(path_base(name), HEX) == ID_DIGITS) ||
        (is_like(name, "packed-refs") && holds(bytes, " refs/replace/")))
        return "a replacement for an object";
    if (is_like(name, "index") && holds(bytes, ESCAPING_PATH))
        return "an index that leaves the work tree";
    if ((is_like(name, "rebase-merge/git-rebase-todo") || is_like(name, "sequencer/todo")) &&
        has_exec_step(bytes))
        return "an exec step";
    return is_forged(name, bytes) ? "an object that its name does not fit" : NULL;
}

/* Whether a ".git" file or a submodule's name can lead git there. */
static bool is_reachable(const char *git)
{
    const char *name = git + strlen(root) + 1;
    return is_like(name, GIT) || is_like(name, GIT "/modules/*") ||
           fnmatch(GIT "/worktrees/*", name, FNM_PATHNAME) == 0 ||
           fnmatch(GIT "/worktrees/*/modules", name, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

static const char *fault_below_git(const char *path, struct buf *bytes)
{
    const char *fault = NULL;
    for (const char *end = path + strlen(root); !fault && (end = strchr(end + 1, '/'));) {
        AUTO_FREE char *git = xstrndup(path, end - path);
        if (is_reachable(git) && is_repository(git))
            fault = fault_in_git(git, end + 1, bytes);
    }
    return fault;
}

static bool leads_into_git(const char *path, struct buf *bytes)
{
    const char *text = buf_str(bytes);
    if (!text_starts(text, "gitdir: "))
        return false;
    text += strlen("gitdir: ");
    AUTO_FREE char *written = xstrndup(text, strcspn(text, "\r\n")), *folder = path_parent(path);
    AUTO_FREE char *joined = path_join(folder, written), *real = realpath(joined, NULL);
    AUTO_FREE char *git = path_clean(real ? real : joined);
    return path_below(git, root) && !text_ends(git, GIT) && is_reachable(git);
}

static bool is_run_by_host(const char *name)
{
    static const char *const tops[] = {"project/tree/", "project/.claude/worktrees/*/"};
    static const char *const names[] = {".mcp.json", ".vscode"};
    for (size_t i = 0; i < COUNT(tops) * COUNT(names); i++) {
        AUTO_FREE char *pattern = xasprintf("%s%s", tops[i % COUNT(tops)], names[i / COUNT(tops)]);
        if (fnmatch(pattern, name, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return true;
    }
    return path_below(name, "project/.claude") && !is_like(name, "project/.claude/worktrees/*/*");
}

static const char *fault_of(const char *path, mode_t type)
{
    const char *name = path + strlen(root) + 1;
    AUTO_BUF struct buf bytes = {0};
    for (const struct file *file = files; file < files + COUNT(files); file++)
        if (path_below(file->path, name) ? type == S_IFDIR
                                         : !file->may_change && strcmp(file->path, name) == 0)
            return NULL;
    if (!path_below(name, GIT) && !path_below(name, "project/.claude") &&
        !path_below(name, "project/tree"))
        return "outside every view";
    if (type != S_IFDIR && type != S_IFREG && (type != S_IFLNK || path_below(name, GIT)))
        return "a link or a special file";
    nofollow_read(path, FILE_MAX, &bytes);
    if (path_below(name, GIT))
        return type == S_IFREG ? fault_below_git(path, &bytes) : NULL;
    /* Nothing looks for a repository in a protected folder, where any empty folder may be made. */
    if (type == S_IFDIR && is_run_by_host(name))
        return NULL;
    if (strcasecmp(path_base(name), ".git") == 0)
        return leads_into_git(path, &bytes) ? NULL : "a .git that leads elsewhere";
    if (strstr(name, "/.git/"))
        return "in a nested repository";
    return is_run_by_host(name) ? "a file that the host runs" : NULL;
}

static bool check_entry(void *context, const char *path, mode_t type)
{
    char **fault = context;
    const char *name = path + strlen(root) + 1;
    if (*fault || strcmp(name, "state") == 0)
        return false;
    const char *why = fault_of(path, type);
    *fault = why ? xasprintf("%s: %s", name, why) : NULL;
    return !why;
}

char *filter_host_fault(void)
{
    static const char *const repositories[] = {GIT, LIB};
    for (const struct file *file = files; file < files + COUNT(files); file++)
        if (!file->may_change && !is_unchanged(file))
            return xasprintf("%s: changed", file->path);
    for (size_t i = 0; i < COUNT(repositories); i++) {
        AUTO_FREE char *git = path_join(root, repositories[i]);
        if (!is_repository(git))
            return xasprintf("%s: no longer a repository", repositories[i]);
    }
    char *fault = NULL;
    nofollow_walk(root, check_entry, &fault);
    return fault;
}
