#include "backend/workspace/refs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/base/text.h"
#include "backend/workspace/beneath.h"

enum {
    REF_FILE_MAX = 4096,
    PACKED_REFS_MAX = 64 << 20,
    REF_DEPTH_MAX = 16,
    REFS_MAX = 100000
};

/* Appends "OBJECT NAME" for each packed reference whose name starts with `prefix`. */
static void read_packed(int dir, const char *prefix, struct strv *refs)
{
    AUTO_BUF struct buf text = {0};
    struct oid oid;
    if (!beneath_read(dir, "packed-refs", PACKED_REFS_MAX, &text))
        return;
    for (char *rest = buf_str(&text), *line; refs->len < REFS_MAX && (line = strsep(&rest, "\n"));)
        if (oid_parse(line, &oid) && line[strlen(oid.hex)] == ' ' &&
            text_starts(line + strlen(oid.hex) + 1, prefix))
            strv_add(refs, line);
}

static bool read_ref(int dir, const char *name, int depth, struct oid *oid)
{
    AUTO_BUF struct buf text = {0};
    AUTO_STRV struct strv packed = {0};
    if (beneath_read(dir, name, REF_FILE_MAX, &text)) {
        const char *line = text_trim(buf_str(&text));
        return text_starts(line, "ref: refs/")
                   ? depth < REF_DEPTH_MAX && read_ref(dir, line + strlen("ref: "), depth + 1, oid)
                   : oid_parse(line, oid);
    }
    read_packed(dir, name, &packed);
    for (size_t i = 0; i < packed.len; i++)
        if (strcmp(strchr(packed.items[i], ' ') + 1, name) == 0)
            return oid_parse(packed.items[i], oid);
    return false;
}

bool refs_read(int dir, const char *name, struct oid *oid)
{
    return read_ref(dir, name, 0, oid);
}

static void list_loose(int dir, const char *folder, int depth, size_t *left, struct strv *refs)
{
    AUTO_STRV struct strv names = {0};
    beneath_list(dir, folder, *left, &names);
    for (size_t i = 0; i<names.len && * left> 0; i++) {
        AUTO_FREE char *name = xasprintf("%s/%s", folder, names.items[i]);
        AUTO_BUF struct buf text = {0};
        struct oid oid;
        --*left;
        if (beneath_read(dir, name, REF_FILE_MAX, &text) && oid_parse(buf_str(&text), &oid))
            strv_addf(refs, "%s %s", oid.hex, name);
        else if (depth < REF_DEPTH_MAX)
            list_loose(dir, name, depth + 1, left, refs);
    }
}

void refs_list(int dir, const char *folder, struct strv *refs)
{
    AUTO_STRV struct strv packed = {0};
    AUTO_FREE char *prefix = xasprintf("%s/", folder);
    size_t left = REFS_MAX;
    list_loose(dir, folder, 0, &left, refs);
    read_packed(dir, prefix, &packed);
    for (size_t i = 0; i < packed.len; i++) {
        AUTO_BUF struct buf loose = {0};
        if (!beneath_read(dir, strchr(packed.items[i], ' ') + 1, REF_FILE_MAX, &loose))
            strv_add(refs, packed.items[i]);
    }
}

char *refs_head(int dir)
{
    AUTO_BUF struct buf text = {0};
    bool named =
        beneath_read(dir, "HEAD", REF_FILE_MAX, &text) && text_starts(buf_str(&text), "ref: ");
    return text_cleaned(named ? text_trim(text.data + strlen("ref: ")) : "");
}

const char *refs_unfinished(int dir)
{
    static const char *const signs[][2] = {{"rebase-merge", "a rebase"},
                                           {"rebase-apply", "a rebase"},
                                           {"MERGE_HEAD", "a merge"},
                                           {"CHERRY_PICK_HEAD", "a cherry-pick"},
                                           {"REVERT_HEAD", "a revert"}};
    struct stat info;
    for (size_t i = 0; i < COUNT(signs); i++)
        if (fstatat(dir, signs[i][0], &info, AT_SYMLINK_NOFOLLOW) == 0)
            return signs[i][1];
    return NULL;
}
