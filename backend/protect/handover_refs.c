/* Hands over packed references and the logs of references. Loose references were always shared. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/protect/gitindex.h"
#include "backend/protect/handover_copy.h"
#include "backend/workspace/plumbing.h"

static void read_base(const struct copy_file *file, struct buf *base)
{
    if (file->base_path)
        nofollow_read(file->base_path, GITINDEX_MAX, base);
}

/* {NAME: ID}. Clears `sound` at a line that git would not read. */
static json_object *parse_refs(struct buf *bytes, bool *sound)
{
    json_object *refs = json_object_new_object();
    AUTO_FREE char *text = xstrdup(buf_str(bytes));
    struct oid id;
    *sound &= strlen(text) == bytes->len;
    for (char *line, *rest = text; (line = strsep(&rest, "\n"));) {
        if (oid_parse(line, &id) && text_starts(line + strlen(id.hex), " refs/"))
            js_set_str(refs, line + strlen(id.hex) + 1, id.hex);
        else
            *sound &= !*line || *line == '#' || *line == '^';
    }
    return refs;
}

/* Not by "git update-ref", which would add a line to the log, and so an entry to the stash. */
static bool write_ref(const char *path, uint64_t stamp, const char *id)
{
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "%s\n", id);
    return handover_replace(path, stamp, &text, NULL);
}

/* Each id is "" where that version of the file lacks the reference. */
static bool hand_over_ref(const struct copy *copy, const char *name, const char *base,
                          const char *own, const char *host)
{
    AUTO_FREE char *path = path_join(copy->real, name), *clean = path_clean(path);
    struct stat info;
    struct err ignored;
    if (strcmp(own, host) == 0)
        return true;
    if (strcmp(path, clean) != 0 ||
        access_of(VIEW_GIT, copy->view.path, path).kind != ACCESS_SHARED)
        return false;
    /* A loose reference is later than any packed one. */
    bool exists = nofollow_stat(path, &info);
    if (S_ISREG(info.st_mode))
        return true;
    if ((exists ? !S_ISDIR(info.st_mode) : errno == ELOOP) || strcmp(base, host) != 0)
        return false;
    return *own ? write_ref(path, 0, own)
                : git_run((struct git){.dir = copy->real}, NULL, &ignored, "update-ref",
                          "--no-deref", "-d", name, host);
}

bool handover_packed_refs(const struct copy *copy, struct copy_file *file)
{
    AUTO_BUF struct buf text = {0};
    AUTO_STRV struct strv names = {0};
    bool sound = true, whole = true;
    read_base(file, &text);
    AUTO_JS json_object *base = parse_refs(&text, &sound), *own = parse_refs(&file->own, &sound),
                        *host = parse_refs(&file->host, &sound);
    if (!sound || !file->base_path)
        return false;
    handover_list_changes(base, own, &names);
    for (size_t i = 0; i < names.len; i++) {
        const char *name = names.items[i];
        whole &= hand_over_ref(copy, name, js_str(base, name, ""), js_str(own, name, ""),
                               js_str(host, name, ""));
    }
    return whole;
}

/* A line less its first id, which git rewrites when the line before is dropped. */
static const char *entry_of(const char *line)
{
    return strchrnul(line, ' ');
}

/* Appends the lines that are not in `seen`, and adds them to it. */
static void add_new_lines(struct buf *log, json_object *seen, struct strv *lines)
{
    AUTO_FREE char *text = xstrdup(buf_str(log));
    size_t first = lines->len;
    for (char *line, *rest = text; (line = strsep(&rest, "\n"));)
        if (*entry_of(line) && !js_get(seen, entry_of(line)))
            strv_add(lines, line);
    for (size_t i = first; i < lines->len; i++)
        js_set_bool(seen, entry_of(lines->items[i]), true);
}

static long long time_of(const char *line)
{
    const char *address_end = strstr(line, "> ");
    return address_end ? strtoll(address_end + 1, NULL, 10) : 0;
}

/* The host's lines, with the sandbox's new ones among them by time. Gives the last line's id. */
static void merge_logs(struct copy_file *file, struct buf *base, struct buf *out, struct oid *tip)
{
    AUTO_JS json_object *seen = json_object_new_object();
    AUTO_STRV struct strv host = {0}, dropped = {0}, own = {0};
    add_new_lines(&file->host, seen, &host);
    add_new_lines(base, seen, &dropped);
    add_new_lines(&file->own, seen, &own);
    for (size_t h = 0, o = 0; own.len > 0 && h + o < host.len + own.len;) {
        bool from_host =
            o == own.len || (h < host.len && time_of(host.items[h]) <= time_of(own.items[o]));
        const char *line = from_host ? host.items[h++] : own.items[o++];
        buf_printf(out, "%s\n", line);
        oid_parse(entry_of(line) + 1, tip);
    }
}

bool handover_log(const struct copy *copy, struct copy_file *file)
{
    AUTO_BUF struct buf base = {0}, merged = {0};
    bool is_stash = strcmp(file->name, "logs/refs/stash") == 0;
    struct oid tip = {0};
    read_base(file, &base);
    /* The log of a branch that the host has deleted would be in the way of a later one. */
    if (!is_stash && text_starts(file->name, "logs/refs/") &&
        !git_commit_of((struct git){.dir = copy->real}, file->name + strlen("logs/"), &tip))
        return true;
    if (is_stash && buf_equal(&base, &file->host))
        return handover_replace(file->path, file->host_stamp, &file->own, NULL);
    merge_logs(file, &base, &merged, &tip);
    if (merged.len == 0)
        return true;
    /* The side that dropped its last stash deleted the reference, without which git lists none. */
    AUTO_FREE char *stash = path_join(copy->real, "refs/stash");
    return (!is_stash || (*tip.hex && write_ref(stash, nofollow_stamp(stash), tip.hex))) &&
           handover_replace(file->path, file->host_stamp, &merged, NULL);
}
