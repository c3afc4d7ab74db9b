/* The format is in gitformat-index(5). git cannot be asked: it would obey the repository. */
#include "backend/protect/gitindex.h"

#include <endian.h>
#include <limits.h>
#include <openssl/sha.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/nofollow.h"
#include "backend/base/text.h"

enum {
    HEADER_LEN = 12,
    STAT_LEN = GITINDEX_STAT_LEN,
    VERSION_AT = 7,
    DEVICE_AT = 16,
    MODE_AT = 24,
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
    entry->mode = big_endian(fixed + MODE_AT, 4);
    entry->id = fixed + STAT_LEN;
    entry->start = fixed;
    entry->skipped = flags & FLAG_EXTENDED && big_endian(reader_bytes(in, 2), 2) & FLAG_SKIPPED;
    entry->name = in->at;
    size_t cut = path ? read_cut(in) : entry->path_len, kept = entry->path_len - cut;
    size_t added = in->bad ? 0 : strnlen((const char *)in->at, in->left);
    if (in->bad || cut > entry->path_len || added == in->left || kept + added >= PATH_MAX)
        return false;
    entry->path_len = kept + added;
    entry->path = path ? path : (const char *)in->at;
    if (path)
        memcpy(path + kept, in->at, added + 1);
    reader_bytes(in, added);
    entry->name_end = in->at;
    reader_bytes(in, path ? 1 : ALIGNMENT - (in->at - fixed) % ALIGNMENT);
    entry->end = in->at;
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

/* git compares no device, so the entry keeps that, and its mode. */
void gitindex_set_stat(struct gitindex_state *state, const struct stat *info)
{
    const uint32_t fields[] = {info->st_ctim.tv_sec,
                               info->st_ctim.tv_nsec,
                               info->st_mtim.tv_sec,
                               info->st_mtim.tv_nsec,
                               big_endian(state->stat + DEVICE_AT, 4),
                               info->st_ino,
                               big_endian(state->stat + MODE_AT, 4),
                               info->st_uid,
                               info->st_gid,
                               info->st_size};
    for (size_t i = 0; i < COUNT(fields); i++)
        memcpy(state->stat + 4 * i, &(uint32_t){htobe32(fields[i])}, 4);
}

struct rewrite {
    gitindex_edit *edit;
    void *context;
    size_t id_len;
    const uint8_t *copied; /* the end of what `out` stands for */
    struct buf out;
};

static void rewrite_entry(void *context, const struct gitindex_entry *entry)
{
    struct rewrite *job = context;
    struct gitindex_state state = {.skipped = entry->skipped};
    memcpy(state.stat, entry->start, STAT_LEN);
    job->edit(job->context, entry, &state);
    if (state.skipped == entry->skipped && memcmp(state.stat, entry->start, STAT_LEN) == 0)
        return;
    const uint8_t *flags_at = entry->id + job->id_len;
    uint32_t flags = big_endian(flags_at, 2);
    uint32_t more = flags & FLAG_EXTENDED ? big_endian(flags_at + 2, 2) & ~FLAG_SKIPPED : 0;
    more |= state.skipped ? FLAG_SKIPPED : 0;
    flags = (flags & ~FLAG_EXTENDED) | (more ? FLAG_EXTENDED : 0);
    buf_add(&job->out, job->copied, entry->start - job->copied);
    job->copied = entry->end;
    size_t start = job->out.len;
    buf_add(&job->out, state.stat, STAT_LEN);
    buf_add(&job->out, entry->id, job->id_len);
    buf_add(&job->out, (const uint16_t[]){htobe16(flags), htobe16(more)}, more ? 4 : 2);
    buf_add(&job->out, entry->name, entry->name_end - entry->name);
    if (more && job->out.data[VERSION_AT] == 2)
        job->out.data[VERSION_AT] = 3;
    buf_add(&job->out, (const char[ALIGNMENT]){0},
            job->out.data[VERSION_AT] == 4 ? 1 : ALIGNMENT - (job->out.len - start) % ALIGNMENT);
}

bool gitindex_rewrite(struct buf *bytes, size_t id_len, gitindex_edit *edit, void *context)
{
    const uint8_t *data = (const uint8_t *)bytes->data;
    struct rewrite job = {edit, context, id_len, data, {0}};
    uint8_t sum[GITINDEX_SHA256];
    if (!gitindex_walk(&(struct gitindex){data, bytes->len, .id_len = id_len}, rewrite_entry,
                       &job) ||
        job.out.len == 0) {
        buf_free(&job.out);
        return false;
    }
    buf_add(&job.out, job.copied, data + bytes->len - id_len - job.copied);
    (id_len == GITINDEX_SHA1 ? SHA1 : SHA256)((uint8_t *)job.out.data, job.out.len, sum);
    buf_add(&job.out, sum, id_len);
    buf_free(bytes);
    *bytes = job.out;
    return true;
}
