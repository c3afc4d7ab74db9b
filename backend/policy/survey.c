#include "backend/policy/survey.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/child.h"
#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/conf.h"
#include "backend/config/place.h"
#include "backend/policy/gitfile.h"
#include "backend/policy/gitindex.h"

enum {
    TEXT_MAX = 1 << 20,
    LINKS_MAX = 8,
    GIT_TIMEOUT_S = 5
};

/* Where the first part of one of these exists, the whole of that is read-only. */
static const char *const run_by_host[] = {".claude/settings.json",
                                          ".claude/settings.local.json",
                                          ".claude/hooks",
                                          ".codex/config.toml",
                                          ".codex/hooks.json",
                                          ".cursor/hooks.json",
                                          ".cursor/mcp.json",
                                          ".devcontainer",
                                          ".devcontainer.json",
                                          ".envrc",
                                          ".idea",
                                          ".mcp.json",
                                          ".opencode",
                                          ".pre-commit-config.yaml",
                                          ".vscode",
                                          "lefthook.yml",
                                          "opencode.json",
                                          "opencode.jsonc",
                                          NULL};

static void add_tree(struct survey *survey, const char *folder);

static char *join(const char *folder, const char *name)
{
    return *name == '/' ? xstrdup(name)
                        : xasprintf("%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name);
}

static mode_t kind_of(const char *folder, const char *name)
{
    AUTO_FREE char *path = join(folder, name);
    struct stat info;
    return lstat(path, &info) == 0 ? info.st_mode & S_IFMT : 0;
}

/* "" if it cannot be read. */
static char *read_text(const char *folder, const char *name)
{
    AUTO_FREE char *path = join(folder, name);
    struct buf text = {0};
    struct err ignored;
    if (!file_read(path, TEXT_MAX, &text, &ignored))
        text.len = 0;
    return buf_take(&text);
}

/* Hidden ones too. With `folders`, only those; otherwise only links. */
static void list(const char *path, bool folders, struct strv *paths)
{
    DIR *dir = opendir(path);
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        mode_t kind =
            entry->d_type == DT_UNKNOWN ? kind_of(path, entry->d_name) : DTTOIF(entry->d_type);
        if (kind == (folders ? S_IFDIR : S_IFLNK) && strcmp(entry->d_name, ".") != 0 &&
            strcmp(entry->d_name, "..") != 0)
            strv_take(paths, join(path, entry->d_name));
    }
    if (dir)
        closedir(dir);
}

static bool add_once(struct survey *survey, struct strv *paths, size_t max, const char *path)
{
    if (strv_has(paths, path))
        return false;
    survey->cut |= paths->len == max;
    if (paths->len == max)
        return false;
    strv_add(paths, path);
    return true;
}

/* A link cannot be mounted over, so each one on the way is watched, and followed. */
static void guard_path(struct survey *survey, const char *path, int links)
{
    AUTO_FREE char *copy = xstrdup(path), *reached = xstrdup("/");
    char *rest = copy;
    for (const char *part; (part = strsep(&rest, "/"));) {
        AUTO_FREE char *joined = join(reached, part), *here = place_clean(joined);
        char target[PATH_MAX] = "";
        if (readlink(here, target, sizeof target - 1) > 0) {
            AUTO_FREE char *led = join(reached, target), *whole = join(led, rest ? rest : "");
            add_once(survey, &survey->watched, SURVEY_PATHS_MAX, here);
            if (links < LINKS_MAX)
                guard_path(survey, whole, links + 1);
            return;
        }
        free(reached);
        reached = xstrdup(here);
    }
    mode_t kind = kind_of("", reached);
    /* A setting or a link that leads to the project's top must not make all of it read-only. */
    for (size_t i = 0; i < survey->trees.len; i++)
        if (path_within(survey->trees.items[i], reached))
            return;
    add_once(survey, &survey->watched, SURVEY_PATHS_MAX, reached);
    if ((kind != S_IFREG && kind != S_IFDIR) ||
        !add_once(survey, &survey->frozen, SURVEY_PATHS_MAX, reached))
        return;
    /* As in .git/hooks/pre-commit -> ../../scripts/pre-commit. */
    AUTO_STRV struct strv inner = {0};
    list(reached, false, &inner);
    for (size_t i = 0; i < inner.len && links < LINKS_MAX; i++)
        if (!file_is_dir(inner.items[i]))
            guard_path(survey, inner.items[i], links + 1);
}

