#include "backend/policy/mirror.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/hash.h"
#include "backend/base/text.h"
#include "backend/policy/gitindex.h"

/* The sandbox does not see what the other worktrees still need, so it must not clear up. */
#define NO_UPKEEP                                                                             \
    "\n[gc]\n\tauto = 0\n\tpackRefs = false\n\tpruneExpire = never\n[maintenance]\n\tauto = " \
    "false\n[core]\n\tsplitIndex = false\n"

enum {
    SMALL_MAX = 1 << 20,
    ID_DIGITS_MIN = 2 * GITINDEX_SHA1
};

static const struct carried {
    const char *name;
    enum {
        PLAIN,
        HEAD,
        INDEX,
        REFS,
        LOG,
        CONFIG
    } form;
    enum {
        INWARDS,
        BOTH_WAYS,
        WITH_REMOVAL
    } way;
    const char *folder;
} carried[] = {
    {"config", CONFIG, INWARDS, ""},
    {"config.worktree", PLAIN, INWARDS, ""},
    {"commondir", PLAIN, INWARDS, ""},
    {"gitdir", PLAIN, INWARDS, ""},
    {"packed-refs", REFS, BOTH_WAYS, ""},
    {"shallow", REFS, WITH_REMOVAL, ""},
    {"index", INDEX, BOTH_WAYS, ""},
    {"HEAD", HEAD, BOTH_WAYS, ""},
    {"ORIG_HEAD", PLAIN, WITH_REMOVAL, ""},
    {"MERGE_HEAD", PLAIN, WITH_REMOVAL, ""},
    {"MERGE_MODE", PLAIN, WITH_REMOVAL, ""},
    {"MERGE_MSG", PLAIN, WITH_REMOVAL, ""},
    {"CHERRY_PICK_HEAD", PLAIN, WITH_REMOVAL, ""},
    {"REVERT_HEAD", PLAIN, WITH_REMOVAL, ""},
    /* Not mounted, because git appends to a log through any link that it finds in its place. */
    {"HEAD", LOG, BOTH_WAYS, "logs"},
    {"stash", REFS, WITH_REMOVAL, MIRROR_STASH_FOLDER},
};

/* One of the two copies of a file. */
struct side {
    const char *key; /* in the memory */
    int folder;
    struct stat info; /* all zeros if it is absent */
    struct buf bytes;
    struct gitindex index;
    uint64_t meaning;
    bool sound;
};

struct pair {
    const struct carried *file;
    json_object *git, *memory;
    struct side host, own;
    struct strv *alarms;
};

bool mirror_carries(const char *name)
{
    /* A lock too: its going is the time to try again. */
    for (size_t i = 0; i < COUNT(carried); i++)
        if (text_starts(name, carried[i].name))
            return true;
    return false;
}

static uint64_t stamp_of(const struct stat *info)
{
    uint64_t hash = hash_add(HASH_START, &info->st_ino, sizeof info->st_ino);
    hash = hash_add(hash, &info->st_size, sizeof info->st_size);
    return hash_add(hash, &info->st_mtim, sizeof info->st_mtim);
}

static uint64_t look(int folder, const char *name, struct stat *info)
{
    if (fstatat(folder, name, info, AT_SYMLINK_NOFOLLOW) < 0)
        *info = (struct stat){0};
    return stamp_of(info);
}

static uint64_t recall(const struct pair *pair, const struct side *side, const char *what)
{
    return (uint64_t)js_int(js_get(pair->memory, side->key), what, 0);
}

static void remember(struct pair *pair, const struct side *side)
{
    json_object *entry = json_object_new_object();
    js_set_int(entry, "stamp", (int64_t)stamp_of(&side->info));
    js_set_int(entry, "meaning", (int64_t)side->meaning);
    js_set(pair->memory, side->key, entry);
}

/* With a HEAD that it cannot read, git would look for a repository in the work tree. */
static bool is_head(const char *text)
{
    size_t digits = strspn(text, "0123456789abcdef");
    return (text_starts(text, "ref: refs/") && !strstr(text, "..")) ||
           (digits >= ID_DIGITS_MIN && text[digits] == '\n');
}

static void understand(const struct pair *pair, struct side *side)
{
    const char *text = buf_str(&side->bytes);
    side->meaning = hash_add(HASH_START, text, side->bytes.len);
    side->sound = pair->file->form != HEAD || is_head(text);
    if (pair->file->form != INDEX)
        return;
    gitindex_free(&side->index);
    side->sound = gitindex_read(&side->bytes, js_int(pair->git, "id_len", 0), &side->index);
    if (side->sound)
        side->meaning = side->index.meaning;
}

