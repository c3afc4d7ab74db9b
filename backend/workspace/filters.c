#include "backend/workspace/filters.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/workspace/beneath.h"

#define POINTER_START "version https://git-lfs.github.com/spec/v1\n"
#define POINTER_OID "\noid sha256:"
/* {PATH: {stamp, oid}} for the LFS files of the last look. */
#define HASHES "mirror/lfs-hashes"

enum {
    POINTER_MAX = 1024,
    CONTENT_MAX_GIB = 16,
    HASHES_MAX = 64 << 20,
    SETTLED_S = 2
};

void filters_record(struct workspace *ws, const struct git_config *config)
{
    AUTO_STRV struct strv names = {0}, required = {0};
    git_config_filters(config, &names);
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *key = xasprintf("filter.%s.required", names.items[i]);
        const char *value = git_config_get(config, GIT_ANY, key);
        if (value && strcasecmp(value, "false") != 0)
            strv_add(&required, names.items[i]);
    }
    js_set_strv(ws->record, "filters", &names);
    js_set_strv(ws->record, "required_filters", &required);
}

/* Sets PATH: FILTER for each path that needs one of the filters that the user has. */
static bool find_filters(const struct workspace *ws, const struct buf *paths, json_object *found,
                         struct err *err)
{
    AUTO_STRV struct strv known = {0};
    AUTO_BUF struct buf answer = {0};
    struct git git = workspace_files(ws);
    git.input = paths;
    js_strv(ws->record, "filters", &known);
    if (known.len == 0 || paths->len == 0)
        return true;
    if (!git_run(git, &answer, err, "check-attr", "-z", "--stdin", "filter"))
        return false;
    const char *path = "";
    size_t count = 0;
    each_field(field, &answer)
    {
        path = count % 3 == 0 ? field : path;
        if (count++ % 3 == 2 && strv_has(&known, field))
            js_set_str(found, path, field);
    }
    return true;
}

