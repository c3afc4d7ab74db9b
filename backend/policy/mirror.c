#include "backend/policy/mirror.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/hash.h"
#include "backend/base/text.h"
#include "backend/policy/gitfile.h"
#include "backend/policy/gitindex.h"
#include "backend/policy/gitlist.h"
#include "backend/policy/sequence.h"

/* The sandbox does not see what the host's logs and worktrees still need, so it must not clear up.
 */
#define NO_UPKEEP                                                                             \
    "\n[gc]\n\tauto = 0\n\tpackRefs = false\n\tpruneExpire = never\n[maintenance]\n\tauto = " \
    "false\n[extensions]\n\tpreciousObjects = true\n"

enum {
    SMALL_MAX = 16 << 20
};

const char *const mirror_folders[] = {"info", "logs", "logs/refs", SEQUENCE_FOLDERS, NULL};

static const struct carried {
    const char *name;
    enum {
        PLAIN,
        HEAD,
        CONFIG,
        INDEX, /* from here on, changes on both sides are merged */
        REFS,
        LOG,
        STASH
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
    {"attributes", PLAIN, INWARDS, "info"},
    {"exclude", PLAIN, INWARDS, "info"},
    {"sparse-checkout", PLAIN, BOTH_WAYS, "info"},
    {"packed-refs", REFS, BOTH_WAYS, ""},
    {"shallow", REFS, WITH_REMOVAL, ""},
    {"index", INDEX, BOTH_WAYS, ""},
    {"HEAD", HEAD, BOTH_WAYS, ""},
    {"ORIG_HEAD", PLAIN, WITH_REMOVAL, ""},
    {"MERGE_HEAD", PLAIN, WITH_REMOVAL, ""},
    {"MERGE_MODE", PLAIN, WITH_REMOVAL, ""},
    {"MERGE_MSG", PLAIN, WITH_REMOVAL, ""},
    {"MERGE_AUTOSTASH", PLAIN, WITH_REMOVAL, ""},
    {"SQUASH_MSG", PLAIN, WITH_REMOVAL, ""},
    {"CHERRY_PICK_HEAD", PLAIN, WITH_REMOVAL, ""},
    {"REVERT_HEAD", PLAIN, WITH_REMOVAL, ""},
    {"REBASE_HEAD", PLAIN, WITH_REMOVAL, ""},
    /* Not mounted, because git appends to a log through any link that it finds in its place. */
    {"HEAD", LOG, BOTH_WAYS, "logs"},
    {"stash", STASH, WITH_REMOVAL, "logs/refs"},
};

/* One copy of a file. */
struct side {
    const char *key; /* in the memory */
    int folder;
    struct stat info; /* all zeros if it is absent */
    struct buf bytes;
    struct gitindex index;
    uint64_t meaning;
    bool read, sound;
};

struct pair {
    const struct mirror *mirror;
    const struct carried *file;
    int top; /* the real git directory */
    json_object *memory;
    struct side host, own;
};

bool mirror_carries(const char *name)
{
    /* A lock too: its going is the time to try again. */
    for (size_t i = 0; i < COUNT(carried); i++)
        if (!*carried[i].folder && text_starts(name, carried[i].name))
            return true;
    return false;
}

static void side_free(struct side *side)
{
    buf_free(&side->bytes);
    gitindex_free(&side->index);
}

static const char *real_path(const struct pair *pair)
{
    return js_str(pair->mirror->git, "path", "");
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
    return (text_starts(text, "ref: refs/") && !strstr(text, "..")) ||
           (gitfile_id_len(text) && text[gitfile_id_len(text)] == '\n');
}

static void understand(const struct pair *pair, struct side *side)
{
    const char *text = buf_str(&side->bytes);
    size_t id_len = side->index.id_len;
    gitindex_free(&side->index);
    side->read = true;
    side->sound = pair->file->form == HEAD   ? is_head(text)
                  : pair->file->form == REFS ? gitlist_is_sound(&side->bytes)
                  : pair->file->form == INDEX
                      ? gitindex_read(&side->bytes, id_len, side->folder, &side->index)
                      : true;
    side->meaning = pair->file->form == INDEX && side->sound
                        ? side->index.meaning
                        : hash_add(HASH_START, text, side->bytes.len);
}

static void load(const struct pair *pair, struct side *side, const char *name)
{
    size_t max = pair->file->form == INDEX  ? GITINDEX_MAX
                 : pair->file->form > INDEX ? GITLIST_MAX
                                            : SMALL_MAX;
    side->index.id_len = js_int(pair->mirror->git, "id_len", 0);
    if (gitfile_read(side->folder, name, max, &side->bytes)) {
        understand(pair, side);
        return;
    }
    side->read = side->sound = errno == ENOENT;
    side->meaning = !side->read;
}

/* The file with what both sides last agreed on. It lies where the sandbox does not see it. */
static char *base_path(const struct pair *pair)
{
    return xasprintf("%s.%s", pair->mirror->private, pair->file->name);
}

static void keep_as_base(const struct pair *pair, struct side *side)
{
    AUTO_FREE char *path = base_path(pair);
    AUTO_BUF struct buf index = {0};
    struct err ignored;
    if (pair->file->form < INDEX || !side->sound)
        return;
    if (pair->file->form == INDEX)
        gitindex_write(&side->index, &side->index.gitlinks, &index);
    const struct buf *bytes = index.len ? &index : &side->bytes;
    if (!file_replace(path, bytes->data, bytes->len, 0600, false, &ignored))
        unlink(path);
}

static bool fill(int fd, const struct stat *from, const struct side *to)
{
    /* git trusts an index less for the files that are not older than it. */
    const struct timespec times[] = {from->st_mtim, from->st_mtim};
    const struct stat *like = S_ISREG(to->info.st_mode) ? &to->info : from;
    return fd_write_all(fd, to->bytes.data, to->bytes.len) &&
           fchmod(fd, (like->st_mode & 0664) | 0600) == 0 && futimens(fd, times) == 0;
}

/* Writes `to->bytes` under git's own lock. False if git holds that, or has come in between. */
static bool replace(const struct pair *pair, const struct stat *from, struct side *to)
{
    const char *name = pair->file->name;
    AUTO_FREE char *lock = xasprintf("%s.lock", name);
    AUTO_CLOSE int fd = openat(to->folder, lock, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    struct stat now = {0};
    if (fd < 0)
        return false;
    bool ok = !from->st_ino || fill(fd, from, to);
    ok = ok && look(to->folder, name, &now) == stamp_of(&to->info);
    if (ok && !from->st_ino) {
        unlinkat(to->folder, name, 0);
        to->info = (struct stat){0};
        to->meaning = 0;
    } else if (ok && fstat(fd, &to->info) == 0 &&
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
    struct side *host = &pair->host, *own = &pair->own;
    if (!host->read) {
        strv_addf(pair->mirror->alarms,
                  "%s in %s is a link, or too large: the sandbox goes without", pair->file->name,
                  real_path(pair));
        return true;
    }
    own->bytes.len = 0;
    /* A split index is of no use without its other half. */
    if (pair->file->form == INDEX && host->sound && host->index.split)
        gitindex_write(&host->index, &host->index.gitlinks, &own->bytes);
    else
        buf_add(&own->bytes, buf_str(&host->bytes), host->bytes.len);
    if (pair->file->form == CONFIG)
        buf_puts(&own->bytes, NO_UPKEEP);
    if (!replace(pair, &host->info, own))
        return false;
    keep_as_base(pair, host);
    return true;
}

/* "git status" runs git in each submodule, with the settings that it finds there. */
static void write_index(struct pair *pair, const struct gitindex *index)
{
    const struct strv *known = &pair->host.index.gitlinks, *links = &index->gitlinks;
    for (size_t i = 0; i < links->len; i++) {
        if (strv_has(known, links->items[i]))
            continue;
        strv_addf(pair->mirror->alarms,
                  "the sandbox added the nested repository %.200s, which was kept out of %s/index: "
                  "read its git settings before you add it or check it out",
                  links->items[i], real_path(pair));
        break;
    }
    gitindex_write(index, known, &pair->host.bytes);
}

static bool is_later(const struct side *one, const struct side *other)
{
    const struct timespec *a = &one->info.st_mtim, *b = &other->info.st_mtim;
    return a->tv_sec != b->tv_sec ? a->tv_sec > b->tv_sec : a->tv_nsec > b->tv_nsec;
}

/* Leaves the result in the host's bytes, and gives the file whose time it is to have. */
static struct stat merge(struct pair *pair)
{
    bool own_later = is_later(&pair->own, &pair->host);
    struct side *later = own_later ? &pair->own : &pair->host;
    struct side *earlier = own_later ? &pair->host : &pair->own;
    AUTO_FREE char *path = base_path(pair);
    CLEANUP(side_free) struct side base = {.folder = AT_FDCWD}, merged = {0};
    load(pair, &base, path);
    if (pair->file->form == INDEX) {
        gitindex_merge(&base.index, &earlier->index, &later->index, &merged.index);
        write_index(pair, &merged.index);
    } else {
        gitlist_merge(pair->file->form == REFS ? GITLIST_REFS : GITLIST_LOG, &base.bytes,
                      &earlier->bytes, &later->bytes, &merged.bytes);
        pair->host.bytes.len = 0;
        buf_add(&pair->host.bytes, buf_str(&merged.bytes), merged.bytes.len);
    }
    return pair->file->form == INDEX && earlier->info.st_ino ? earlier->info : later->info;
}

/* The side that dropped its last stash deleted the reference, without which git lists none. */
static void restore_stash(struct pair *pair)
{
    AUTO_CLOSE int refs = gitfile_folder(pair->top, "refs", false);
    AUTO_BUF struct buf tip = {0};
    gitlist_log_tip(&pair->host.bytes, &tip);
    if (tip.len > 0 && gitfile_create(refs, "stash.lock", &tip) &&
        renameat(refs, "stash.lock", refs, "stash") < 0)
        unlinkat(refs, "stash.lock", 0);
}

static void set_aside(const struct pair *pair)
{
    AUTO_FREE char *name = xasprintf("%s.sandbox", pair->file->name);
    const char *folder = pair->file->folder;
    unlinkat(pair->host.folder, name, 0);
    bool kept = gitfile_create(pair->host.folder, name, &pair->host.bytes);
    strv_addf(pair->mirror->alarms, "%s/%s%s%s was locked or could not be written; %s%s",
              real_path(pair), folder, *folder ? "/" : "", pair->file->name,
              kept ? "to have the sandbox's changes, replace it with "
                   : "it lacks the last changes",
              kept ? name : "");
}

static bool carry_out(struct pair *pair, bool merging)
{
    struct side *host = &pair->host, *own = &pair->own;
    struct stat like = own->info;
    if (merging) {
        like = merge(pair);
    } else if (pair->file->form == INDEX) {
        write_index(pair, &own->index);
    } else {
        host->bytes.len = 0;
        buf_add(&host->bytes, buf_str(&own->bytes), own->bytes.len);
    }
    if (!replace(pair, &like, host)) {
        if (pair->mirror->last && like.st_ino)
            set_aside(pair);
        return false;
    }
    keep_as_base(pair, own);
    if (!merging)
        return true;
    if (pair->file->form == STASH)
        restore_stash(pair);
    /* Should the way back be locked, all that is left is a change on the host. */
    remember(pair, own);
    js_set(pair->memory, host->key, json_object_new_object());
    return carry_in(pair);
}

/* False leaves it for the next time. */
static bool reconcile(struct pair *pair)
{
    const struct carried *file = pair->file;
    struct side *host = &pair->host, *own = &pair->own;
    bool host_changed = host->meaning != recall(pair, host, "meaning");
    bool own_changed = own->meaning != recall(pair, own, "meaning");
    if (host->meaning == own->meaning) {
        if (host_changed)
            keep_as_base(pair, host);
        return true;
    }
    if (own_changed && file->way == INWARDS) {
        /* It stays the sandbox's own, unless the change is undone. */
        host->meaning = recall(pair, host, "meaning");
        own->meaning = recall(pair, own, "meaning");
        return true;
    }
    if (!own->info.st_ino && file->way != WITH_REMOVAL)
        return carry_in(pair);
    bool merging = host_changed && host->sound && file->form >= INDEX;
    if (own_changed && !own->sound)
        strv_addf(pair->mirror->alarms,
                  "the sandbox wrote a %s that is damaged or unsafe; %s keeps its own", file->name,
                  real_path(pair));
    else if (own_changed && (merging || !host_changed || is_later(own, host)))
        return carry_out(pair, merging);
    return !host_changed || carry_in(pair);
}

static bool sync_file(const struct mirror *mirror, const struct carried *file, int real,
                      int private)
{
    AUTO_FREE char *key = xasprintf("%s/%s", file->folder, file->name);
    if (!js_get(mirror->memory, key))
        js_set(mirror->memory, key, json_object_new_object());
    struct pair pair = {mirror,          file,          real, js_get(mirror->memory, key),
                        {.key = "host"}, {.key = "own"}};
    struct side *host = &pair.host, *own = &pair.own;
    AUTO_CLOSE int own_folder = own->folder = gitfile_folder(private, file->folder, true);
    bool same = look(own->folder, file->name, &own->info) == recall(&pair, own, "stamp");
    AUTO_CLOSE int host_folder = host->folder =
        gitfile_folder(real, file->folder, own->info.st_ino && file->way != INWARDS);
    same &= look(host->folder, file->name, &host->info) == recall(&pair, host, "stamp");
    if (same || own_folder < 0 || host_folder < 0)
        return true;
    load(&pair, host, file->name);
    load(&pair, own, file->name);
    bool done = reconcile(&pair);
    if (done) {
        remember(&pair, host);
        remember(&pair, own);
    }
    side_free(host);
    side_free(own);
    return done;
}

bool mirror_sync(const struct mirror *mirror)
{
    chmod(mirror->private, 0700);
    AUTO_CLOSE int private = open(mirror->private, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
    AUTO_CLOSE int real = gitfile_folder(root, js_str(mirror->git, "path", "/") + 1, false);
    bool done = true;
    if (private < 0 || real < 0)
        return true;
    for (const struct carried *file = carried; file < carried + COUNT(carried); file++)
        done &= sync_file(mirror, file, real, private);
    return sequence_sync(real, private, mirror->memory) && done;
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
    AUTO_STRV struct strv shared = {0};
    js_strv(git, "shared", &shared);
    for (size_t i = 0; i < shared.len; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", real, shared.items[i]);
        if (mkdir(path, 0777) < 0 && errno != EEXIST)
            return fail_errno(err, "cannot make %s", path);
    }
    return file_make_dirs(private, err) && bar_new_modules(real, private, err);
}
