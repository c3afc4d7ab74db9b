#include "backend/protect/history.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/js.h"
#include "backend/base/nofollow.h"
#include "backend/base/text.h"
#include "backend/config/digest.h"
#include "backend/protect/gitindex.h"
#include "backend/workspace/plumbing.h"

enum {
    RECORD_MAX = 1 << 30,
    SEARCH_TIMEOUT_S = 60,
    WALK_MAX = 2000 /* commits of sandboxes between HEAD and one of the user's */
};

char *history_folder(const struct history *history)
{
    AUTO_BUF struct buf input = {0};
    digest_add(&input, history->common);
    AUTO_FREE char *name = digest_name(&input);
    return xasprintf("%s/held/history/%s", history->state, name);
}

static char *file_of(const struct history *history, const char *name)
{
    AUTO_FREE char *folder = history_folder(history);
    return path_join(folder, name);
}

static bool append(const struct history *history, const char *name, const struct buf *lines)
{
    AUTO_FREE char *path = file_of(history, name);
    AUTO_CLOSE int fd = nofollow_make_parents(path, 0700)
                            ? nofollow_open(path, O_WRONLY | O_APPEND | O_CREAT, 0600)
                            : -1;
    return fd >= 0 && fd_write_all(fd, lines->data, lines->len);
}

/* A record that is there but cannot be read must not clear anybody. */
static bool load(const struct history *history, const char *name, struct buf *text)
{
    AUTO_FREE char *path = file_of(history, name);
    return nofollow_read(path, RECORD_MAX, text) || !nofollow_type(path);
}

bool history_add_sandbox_commits(const struct history *history, const struct buf *ids)
{
    return ids->len == 0 || append(history, "commits", ids);
}

bool history_add_arriving(const struct history *history, const struct buf *ids, struct err *err)
{
    AUTO_BUF struct buf answers = {0}, missing = {0};
    if (ids->len > 0 && !git_run(((struct git){.dir = history->common, .input = ids}), &answers,
                                 err, "cat-file", "--batch-check"))
        return false;
    for (char *line, *rest = buf_str(&answers); (line = strsep(&rest, "\n"));)
        if (text_ends(line, " missing"))
            buf_printf(&missing, "%.*s\n", (int)strcspn(line, " "), line);
    return history_add_sandbox_commits(history, &missing) ||
           fail_errno(err, "cannot record which commits are a sandbox's");
}

/* As the keys of an object, or NULL. */
static json_object *load_commits(const struct history *history)
{
    AUTO_BUF struct buf text = {0};
    if (!load(history, "commits", &text))
        return NULL;
    json_object *ids = json_object_new_object();
    for (char *line, *rest = buf_str(&text); (line = strsep(&rest, "\n"));)
        js_set_bool(ids, line, true);
    return ids;
}

/* A line of the record has a sign and this digest, so no name can pass for two lines. */
static char *key_of(const struct version *version)
{
    AUTO_BUF struct buf input = {0};
    buf_printf(&input, "%o %s %s", version->mode, version->id, version->name);
    return digest_of(&input);
}

static enum history_verdict find(struct buf *record, const char *key)
{
    enum history_verdict verdict = HISTORY_UNKNOWN;
    const char *start = buf_str(record);
    for (const char *at = start; (at = strstr(at, key)); at++)
        verdict = at > start && at[-1] == '+' ? HISTORY_USERS : HISTORY_SANDBOXS;
    return verdict;
}

enum history_verdict history_recall(const struct history *history, const struct version *version)
{
    AUTO_BUF struct buf record = {0};
    AUTO_FREE char *key = key_of(version);
    return load(history, "versions", &record) ? find(&record, key) : HISTORY_SANDBOXS;
}

void history_record(const struct history *history, const struct version *version,
                    enum history_verdict verdict)
{
    AUTO_BUF struct buf line = {0};
    AUTO_FREE char *key = key_of(version);
    buf_printf(&line, "%c%s\n", verdict == HISTORY_USERS ? '+' : '-', key);
    if (history_recall(history, version) != verdict)
        append(history, "versions", &line);
}

static struct git git_in(const char *dir)
{
    static char *variables[] = {"GIT_LITERAL_PATHSPECS=1", NULL};
    static const struct strv env = {variables, 1};
    return (struct git){.dir = dir, .env = &env, .timeout_s = SEARCH_TIMEOUT_S};
}