static void load(const struct pair *pair, struct side *side, int flags)
{
    bool large = pair->file->form == INDEX || pair->file->form == REFS || pair->file->form == LOG;
    AUTO_CLOSE int fd = openat(side->folder, pair->file->name,
                               O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | flags);
    struct stat info;
    side->sound = fd < 0 && errno == ENOENT;
    side->meaning = !side->sound;
    if (fd >= 0 && fstat(fd, &info) == 0 && S_ISREG(info.st_mode) &&
        fd_read_all(fd, large ? GITINDEX_MAX : SMALL_MAX, &side->bytes))
        understand(pair, side);
}

static bool fill(int fd, const struct side *from, const struct side *to)
{
    /* git trusts an index less for the files that are not older than it. */
    const struct timespec times[] = {from->info.st_mtim, from->info.st_mtim};
    const struct stat *like = to->info.st_ino ? &to->info : &from->info;
    return fd_write_all(fd, to->bytes.data, to->bytes.len) &&
           fchmod(fd, (like->st_mode & 0664) | 0600) == 0 && futimens(fd, times) == 0;
}

/* Writes `to->bytes` under git's own lock. False if git holds that, or has come in between. */
static bool replace(const struct pair *pair, const struct side *from, struct side *to)
{
    const char *name = pair->file->name;
    AUTO_FREE char *lock = xasprintf("%s.lock", name);
    AUTO_CLOSE int fd = openat(to->folder, lock, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    struct stat now = {0};
    if (fd < 0)
        return false;
    bool ok = look(to->folder, name, &now) == stamp_of(&to->info);
    if (ok && !from->info.st_ino) {
        unlinkat(to->folder, name, 0);
        to->info = (struct stat){0};
        to->meaning = 0;
    } else if (ok && fill(fd, from, to) && fstat(fd, &to->info) == 0 &&
               renameat(to->folder, lock, to->folder, name) == 0) {
        understand(pair, to);
        return true;
    } else {
        ok = false;
    }
    unlinkat(to->folder, lock, 0);
    return ok;
}

static bool carry_in(struct pair *pair)
{
    pair->own.bytes.len = 0;
    buf_add(&pair->own.bytes, buf_str(&pair->host.bytes), pair->host.bytes.len);
    if (pair->file->form == CONFIG)
        buf_puts(&pair->own.bytes, NO_UPKEEP);
    return replace(pair, &pair->host, &pair->own);
}

/* "git status" runs git in each submodule, with the settings that it finds there. */
static void rewrite_index(struct pair *pair)
{
    const struct strv *known = &pair->host.index.gitlinks, *links = &pair->own.index.gitlinks;
    for (size_t i = 0; i < links->len; i++) {
        if (strv_has(known, links->items[i]))
            continue;
        strv_addf(pair->alarms,
                  "the sandbox added the nested repository %.200s, which was kept out of %s/index: "
                  "read its git settings before you add it or check it out",
                  links->items[i], js_str(pair->git, "path", ""));
        break;
    }
    gitindex_rewrite(&pair->own.bytes, js_int(pair->git, "id_len", 0), known, &pair->host.bytes);
}

static bool carry_out(struct pair *pair)
{
    if (!pair->own.sound) {
        strv_addf(pair->alarms, "the sandbox wrote a %s that is %s; %s keeps its own",
                  pair->file->name, pair->own.index.split ? "split" : "damaged or unsafe",
                  js_str(pair->git, "path", ""));
        return true;
    }
    pair->host.bytes.len = 0;
    if (pair->file->form == INDEX)
        rewrite_index(pair);
    else
        buf_add(&pair->host.bytes, buf_str(&pair->own.bytes), pair->own.bytes.len);
    return replace(pair, &pair->own, &pair->host);
}

/* Either side may have deleted loose refs that now exist only in its own file. */
static void set_refs_aside(const struct pair *pair)
{
    AUTO_FREE char *path =
        xasprintf("%s/%s.sandbox", js_str(pair->git, "path", ""), pair->file->name);
    struct err why;
    if (file_replace(path, pair->own.bytes.data, pair->own.bytes.len, 0644, true, &why))
        strv_addf(pair->alarms, "%s changed on both sides; the sandbox's is now %s",
                  pair->file->name, path);
    else
        strv_add(pair->alarms, why.text);
}

static bool is_later(const struct timespec *a, const struct timespec *b)
{
    return a->tv_sec != b->tv_sec ? a->tv_sec > b->tv_sec : a->tv_nsec > b->tv_nsec;
}

/* False leaves it for the next time. */
static bool reconcile(struct pair *pair)
{
    const struct carried *file = pair->file;
    const struct side *host = &pair->host, *own = &pair->own;
    bool host_changed = host->meaning != recall(pair, host, "meaning");
    bool own_changed = own->meaning != recall(pair, own, "meaning");
    if (host->meaning == own->meaning)
        return true;
    if (file->way == INWARDS)
        return !own_changed && (!host_changed || carry_in(pair));
    if (!own->info.st_ino && file->way != WITH_REMOVAL)
        return carry_in(pair);
    if (own_changed && host_changed && file->form == REFS)
        set_refs_aside(pair);
    else if (own_changed && (!host_changed || is_later(&own->info.st_mtim, &host->info.st_mtim)))
        return carry_out(pair);
    return !host_changed || carry_in(pair);
}

static void sync_pair(struct pair *pair)
{
    struct side *host = &pair->host, *own = &pair->own;
    bool same = look(host->folder, pair->file->name, &host->info) == recall(pair, host, "stamp");
    if (look(own->folder, pair->file->name, &own->info) == recall(pair, own, "stamp") && same)
        return;
    load(pair, host, 0);
    load(pair, own, O_NOFOLLOW);
    if (reconcile(pair)) {
        remember(pair, host);
        remember(pair, own);
    }
    buf_free(&host->bytes);
    buf_free(&own->bytes);
    gitindex_free(&host->index);
    gitindex_free(&own->index);
}

static int open_below(const char *top, const char *below, bool make)
{
    enum {
        FOLDER = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC
    };
    AUTO_FREE char *copy = xstrdup(below);
    char *rest = copy;
    int fd = open(top, FOLDER);
    for (const char *part; fd >= 0 && (part = strsep(&rest, "/")) && *part;) {
        AUTO_CLOSE int parent = fd;
        if (make)
            mkdirat(parent, part, 0777);
        fd = openat(parent, part, FOLDER);
    }
    return fd;
}

void mirror_sync(json_object *git, const char *private, json_object *memory, struct strv *alarms)
{
    chmod(private, 0700);
    for (const struct carried *file = carried; file < carried + COUNT(carried); file++) {
        AUTO_FREE char *key = xasprintf("%s/%s", file->folder, file->name);
        AUTO_CLOSE int own = open_below(private, file->folder, true);
        bool exists = own >= 0 && faccessat(own, file->name, F_OK, 0) == 0;
        AUTO_CLOSE int host = open_below(js_str(git, "path", ""), file->folder, exists);
        if (!js_get(memory, key))
            js_set(memory, key, json_object_new_object());
        if (own >= 0 && host >= 0)
            sync_pair(&(struct pair){.file = file,
                                     .git = git,
                                     .memory = js_get(memory, key),
                                     .host = {.key = "host", .folder = host},
                                     .own = {.key = "own", .folder = own},
                                     .alarms = alarms});
    }
}

static void copy_if_there(const char *real, const char *private, const char *name)
{
    AUTO_FREE char *from = xasprintf("%s/%s", real, name), *to = xasprintf("%s/%s", private, name);
    AUTO_BUF struct buf bytes = {0};
    struct err ignored;
    if (file_read(from, GITINDEX_MAX, &bytes, &ignored))
        file_replace(to, bytes.data, bytes.len, 0644, false, &ignored);
}

/* A submodule that was cloned into the private directory would go with the sandbox. */
static bool bar_new_modules(const char *real, const char *private, struct err *err)
{
    AUTO_FREE char *modules = xasprintf("%s/modules", real);
    AUTO_FREE char *bar = xasprintf("%s/modules", private);
    return file_is_dir(modules) || file_replace(bar, "", 0, 0444, false, err);
}

bool mirror_make(json_object *git, const char *private, struct err *err)
{
    const char *real = js_str(git, "path", "");
    AUTO_FREE char *info = xasprintf("%s/info", private);
    AUTO_FREE char *logs = xasprintf("%s/" MIRROR_STASH_FOLDER, private);
    AUTO_STRV struct strv shared = {0}, names = {0}, copied = {0};
    if (!file_make_dirs(info, err) || !file_make_dirs(logs, err))
        return false;
    js_strv(git, "shared", &shared);
    for (size_t i = 0; i < shared.len; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", real, shared.items[i]);
        if (mkdir(path, 0777) < 0 && errno != EEXIST)
            return fail_errno(err, "cannot make %s", path);
    }
    strv_add_all(&copied, "info/exclude", "info/attributes", "info/sparse-checkout");
    file_list(real, &names);
    for (size_t i = 0; i < names.len; i++)
        if (text_starts(names.items[i], "sharedindex."))
            strv_add(&copied, names.items[i]);
    for (size_t i = 0; i < copied.len; i++)
        copy_if_there(real, private, copied.items[i]);
    return bar_new_modules(real, private, err);
}
