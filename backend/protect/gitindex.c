/* The format is in gitformat-index(5). git cannot be asked: it would obey the repository. */
#include "backend/protect/gitindex.h"

#include <limits.h>
#include <openssl/sha.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/nofollow.h"
#include "backend/base/text.h"

enum {
    HEADER_LEN = 12,
    STAT_LEN = 40,
    MODE_AT = 24,
    FLAG_ASSUMED = 0x8000,
    FLAG_EXTENDED = 0x4000,
    FLAG_SKIPPED = 0x4000, /* among the extended ones */
    NAME_MASK = 0xfff,
    ALIGNMENT = 8,
    CONFIG_MAX = 16 << 20
};

size_t gitindex_id_len(const char *common)
{
    AUTO_FREE char *path = path_join(common, "config");
    AUTO_BUF struct buf text = {0};
    nofollow_read(path, CONFIG_MAX, &text);
    for (char *line, *rest = buf_str(&text); (line = strsep(&rest, "\n"));) {
        const char *key = text_trim(strsep(&line, "="));
        if (line && strcasecmp(key, "objectformat") == 0 && strstr(line, "sha256"))
            return GITINDEX_SHA256;
    }
    return GITINDEX_SHA1;
}

static uint32_t big_endian(const uint8_t *bytes, size_t len)
{
    uint32_t value = 0;
    for (size_t i = 0; bytes && i < len; i++)
        value = value << 8 | bytes[i];
    return value;
}

static uint32_t read_u32(struct reader *in)
{
    return big_endian(reader_bytes(in, 4), 4);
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

/* `entry` holds the one before. So does `path` in version 4, and otherwise it is NULL. */
static bool read_entry(struct reader *in, const struct gitindex *index, char *path,
                       struct gitindex_entry *entry)
{
    const uint8_t *fixed = reader_bytes(in, STAT_LEN + index->id_len + 2);
    if (!fixed)
        return false;
    uint32_t flags = big_endian(in->at - 2, 2);
    entry->flags_at = in->at - 2 - index->bytes;
    entry->mode = big_endian(fixed + MODE_AT, 4);
    entry->id = fixed + STAT_LEN;
    entry->assumed = flags & FLAG_ASSUMED;
    entry->skipped = flags & FLAG_EXTENDED && big_endian(reader_bytes(in, 2), 2) & FLAG_SKIPPED;
    size_t cut = path ? read_cut(in) : entry->path_len, kept = entry->path_len - cut;
    size_t added = in->bad ? 0 : strnlen((const char *)in->at, in->left);
    if (in->bad || cut > entry->path_len || added == in->left || kept + added >= PATH_MAX)
        return false;
    entry->path_len = kept + added;
    entry->path = path ? path : (const char *)in->at;
    if (path)
        memcpy(path + kept, in->at, added + 1);
    reader_bytes(in, added);
    reader_bytes(in, path ? 1 : ALIGNMENT - (in->at - fixed) % ALIGNMENT);
    return !in->bad && (flags & NAME_MASK) == zmin(entry->path_len, NAME_MASK);
}

static bool is_usual_extension(const char *name)
{
    static const char usual[][5] = {"TREE", "REUC", "UNTR", "FSMN", "sdir"};
    for (size_t i = 0; i < COUNT(usual); i++)
        if (memcmp(name, usual[i], 4) == 0)
            return true;
    return false;
}

bool gitindex_walk(struct gitindex *index, gitindex_visit *visit, void *context)
{
    char path[PATH_MAX];
    struct gitindex_entry entry = {0};
    if (index->len < HEADER_LEN + index->id_len || memcmp(index->bytes, "DIRC", 4) != 0)
        return false;
    struct reader in = reader_of(index->bytes + 4, index->len - 4 - index->id_len);
    uint32_t version = read_u32(&in);
    if (version < 2 || version > 4)
        return false;
    for (uint32_t left = read_u32(&in); left > 0; left--) {
        if (!read_entry(&in, index, version == 4 ? path : NULL, &entry))
            return false;
        visit(context, &entry);
    }
    while (in.left > 0 && !in.bad) {
        const char *name = reader_bytes(&in, 4);
        size_t len = read_u32(&in);
        const uint8_t *data = reader_bytes(&in, len);
        index->unusual_extension |= in.bad || !is_usual_extension(name);
        if (!in.bad && memcmp(name, "link", 4) == 0 && len >= index->id_len)
            index->shared = data;
    }
    return !in.bad;
}

bool gitindex_walk_file(const char *path, size_t id_len, gitindex_visit *visit, void *context)
{
    AUTO_BUF struct buf bytes = {0}, name = {0}, other = {0};
    if (!nofollow_read(path, GITINDEX_MAX, &bytes))
        return false;
    struct gitindex index = {(const uint8_t *)bytes.data, bytes.len, .id_len = id_len};
    if (!gitindex_walk(&index, visit, context))
        return false;
    if (!index.shared)
        return true;
    buf_printf(&name, "%.*ssharedindex.", (int)(path_base(path) - path), path);
    text_hex(index.shared, id_len, &name);
    nofollow_read(buf_str(&name), GITINDEX_MAX, &other);
    return gitindex_walk(
        &(struct gitindex){(const uint8_t *)other.data, other.len, .id_len = id_len}, visit,
        context);
}

/* git checks a path when it is added, and then checks out whatever the index names. */
static void check_path(void *context, const struct gitindex_entry *entry)
{
    bool *safe = context;
    const char *part = entry->path;
    do {
        const char *end = strchrnul(part, '/');
        size_t len = end - part;
        if (len == 0 || (*part == '.' && ((len <= 2 && part[len - 1] == '.') ||
                                          (len == 4 && strncasecmp(part, ".git", 4) == 0))))
            *safe = false;
        part = end + (*end == '/');
    } while (*part);
}

bool gitindex_is_safe(const struct buf *bytes, size_t id_len)
{
    struct gitindex index = {(const uint8_t *)bytes->data, bytes->len, .id_len = id_len};
    bool safe = true;
    return gitindex_walk(&index, check_path, &safe) && safe && !index.unusual_extension;
}

struct assumption {
    struct buf *bytes;
    const struct strv *paths;
    bool unchanged, changed;
};

static void assume(void *context, const struct gitindex_entry *entry)
{
    struct assumption *job = context;
    if (entry->assumed == job->unchanged || !strv_has(job->paths, entry->path))
        return;
    ((uint8_t *)job->bytes->data)[entry->flags_at] ^= FLAG_ASSUMED >> 8;
    job->changed = true;
}

bool gitindex_assume(struct buf *bytes, size_t id_len, const struct strv *paths, bool unchanged)
{
    struct assumption job = {bytes, paths, .unchanged = unchanged};
    uint8_t *data = (uint8_t *)bytes->data;
    if (paths->len == 0 ||
        !gitindex_walk(&(struct gitindex){data, bytes->len, .id_len = id_len}, assume, &job) ||
        !job.changed)
        return false;
    size_t len = bytes->len - id_len;
    (id_len == GITINDEX_SHA1 ? SHA1 : SHA256)(data, len, data + len);
    return true;
}
