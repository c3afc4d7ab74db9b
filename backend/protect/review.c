#include "backend/protect/review.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/base/clock.h"
#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/digest.h"
#include "backend/protect/checkout.h"
#include "backend/protect/layer.h"
#include "backend/protect/settings.h"
#include "backend/protect/unanswered.h"
#include "backend/workspace/plumbing.h"

/* The two sides of a file's diff. */
struct pair {
    struct content old, new;
    bool readable;
};

static void pair_free(struct pair *pair)
{
    content_free(&pair->old);
    content_free(&pair->new);
}

static void pair_read(const struct held *held, const char *path, bool on_host, struct pair *pair)
{
    *pair = (struct pair){0};
    if (on_host && !layer_type(held->layer, path))
        pair->readable = content_read(path, &pair->new);
    else
        pair->readable = content_read_held(held, path, &pair->new) &&
                         (on_host || content_read(path, &pair->old));
}

static char *digest_pair(const char *path, const struct pair *pair)
{
    AUTO_BUF struct buf input = {0};
    buf_printf(&input, "%s%c%o %o ", path, '\0', pair->old.mode, pair->new.mode);
    buf_blob(&input, pair->old.bytes.data, pair->old.bytes.len);
    buf_blob(&input, pair->new.bytes.data, pair->new.bytes.len);
    return digest_of(&input);
}

static const char *short_name(const struct held *held, const char *path)
{
    const char *top = held->folders.len ? held->folders.items[0] : "/";
    return path_below(path, top) && strcmp(top, "/") != 0 ? path + strlen(top) + 1 : path;
}

static struct review_item *add_item(const struct held *held, struct review *review,
                                    const char *path)
{
    review->items = xrealloc(review->items, review->count + 1, sizeof *review->items);
    struct review_item *item = &review->items[review->count++];
    *item = (struct review_item){.subject = text_cleaned(short_name(held, path)),
                                 .path = xstrdup(path)};
    return item;
}

static void add_files(const struct held *held, struct review_item *item, char *const *files,
                      size_t count)
{
    AUTO_BUF struct buf all = {0};
    digest_add(&all, item->path);
    for (size_t i = 0; i < count; i++) {
        CLEANUP(pair_free) struct pair pair;
        pair_read(held, files[i], item->on_host, &pair);
        strv_add(&item->files, files[i]);
        strv_take(&item->digests, digest_pair(files[i], &pair));
        digest_add(&all, item->digests.items[i]);
    }
    item->digest = digest_of(&all);
}

static void add_settings(const struct held *held, struct review *review, const char *path)
{
    AUTO_JS json_object *sections = settings_held(held->layer, path);
    json_object_object_foreach(sections, section, diff) {
        struct review_item *item = add_item(held, review, path);
        AUTO_FREE char *subject = xasprintf("%.200s in %s", section, item->subject);
        AUTO_BUF struct buf input = {0};
        free(item->subject);
        item->subject = text_cleaned(subject);
        item->section = xstrdup(section);
        item->settings_diff = xstrdup(json_object_get_string(diff));
        digest_add(&input, path);
        digest_add(&input, item->settings_diff);
        item->digest = digest_of(&input);
    }
}

/* For a submodule it is only the repository in it that the user's git would obey. */
static void add_on_host(const struct held *held, struct review *review, struct guard *guard)
{
    AUTO_FREE char *path = unanswered_path(guard);
    AUTO_STRV struct strv files = {0};
    if (guard->kind == VIEW_FILES || guard->kind == VIEW_NONE)
        checkout_find_unknown(held, path, &files);
    else if (nofollow_type(path))
        strv_take(&files,
                  nofollow_type(path) == S_IFDIR ? path_join(path, "config") : xstrdup(path));
    /* It has gone, or become a version of the user's. */
    if (files.len == 0) {
        unanswered_remove(held, guard, false);
        return;
    }
    struct review_item *item = add_item(held, review, path);
    item->on_host = true;
    add_files(held, item, files.items, files.len);
}

