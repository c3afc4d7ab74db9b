#include "backend/protect/filter/content.h"

#include <openssl/evp.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "backend/base/file.h"
#include "backend/base/nofollow.h"
#include "backend/base/text.h"
#include "backend/protect/gitindex.h"
#include "backend/protect/history.h"

#define WRONG_NAME "its content is not the object that its name says"

enum {
    CHUNK = 1 << 16,
    PACKED_REFS_MAX = 512 << 20
};

static void digest_free(EVP_MD_CTX **digest)
{
    EVP_MD_CTX_free(*digest);
}

/* NULL unless `name` is an id. */
static EVP_MD_CTX *digest_for(const char *name)
{
    size_t digits = strspn(name, "0123456789abcdef");
    if (name[digits] || (digits != 2UL * GITINDEX_SHA1 && digits != 2UL * GITINDEX_SHA256))
        return NULL;
    EVP_MD_CTX *digest = EVP_MD_CTX_new();
    if (digest &&
        !EVP_DigestInit(digest, digits == 2UL * GITINDEX_SHA1 ? EVP_sha1() : EVP_sha256()))
        EVP_MD_CTX_free(digest), digest = NULL;
    return digest;
}

static bool digest_is(EVP_MD_CTX *digest, const char *name)
{
    unsigned char sum[EVP_MAX_MD_SIZE];
    unsigned len = 0;
    AUTO_BUF struct buf hex = {0};
    EVP_DigestFinal(digest, sum, &len);
    text_hex(sum, len, &hex);
    return strcmp(buf_str(&hex), name) == 0;
}

void content_prepare(void)
{
    unsigned char sum[EVP_MAX_MD_SIZE];
    EVP_Digest("", 0, sum, NULL, EVP_sha1(), NULL);
    EVP_Digest("", 0, sum, NULL, EVP_sha256(), NULL);
}

static bool starts_with_digest(int fd, off_t len, const char *name)
{
    CLEANUP(digest_free) EVP_MD_CTX *digest = digest_for(name);
    char chunk[CHUNK];
    for (off_t at = 0; digest && at < len;) {
        ssize_t n = pread(fd, chunk, zmin(sizeof chunk, len - at), at);
        if (n <= 0)
            return false;
        EVP_DigestUpdate(digest, chunk, n);
        at += n;
    }
    return digest && digest_is(digest, name);
}

/* A pack is named for the checksum with which it ends. */
static bool is_pack(int fd, off_t size, const char *file_name)
{
    AUTO_FREE char *name =
        xstrndup(file_name + strlen("pack-"), strlen(file_name) - strlen("pack-.pack"));
    AUTO_BUF struct buf trailer = {0};
    char bytes[GITINDEX_SHA256];
    off_t len = (off_t)zmin(strlen(name) / 2, sizeof bytes);
    if (size <= len || pread(fd, bytes, len, size - len) != len)
        return false;
    text_hex(bytes, len, &trailer);
    return strcmp(buf_str(&trailer), name) == 0 && starts_with_digest(fd, size - len, name);
}

static bool is_loose_object(int fd, off_t size, const char *name, bool *is_commit)
{
    CLEANUP(digest_free) EVP_MD_CTX *digest = digest_for(name);
    unsigned char in[CHUNK], out[CHUNK];
    char type[sizeof "commit "] = "";
    z_stream stream = {0};
    int status = digest ? inflateInit(&stream) : Z_DATA_ERROR;
    while (status == Z_OK) {
        if (stream.avail_in == 0) {
            ssize_t n = pread(fd, in, sizeof in, (off_t)stream.total_in);
            stream.next_in = in;
            stream.avail_in = n > 0 ? n : 0;
        }
        size_t before = stream.total_out;
        stream.next_out = out;
        stream.avail_out = sizeof out;
        status = inflate(&stream, Z_NO_FLUSH);
        for (size_t i = before; i < zmin(stream.total_out, sizeof type - 1); i++)
            type[i] = (char)out[i - before];
        EVP_DigestUpdate(digest, out, stream.total_out - before);
    }
    bool whole = status == Z_STREAM_END && (off_t)stream.total_in == size;
    inflateEnd(&stream);
    *is_commit = strcmp(type, "commit ") == 0;
    return whole && digest_is(digest, name);
}