static void guard(struct survey *survey, const char *folder, const char *name)
{
    AUTO_FREE char *path = join(folder, name);
    guard_path(survey, path, 0);
}

static bool is_git_dir(const char *path)
{
    return kind_of(path, "HEAD") &&
           (kind_of(path, "commondir") || (kind_of(path, "objects") && kind_of(path, "refs")));
}

static char *follow_pointer(const char *folder, const char *name, const char *prefix)
{
    AUTO_FREE char *text = read_text(folder, name);
    if (!*text || !text_starts(text, prefix))
        return NULL;
    AUTO_FREE char *path = join(folder, text_trim(text + strlen(prefix)));
    return realpath(path, NULL);
}

static void add_git(struct survey *survey, const char *git)
{
    if (!is_git_dir(git) || !add_once(survey, &survey->gits, SURVEY_GITS_MAX, git))
        return;
    AUTO_FREE char *common = follow_pointer(git, "commondir", "");
    AUTO_FREE char *config = read_text(common ? common : git, "config");
    const char *format = strcasestr(config, "objectformat");
    if (format && memmem(format, strcspn(format, "\n"), "sha256", strlen("sha256")))
        strv_add(&survey->wide, git);
    if (common) {
        add_git(survey, common);
        return;
    }
    guard(survey, git, "hooks");
    guard(survey, git, "config");
}

static void guard_setting(struct survey *survey, const char *tree, const char *origin,
                          const char *key, const char *value)
{
    if (strcmp(key, "core.hookspath") == 0) {
        /* husky's own scripts are in .husky/_, and run the ones above them. */
        AUTO_FREE char *path = join(tree, value), *clean = place_clean(path);
        guard(survey, clean, strcmp(path_base(clean), "_") == 0 ? ".." : "");
    } else if (text_starts(key, "include") && text_starts(origin, "file:")) {
        AUTO_FREE char *file = join(tree, origin + strlen("file:"));
        file[path_base(file) - file] = '\0';
        guard(survey, file, value);
    } else if (strchr(value, '/')) {
        guard(survey, tree, value);
    }
}

/* Settings that lead git back into the work tree. "git config" itself runs nothing. */
static void guard_settings(struct survey *survey, const char *tree)
{
    AUTO_STRV struct strv argv = {0};
    AUTO_BUF struct buf out = {0};
    struct err ignored;
    strv_add_all(&argv, "git", "-C", tree, "config", "--show-origin", "--type=path", "--get-regexp",
                 "^(core\\.(hookspath|fsmonitor)|include(if\\..*)?\\.path)$");
    if (!child_run((struct child_options){.argv = &argv, .timeout_s = GIT_TIMEOUT_S}, &out,
                   &ignored))
        return;
    char *lines = buf_str(&out);
    for (char *line; (line = strsep(&lines, "\n"));) {
        const char *origin = strsep(&line, "\t");
        char *end = line ? strstr(line, ".path ") : NULL;
        end = end ? end + strlen(".path") : line ? strchr(line, ' ') : NULL;
        if (!end || !end[1])
            continue;
        *end = '\0';
        guard_setting(survey, tree, origin, line, end + 1);
    }
}