void review_list(const struct held *held, struct review *review)
{
    AUTO_STRV struct strv files = {0}, configs = {0};
    *review = (struct review){0};
    for (size_t i = 0; i < held->scan.guard_count; i++)
        if (held->scan.guards[i]->asking)
            add_on_host(held, review, held->scan.guards[i]);
    held_list(held, &files, &configs);
    for (size_t i = 0, count; i < files.len; i += count) {
        const struct guard *alone = scan_guard(&held->scan, files.items[i]);
        const struct guard *view = scan_view_above(&held->scan, files.items[i]);
        for (count = 1;
             view && i + count < files.len && path_below(files.items[i + count], view->path);)
            count++;
        count = count > REVIEW_FILES_APART ? count : 1;
        if (!alone || !alone->asking)
            add_files(held, add_item(held, review, view && count > 1 ? view->path : files.items[i]),
                      files.items + i, count);
    }
    for (size_t i = 0; i < configs.len; i++)
        add_settings(held, review, configs.items[i]);
}

void review_free(struct review *review)
{
    for (struct review_item *item = review->items; item && item < review->items + review->count;
         item++) {
        free(item->subject);
        free(item->path);
        free(item->digest);
        free(item->section);
        free(item->settings_diff);
        strv_free(&item->files);
        strv_free(&item->digests);
    }
    free(review->items);
    *review = (struct review){0};
}

/* Without git, or where a side is empty, every line counts as changed. */
static void add_all_lines(const struct buf *bytes, char sign, struct buf *out)
{
    for (size_t at = 0; at < bytes->len;) {
        const char *end = memchr(bytes->data + at, '\n', bytes->len - at);
        size_t len = end ? (size_t)(end - bytes->data) - at : bytes->len - at;
        buf_u8(out, sign);
        buf_add(out, bytes->data + at, len);
        buf_u8(out, '\n');
        at += len + 1;
    }
}

static void add_hunks(const struct held *held, struct pair *pair, struct buf *out)
{
    AUTO_FREE char *signal = held_signal_path(held->state), *old = nofollow_temporary(signal);
    AUTO_BUF struct buf diff = {0};
    struct err differs;
    /* --text, or one NUL would hide it all. */
    if (pair->old.bytes.len > 0 && pair->new.bytes.len > 0 &&
        nofollow_replace(old, &pair->old.bytes, 0600))
        git_run(((struct git){.dir = "/dev/null", .input = &pair->new.bytes}), &diff, &differs,
                "diff", "--no-index", "--text", "--no-color", "--no-ext-diff", "--", old, "-");
    unlink(old);
    const char *hunks = diff.len ? memmem(diff.data, diff.len, "\n@@ ", 4) : NULL;
    if (hunks) {
        buf_add(out, hunks + 1, diff.data + diff.len - hunks - 1);
    } else if (!buf_equal(&pair->old.bytes, &pair->new.bytes)) {
        add_all_lines(&pair->old.bytes, '-', out);
        add_all_lines(&pair->new.bytes, '+', out);
    }
}

static const char *describe(const struct pair *pair)
{
    unsigned old = content_git_mode(&pair->old), new = content_git_mode(&pair->new);
    if (!pair->readable)
        return " (too large to show, or it cannot be read)";
    if (old == new)
        return "";
    return !new             ? " (deleted)"
           : new == S_IFLNK ? " (a link)"
           : new == 0100755 ? (old ? " (now executable)" : " (new, executable)")
           : old            ? " (now a plain file)"
                            : " (new)";
}