static const char *check_loose_object(const struct fs *fs, const struct target *target, int fd,
                                      off_t size)
{
    const char *base = path_base(target->path);
    AUTO_FREE char *name = xasprintf("%.2s%s", base - strlen("xx/"), base),
                   *git = target_git(target);
    AUTO_BUF struct buf line = {0};
    bool is_commit;
    if (!is_loose_object(fd, size, name, &is_commit))
        return WRONG_NAME;
    buf_printf(&line, "%s\n", name);
    return is_commit &&
                   !history_add_sandbox_commits(&(struct history){fs->paths->state, git}, &line)
               ? "the commit cannot be recorded in abx-tui's state folder; is the disk full?"
               : NULL;
}

static bool read_whole(int fd, off_t size, size_t max, struct buf *out)
{
    if ((size_t)size > max || pread(fd, buf_room(out, size + 1), size, 0) != size)
        return false;
    out->len = size;
    return true;
}

/* "git replace" makes git show one object for another. Those of the user's may stay. */
static bool adds_replacement(struct buf *packed, const struct target *target)
{
    AUTO_BUF struct buf old = {0};
    const char *start = buf_str(packed);
    if (strlen(start) != packed->len)
        return true;
    for (const char *at = start; (at = strcasestr(at, "refs/replace/")); at++) {
        const char *line = memrchr(start, '\n', at - start);
        line = line ? line + 1 : start;
        AUTO_FREE char *entry = xstrndup(line, strcspn(line, "\n") + 1);
        AUTO_FREE char *loose = xasprintf("%.*s/%.*s", (int)target->access.git_len, target->path,
                                          (int)strcspn(at, "\n"), at);
        AUTO_BUF struct buf id = {0};
        if (old.len == 0)
            nofollow_read(target->path, PACKED_REFS_MAX, &old);
        bool was_loose = !strstr(loose, "..") && nofollow_read(loose, PATH_MAX, &id) &&
                         id.len > GITINDEX_SHA1 && text_starts(entry, text_trim(buf_str(&id)));
        if (!was_loose && !strstr(buf_str(&old), entry))
            return true;
    }
    return false;
}

const char *content_check(const struct fs *fs, const struct target *target, int fd)
{
    AUTO_FREE char *git = target_git(target), *common = NULL;
    AUTO_BUF struct buf bytes = {0};
    const char *name = path_base(target->path);
    struct stat info;
    if (fstat(fd, &info) < 0)
        return "it cannot be read";
    switch (target->access.form) {
    case FORM_INDEX:
        common = access_common_dir(git);
        return read_whole(fd, info.st_size, GITINDEX_MAX, &bytes) &&
                       gitindex_is_safe(&bytes, gitindex_id_len(common))
                   ? NULL
                   : "the new one is damaged, unsafe or split, or larger than 256 MiB";
    case FORM_PACKED_REFS:
        return read_whole(fd, info.st_size, PACKED_REFS_MAX, &bytes) &&
                       !adds_replacement(&bytes, target)
                   ? NULL
                   : "the new one replaces an object, or is larger than 512 MiB";
    case FORM_LOOSE_OBJECT:
        return check_loose_object(fs, target, fd, info.st_size);
    case FORM_PACK:
        return is_pack(fd, info.st_size, name) ? NULL : WRONG_NAME;
    case FORM_LFS_OBJECT:
        return strlen(name) == 2UL * GITINDEX_SHA256 && starts_with_digest(fd, info.st_size, name)
                   ? NULL
                   : WRONG_NAME;
    default:
        return NULL; /* only git can check the index of a pack, so the monitor does */
    }
}