/* "git status" runs git in each submodule, so one that is not checked out stays empty. */
static void add_submodules(struct survey *survey, const char *tree, const char *git)
{
    AUTO_CLOSE int git_fd = open(git, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_BUF struct buf bytes = {0};
    CLEANUP(gitindex_free) struct gitindex index = {0};
    if (!gitfile_read(git_fd, "index", GITINDEX_MAX, &bytes) ||
        !gitindex_read(&bytes, strv_has(&survey->wide, git) ? GITINDEX_SHA256 : GITINDEX_SHA1,
                       git_fd, &index))
        return;
    for (size_t i = 0; i < index.gitlinks.len; i++) {
        AUTO_FREE char *folder = join(tree, index.gitlinks.items[i]);
        AUTO_FREE char *real = realpath(folder, NULL);
        if (real && strcmp(real, folder) == 0 && kind_of(folder, ".git"))
            add_tree(survey, folder);
        else
            guard(survey, folder, real ? "" : ".git");
    }
}

static void add_repository(struct survey *survey, const char *tree)
{
    AUTO_FREE char *marker = join(tree, ".git");
    AUTO_FREE char *git =
        file_is_dir(marker) ? realpath(marker, NULL) : follow_pointer(tree, ".git", "gitdir:");
    if (git && is_git_dir(git) && file_is_dir(marker))
        add_once(survey, &survey->watched, SURVEY_PATHS_MAX, marker);
    else
        guard(survey, tree, ".git");
    if (!git || !is_git_dir(git))
        return;
    add_git(survey, git);
    AUTO_FREE char *attributes = read_text(tree, ".gitattributes");
    if (strstr(attributes, "filter=lfs"))
        strv_add(&survey->lfs, git);
    add_submodules(survey, tree, git);
}

static void add_tree(struct survey *survey, const char *folder)
{
    if (!add_once(survey, &survey->trees, SURVEY_GITS_MAX, folder))
        return;
    for (const char *const *name = conf_project_names; *name; name++)
        guard(survey, folder, *name);
    for (const char *const *name = run_by_host; *name; name++) {
        AUTO_FREE char *first = xstrndup(*name, strcspn(*name, "/"));
        guard(survey, folder, kind_of(folder, first) ? first : *name);
    }
    /* With this beside "objects" and "refs", git would take the folder for a bare repository. */
    if (!kind_of(folder, "HEAD"))
        guard(survey, folder, "HEAD");
    add_repository(survey, folder);
    /* The folder may be part of a repository, whose hooks and submodules reach into it. */
    AUTO_FREE char *top = xstrdup(folder);
    while (*top && !kind_of(top, ".git"))
        *strrchr(top, '/') = '\0';
    if (*top && strcmp(top, folder) != 0)
        add_repository(survey, top);
    if (*top)
        guard_settings(survey, top);
}

static void look_below(struct survey *survey, const char *folder, int depth)
{
    AUTO_STRV struct strv inner = {0};
    list(folder, true, &inner);
    for (size_t i = 0; i < inner.len && survey->folders < SURVEY_FOLDERS; i++) {
        const char *path = inner.items[i], *name = path_base(path);
        if (strcmp(name, ".git") == 0 || strcmp(name, "node_modules") == 0)
            continue;
        survey->folders++;
        if (kind_of(path, ".git"))
            add_tree(survey, path);
        if (depth < SURVEY_DEPTH)
            look_below(survey, path, depth + 1);
    }
}

void survey_add(struct survey *survey, const char *folder)
{
    if (is_git_dir(folder) && !kind_of(folder, ".git")) {
        add_git(survey, folder);
        return;
    }
    add_tree(survey, folder);
    survey->folders = 0;
    look_below(survey, folder, 1);
}

void survey_add_file(struct survey *survey, const char *path)
{
    guard_path(survey, path, 0);
}

void survey_free(struct survey *survey)
{
    struct strv *lists[] = {&survey->gits,   &survey->wide,    &survey->lfs,
                            &survey->frozen, &survey->watched, &survey->trees};
    for (size_t i = 0; i < COUNT(lists); i++)
        strv_free(lists[i]);
}