void review_diff(const struct held *held, const struct review_item *item, size_t max,
                 struct buf *out)
{
    if (item->on_host)
        buf_puts(out, "This is on the host already. If you did not make it, discard it.\n"
                      "\"apply\" keeps it, and \"discard\" moves it out of the project.\n");
    if (item->settings_diff)
        buf_puts(out, item->settings_diff);
    for (size_t i = 0; i < item->files.len && out->len <= max; i++) {
        CLEANUP(pair_free) struct pair pair;
        AUTO_FREE char *name = text_cleaned(short_name(held, item->files.items[i]));
        AUTO_BUF struct buf hunks = {0};
        pair_read(held, item->files.items[i], item->on_host, &pair);
        buf_printf(out, "%s%s\n", name, describe(&pair));
        if (item->on_host && layer_type(held->layer, item->files.items[i]))
            buf_puts(out, "This is the sandbox's later version, which \"apply\" gives the host.\n");
        add_hunks(held, &pair, &hunks);
        text_clean(buf_str(&hunks), zmin(hunks.len, max), "\n\t", out);
    }
}

static bool check_unchanged(const struct held *held, const struct review_item *item, size_t i,
                            struct pair *pair, struct err *err)
{
    pair_read(held, item->files.items[i], item->on_host, pair);
    AUTO_FREE char *digest = digest_pair(item->files.items[i], pair);
    return strcmp(digest, item->digests.items[i]) == 0 ||
           fail(err, "%s has changed since it was shown; look again", item->subject);
}

/* The user may have made it, so it is only moved. */
static bool set_aside(const struct held *held, const char *path, struct err *err)
{
    AUTO_FREE char *kept =
        xasprintf("%s/held/discarded/%" PRId64 "%s", held->state, clock_wall_ms(), path);
    AUTO_CONTENT struct content content = {0};
    if (nofollow_make_parents(kept, 0700) &&
        (nofollow_rename(path, kept, false) ||
         (errno == EXDEV && content_read(path, &content) && content.mode &&
          nofollow_replace(kept, &content.bytes, content.mode) && nofollow_unlink(path, 0))))
        return true;
    return !nofollow_type(path) || fail_errno(err, "cannot move %s away", path);
}

static bool resolve_file(const struct held *held, const struct review_item *item, size_t i,
                         bool apply, struct err *err)
{
    const char *path = item->files.items[i];
    CLEANUP(pair_free) struct pair pair;
    if (!check_unchanged(held, item, i, &pair, err))
        return false;
    if (!apply) {
        layer_drop(held->layer, path);
        return !item->on_host || set_aside(held, path, err);
    }
    if (!pair.readable && !item->on_host)
        return fail(err, "%s cannot be read, or is larger than %d MiB", path, LAYER_FILE_MAX >> 20);
    checkout_approve(held, path, &pair.new);
    return !layer_type(held->layer, path) || held_release(held, path, &pair.new) ||
           fail_errno(err, "cannot write %s", path);
}

static bool resolve(struct held *held, const struct review_item *item, bool apply, struct err *err)
{
    if (item->section)
        return settings_resolve(held->layer, item->path, item->section, item->settings_diff, apply,
                                err);
    for (size_t i = 0; i < item->files.len; i++) {
        CLEANUP(pair_free) struct pair pair;
        if (!check_unchanged(held, item, i, &pair, err))
            return false;
    }
    bool is_git = item->on_host && strcmp(path_base(item->path), ".git") == 0;
    for (size_t i = 0; i < item->files.len && !is_git; i++)
        if (!resolve_file(held, item, i, apply, err))
            return false;
    if (is_git && !apply && !set_aside(held, item->path, err))
        return false;
    AUTO_FREE char *above = path_parent(item->path);
    struct guard *guard = scan_guard(&held->scan, item->path);
    guard = guard && guard->asking ? guard : is_git ? scan_guard(&held->scan, above) : NULL;
    if (guard && item->on_host)
        unanswered_remove(held, guard, apply);
    return true;
}

bool review_resolve(struct held *held, const struct review_item *item, bool apply, struct err *err)
{
    bool ok = resolve(held, item, apply, err);
    checkout_settle(held, NULL, NULL);
    held_signal(held);
    return ok;
}