/* With a colon and a mode and an id for each parent, and one more of each for the result. */
static bool read_result(char *raw, struct version *version)
{
    size_t parents = strspn(raw, ":");
    raw += parents;
    for (size_t i = 0; i < 2 * parents + 2; i++) {
        const char *field = strsep(&raw, " ");
        if (!field)
            return false;
        version->mode = i == parents ? (unsigned)strtoul(field, NULL, 8) : version->mode;
        version->id = field;
    }
    return true;
}

/*
 * Only what a commit changes counts. A commit of the user's on top of a sandbox's has that one's
 * files too, and does not make them the user's.
 */
static void each_users_version(const struct history *history, const struct strv *names,
                               void (*found)(void *context, const struct version *version),
                               void *context)
{
    AUTO_JS json_object *sandboxs = load_commits(history);
    AUTO_STRV struct strv args = {0};
    AUTO_BUF struct buf out = {0};
    struct err ignored;
    bool users = false;
    strv_add_all(&args, "log", "--all", "--reflog", "--full-history", "--root", "-c", "--raw", "-z",
                 "--no-abbrev", "--no-renames", "--no-show-signature", "--no-follow", "--no-color",
                 "--ignore-submodules=none", "--format=%H", "--");
    strv_append(&args, names);
    if (sandboxs && names->len > 0)
        git_runv(git_in(history->common), (const char *const *)args.items, &out, &ignored);
    for (char *field = buf_str(&out), *next; field < out.data + out.len; field = next) {
        struct version version = {0};
        next = field + strlen(field) + 1;
        field += strspn(field, "\n");
        if (*field != ':') {
            users = *field ? !js_get(sandboxs, field) : users;
        } else if (next < out.data + out.len) {
            version.name = next;
            next += strlen(next) + 1;
            if (users && read_result(field, &version))
                found(context, &version);
        }
    }
}

struct search {
    struct buf record, added;
};

static void add_if_new(void *context, const struct version *version)
{
    struct search *search = context;
    AUTO_FREE char *key = key_of(version);
    if (find(&search->record, key) == HISTORY_UNKNOWN)
        buf_printf(&search->added, "+%s\n", key);
}

void history_search(const struct history *history, const struct strv *names)
{
    struct search search = {0};
    if (load(history, "versions", &search.record))
        each_users_version(history, names, add_if_new, &search);
    if (search.added.len > 0)
        append(history, "versions", &search.added);
    buf_free(&search.record);
    buf_free(&search.added);
}

struct wanted {
    const char *name;
    unsigned mode;
    bool found;
};

static void note_mode(void *context, const struct version *version)
{
    struct wanted *wanted = context;
    wanted->found |= version->mode == wanted->mode && strcmp(version->name, wanted->name) == 0;
}

static bool has_version_of_mode(const struct history *history, const char *name, unsigned mode)
{
    struct wanted wanted = {name, mode, false};
    AUTO_STRV struct strv names = {0};
    strv_add(&names, name);
    each_users_version(history, &names, note_mode, &wanted);
    return wanted.found;
}

bool history_had_submodule(const struct history *history, const char *name)
{
    return has_version_of_mode(history, name, GITINDEX_LINK);
}

/* Not if it is a sandbox that took it out, with that commit on top. */
static bool commit_lacks(const char *git, const char *commit, const char *name,
                         json_object *sandboxs)
{
    AUTO_BUF struct buf entry = {0}, last = {0};
    struct err ignored;
    return git_run(git_in(git), &entry, &ignored, "ls-tree", "--full-tree", commit, "--", name) &&
           entry.len == 0 &&
           git_run(git_in(git), &last, &ignored, "rev-list", "-1", commit, "--", name) &&
           (last.len == 0 || !js_get(sandboxs, text_trim(buf_str(&last))));
}

bool history_lacks(const struct history *history, const char *git, const char *name)
{
    AUTO_JS json_object *sandboxs = load_commits(history);
    AUTO_FREE char *limit = xasprintf("--max-count=%d", WALK_MAX);
    AUTO_BUF struct buf out = {0};
    struct err ignored;
    if (!sandboxs ||
        !git_run(git_in(git), &out, &ignored, "rev-list", "--first-parent", limit, "HEAD"))
        return false;
    for (char *id, *rest = buf_str(&out); (id = strsep(&rest, "\n")) && *id;)
        if (!js_get(sandboxs, id))
            return commit_lacks(git, id, name, sandboxs) || has_version_of_mode(history, name, 0);
    return false;
}
