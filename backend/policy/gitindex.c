/* The format is in gitformat-index(5). git cannot be asked: it would obey the repository. */
#include "backend/policy/gitindex.h"

#include <limits.h>
#include <openssl/sha.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/base/hash.h"

enum {
    STAT_LEN = 40,
    MODE_AT = 24,
    MODE_GITLINK = 0160000,
    FLAG_EXTENDED = 0x4000,
    NAME_MASK = 0xfff,
    ALIGNMENT = 8
};

struct cursor {
    struct reader in;
    size_t id_len;
    uint32_t version, left;
    /* The current entry. */
    const uint8_t *fixed;
    size_t fixed_len, path_len;
    char path[PATH_MAX];
};

static uint32_t big_endian(const uint8_t *bytes, size_t len)
{
    uint32_t value = 0;
    for (size_t i = 0; bytes && i < len; i++)
        value = value << 8 | bytes[i];
    return value;
}

static void put_u32(char *to, uint32_t value)
{
    for (int i = 0; i < 4; i++)
        to[i] = (char)(value >> (24 - 8 * i));
}

static bool begin(struct cursor *c, const struct buf *bytes, size_t id_len)
{
    *c = (struct cursor){.id_len = id_len};
    if (bytes->len < 12 + id_len || memcmp(bytes->data, "DIRC", 4) != 0)
        return false;
    c->in = reader_of(bytes->data + 4, bytes->len - 4 - id_len);
    c->version = big_endian(reader_bytes(&c->in, 4), 4);
    c->left = big_endian(reader_bytes(&c->in, 4), 4);
    return c->version >= 2 && c->version <= 4;
}

/* Version 4 gives a path as how much to cut from the one before, and what to add. */
static size_t read_cut(struct reader *in)
{
    uint8_t byte = reader_u8(in);
    size_t cut = byte & 0x7f;
    while (byte & 0x80 && cut < PATH_MAX) {
        byte = reader_u8(in);
        cut = (cut + 1) << 7 | (byte & 0x7f);
    }
    return cut;
}

static size_t padding(const struct cursor *c)
{
    return ALIGNMENT - (c->fixed_len + c->path_len) % ALIGNMENT;
}

static bool next(struct cursor *c)
{
    c->left--;
    c->fixed_len = STAT_LEN + c->id_len + 2;
    if (!(c->fixed = reader_bytes(&c->in, c->fixed_len)))
        return false;
    uint32_t flags = big_endian(c->fixed + c->fixed_len - 2, 2);
    if (flags & FLAG_EXTENDED) {
        reader_bytes(&c->in, 2);
        c->fixed_len += 2;
    }
    size_t cut = c->version == 4 ? read_cut(&c->in) : c->path_len;
    size_t added = c->in.bad ? 0 : strnlen((const char *)c->in.at, c->in.left);
    if (c->in.bad || cut > c->path_len || c->path_len - cut + added >= PATH_MAX)
        return false;
    memcpy(c->path + c->path_len - cut, reader_bytes(&c->in, added), added);
    c->path_len += added - cut;
    c->path[c->path_len] = '\0';
    reader_bytes(&c->in, c->version == 4 ? 1 : padding(c));
    return !c->in.bad && (flags & NAME_MASK) == zmin(c->path_len, NAME_MASK);
}

static bool is_gitlink(const struct cursor *c)
{
    return (big_endian(c->fixed + MODE_AT, 4) & S_IFMT) == MODE_GITLINK;
}

/* git checks a path when it is added, and then checks out whatever the index names. */
static bool stays_in_tree(const char *path)
{
    do {
        size_t len = strcspn(path, "/");
        if ((len <= 2 && strspn(path, ".") == len) || (len == 4 && !strncasecmp(path, ".git", 4)))
            return false;
        path += len + (path[len] == '/');
    } while (*path);
    return true;
}

static bool has_extension(struct reader in, const char *name)
{
    for (const char *found; (found = reader_bytes(&in, 4));) {
        if (memcmp(found, name, 4) == 0)
            return true;
        reader_bytes(&in, big_endian(reader_bytes(&in, 4), 4));
    }
    return false;
}

bool gitindex_read(const struct buf *bytes, size_t id_len, struct gitindex *index)
{
    struct cursor c;
    bool sound = true;
    *index = (struct gitindex){.meaning = HASH_START};
    if (!begin(&c, bytes, id_len))
        return false;
    while (c.left > 0) {
        if (!next(&c))
            return false;
        sound &= stays_in_tree(c.path);
        index->meaning = hash_add(index->meaning, c.fixed + MODE_AT, 4);
        index->meaning = hash_add(index->meaning, c.fixed + STAT_LEN, c.fixed_len - STAT_LEN);
        index->meaning = hash_add(index->meaning, c.path, c.path_len + 1);
        if (is_gitlink(&c))
            strv_add(&index->gitlinks, c.path);
    }
    index->split = has_extension(c.in, "link");
    return sound && !index->split;
}

void gitindex_free(struct gitindex *index)
{
    strv_free(&index->gitlinks);
}

void gitindex_rewrite(const struct buf *bytes, size_t id_len, const struct strv *allowed,
                      struct buf *out)
{
    static const char zeros[ALIGNMENT];
    struct cursor c;
    uint32_t count = 0;
    begin(&c, bytes, id_len);
    buf_add(out, bytes->data, 12);
    while (c.left > 0 && next(&c) && out->len < GITINDEX_MAX) {
        if (is_gitlink(&c) && !strv_has(allowed, c.path))
            continue;
        buf_add(out, c.fixed, c.fixed_len);
        buf_add(out, c.path, c.path_len);
        buf_add(out, zeros, padding(&c));
        count++;
    }
    put_u32(out->data + 4, c.version == 2 ? 2 : 3);
    put_u32(out->data + 8, count);
    /* An empty marker, without which git would not expect entries for whole folders. */
    if (has_extension(c.in, "sdir"))
        buf_add(out, "sdir\0\0\0\0", 8);
    unsigned char sum[SHA256_DIGEST_LENGTH];
    (id_len == GITINDEX_SHA1 ? SHA1 : SHA256)((const unsigned char *)out->data, out->len, sum);
    buf_add(out, sum, id_len);
}