/* A regular file below `root`, or -1. */
static int open_file(int root, const char *path, struct stat *info)
{
    AUTO_FREE char *folder = xasprintf("./%.*s.", (int)(path_base(path) - path), path);
    AUTO_CLOSE int parent = root < 0 ? -1 : beneath_folder(root, folder);
    AUTO_CLOSE int fd =
        openat(parent, path_base(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return fd >= 0 && fstat(fd, info) == 0 && S_ISREG(info->st_mode) ? fd_take(&fd) : -1;
}

/* Hashes `size` bytes, which it takes from `*budget`, and writes them to `copy` unless that is -1.
 */
static bool hash_file(int fd, off_t size, int copy, uint64_t *budget, struct oid *oid,
                      struct err *err)
{
    unsigned char block[65536], sum[32] = {0};
    if ((uint64_t)size > *budget)
        return fail(err, "the Git LFS files are past the limit of %d GiB", CONTENT_MAX_GIB);
    *budget -= size;
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool ok = context && EVP_DigestInit_ex(context, EVP_sha256(), NULL);
    for (ssize_t n; ok && size > 0; size -= n) {
        errno = ENODATA;
        n = read(fd, block, zmin(sizeof block, size));
        ok = n > 0 && EVP_DigestUpdate(context, block, n) &&
             (copy < 0 || fd_write_all(copy, block, n));
    }
    ok =
        (ok && EVP_DigestFinal_ex(context, sum, NULL)) || fail_errno(err, "cannot read or copy it");
    EVP_MD_CTX_free(context);
    for (size_t i = 0; ok && i < sizeof sum; i++)
        snprintf(oid->hex + 2 * i, 3, "%02x", sum[i]);
    return ok;
}

static json_object *read_hashes(const struct workspace *ws)
{
    AUTO_FREE char *path = workspace_path(ws->paths, ws->id, HASHES);
    AUTO_BUF struct buf text = {0};
    struct err ignored;
    json_object *hashes =
        file_read(path, HASHES_MAX, &text, &ignored) ? json_tokener_parse(buf_str(&text)) : NULL;
    return hashes ? hashes : json_object_new_object();
}

/* git-lfs stores an empty file, and a pointer, as it is. */
static bool is_content(int fd, const struct stat *info)
{
    char start[sizeof POINTER_START] = "";
    return fd >= 0 && info->st_size > 0 &&
           (info->st_size >= POINTER_MAX || pread(fd, start, sizeof start - 1, 0) < 0 ||
            strcmp(start, POINTER_START) != 0);
}

struct look {
    const char *stage;
    json_object *before, *now; /* hashes */
    uint64_t budget;
};

static bool stage_pointer(struct look *look, const char *path, int fd, const struct stat *info,
                          struct err *err)
{
    AUTO_FREE char *stamp =
        xasprintf("%llu %lld %lld.%ld", (unsigned long long)info->st_ino, (long long)info->st_size,
                  (long long)info->st_ctime, info->st_ctim.tv_nsec);
    json_object *old = js_get(look->before, path);
    /* A file that was written a moment ago can change again within the same time stamp. */
    bool settled = info->st_ctime + SETTLED_S < time(NULL);
    struct oid oid;
    if (!(strcmp(js_str(old, "stamp", ""), stamp) == 0 &&
          oid_parse(js_str(old, "oid", ""), &oid)) &&
        !hash_file(fd, info->st_size, -1, &look->budget, &oid, err))
        return fail_wrap(err, "%s", path);
    json_object *entry = js_new("oid", oid.hex);
    js_set_str(entry, "stamp", settled ? stamp : "");
    js_set(look->now, path, entry);
    AUTO_FREE char *pointer =
        xasprintf(POINTER_START "oid sha256:%s\nsize %lld\n", oid.hex, (long long)info->st_size);
    AUTO_FREE char *file = xasprintf("%s/%s", look->stage, path);
    return workspace_put(look->stage, path, pointer, err) &&
           (chmod(file, 0600 | (info->st_mode & 0100)) == 0 ||
            fail_errno(err, "cannot write %s", file));
}

bool filters_stage_pointers(const struct workspace *ws, struct buf *changed, const char *stage,
                            struct buf *added, struct err *err)
{
    AUTO_JS json_object *found = json_object_new_object();
    if (!find_filters(ws, changed, found, err))
        return false;
    if (json_object_object_length(found) == 0)
        return true;
    AUTO_JS json_object *before = read_hashes(ws), *now = json_object_new_object();
    struct look look = {stage, before, now, (uint64_t)CONTENT_MAX_GIB << 30};
    AUTO_CLOSE int root = beneath_folder(AT_FDCWD, ws->checkout);
    AUTO_BUF struct buf others = {0};
    each_field(path, changed)
    {
        struct stat info = {0};
        AUTO_CLOSE int fd =
            strcmp(js_str(found, path, ""), "lfs") == 0 ? open_file(root, path, &info) : -1;
        bool converts = is_content(fd, &info);
        if (converts && !stage_pointer(&look, path, fd, &info, err))
            return false;
        buf_add(converts ? added : &others, path, strlen(path) + 1);
    }
    changed->len = 0;
    buf_add(changed, buf_str(&others), others.len);
    return workspace_put(ws->folder, HASHES, js_text(now, false), err);
}

bool filters_check_uncommitted(struct workspace *ws, const struct snapshot *snapshot,
                               struct err *err)
{
    AUTO_JS json_object *found = json_object_new_object();
    AUTO_BUF struct buf paths = {0};
    if (!ws->private || !snapshot->uncommitted || js_len(js_get(ws->record, "filters")) == 0)
        return true;
    if (!git_run(workspace_git(ws), &paths, err, "diff-tree", "-r", "-z", "--name-only",
                 "--diff-filter=d", snapshot->tip.hex, snapshot->tree.hex) ||
        !find_filters(ws, &paths, found, err))
        return false;
    AUTO_STRV struct strv required = {0};
    const char *unfiltered = NULL;
    js_strv(ws->record, "required_filters", &required);
    json_object_object_foreach(found, path, value) {
        const char *filter = json_object_get_string(value);
        if (strcmp(filter, "lfs") == 0)
            continue;
        if (strv_has(&required, filter))
            return fail(err,
                        "%s needs the filter \"%s\", which the host does not run; take the file "
                        "out of the checkout, or undo its change",
                        path, filter);
        unfiltered = path;
    }
    AUTO_FREE char *clean = unfiltered ? text_cleaned(unfiltered) : NULL;
    if (clean)
        strv_addf(&ws->notes, "uncommitted files, such as %s, are merged without their filter",
                  clean);
    return true;
}

static char *object_name(const struct oid *oid)
{
    return xasprintf("lfs/objects/%.2s/%.2s/%s", oid->hex, oid->hex + 2, oid->hex);
}

/* Nothing is taken on the agent's word: content that has another hash is not stored. */
static bool store(const struct workspace *ws, int root, const char *path, const struct oid *oid,
                  uint64_t *budget, struct err *err)
{
    AUTO_FREE char *name = object_name(oid), *copy = xasprintf("%s/stage/%s", ws->folder, name);
    AUTO_FREE char *stage = workspace_path(ws->paths, ws->id, "stage");
    struct stat info;
    struct oid found;
    AUTO_CLOSE int in = open_file(root, path, &info);
    if (in < 0)
        return fail(err, "it is gone");
    if (!workspace_put(stage, name, "", err))
        return false;
    AUTO_CLOSE int out = open(copy, O_WRONLY | O_CLOEXEC);
    AUTO_CLOSE int from = beneath_folder(AT_FDCWD, stage);
    AUTO_CLOSE int to = beneath_folder(AT_FDCWD, ws->repo.common);
    uint64_t counted = UINT64_MAX;
    bool ok = (out >= 0 || fail_errno(err, "cannot write %s", copy)) &&
              hash_file(in, info.st_size, out, budget, &found, err) &&
              (oid_is(&found, oid->hex) || fail(err, "its content has changed"));
    if (ok && !beneath_move(from, to, name) &&
        beneath_copy(from, to, name, &counted) != COPY_DONE) {
        ok = fail_errno(err, "cannot write %s/%s", ws->repo.common, name);
        AUTO_FREE char *folder = xstrndup(name, path_base(name) - name - 1);
        AUTO_CLOSE int parent = beneath_folder(to, folder);
        unlinkat(parent, oid->hex, 0);
    }
    file_remove_tree(stage);
    return ok;
}

/* The content is in the agent's LFS store if the agent added the file, and else in the checkout. */
static bool publish(struct workspace *ws, json_object *hashes, const struct oid *oid,
                    uint64_t *budget, struct err *err)
{
    AUTO_FREE char *name = object_name(oid), *ours = xasprintf("%s/%s", ws->repo.common, name);
    AUTO_CLOSE int private = workspace_open_git(ws, GIT_OF_AGENT);
    AUTO_CLOSE int checkout = beneath_folder(AT_FDCWD, ws->checkout);
    struct stat info;
    if (file_exists(ours))
        return true;
    AUTO_CLOSE int stored = open_file(private, name, &info);
    if (stored >= 0)
        return store(ws, private, name, oid, budget, err) ||
               fail_wrap(err, "the Git LFS object %s", oid->hex);
    json_object_object_foreach(hashes, path, entry)
        if (oid_is(oid, js_str(entry, "oid", "")))
            return store(ws, checkout, path, oid, budget, err) || fail_wrap(err, "%s", path);
    strv_addf(&ws->notes, "the content of the Git LFS object %s is not on this machine", oid->hex);
    return true;
}

bool filters_publish_objects(struct workspace *ws, const struct buf *revisions, struct err *err)
{
    AUTO_STRV struct strv known = {0};
    AUTO_BUF struct buf names = {0}, blobs = {0};
    struct git git = workspace_git(ws);
    uint64_t budget = (uint64_t)CONTENT_MAX_GIB << 30;
    js_strv(ws->record, "filters", &known);
    if (!strv_has(&known, "lfs"))
        return true;
    git.input = revisions;
    if (!git_run(git, &names, err, "rev-list", "--objects", "--no-object-names", "--stdin",
                 "--filter=blob:limit=1024", "--filter=object:type=blob",
                 "--filter-provided-objects"))
        return false;
    git.input = &names;
    if (names.len > 0 && !git_run(git, &blobs, err, "cat-file", "--batch=%(objectsize)"))
        return false;
    AUTO_JS json_object *hashes = read_hashes(ws);
    /* Each is its size, a newline, its content and a newline. */
    for (char *at = buf_str(&blobs), *end = at + blobs.len; at < end;) {
        char *content;
        size_t size = strtoul(at, &content, 10);
        if (*content++ != '\n' || size >= (size_t)(end - content))
            return fail(err, "git cat-file did not give every object");
        at = content + size;
        *at++ = '\0';
        const char *line =
            text_starts(content, POINTER_START) ? strstr(content, POINTER_OID) : NULL;
        struct oid oid;
        if (line && oid_parse(line + strlen(POINTER_OID), &oid) &&
            !publish(ws, hashes, &oid, &budget, err))
            return false;
    }
    return true;
}
