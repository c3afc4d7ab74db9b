#include "backend/policy/gitlist.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/policy/gitfile.h"

#define HEADER "# pack-refs with:"

struct item {
    const char *text, *key;
    uint32_t len, key_len;
};

struct list {
    struct item *items, *sorted;
    size_t count;
};

/* False for a line that is no item. `*at` moves on either way. */
static bool read_item(enum gitlist_form form, const char **at, struct item *item)
{
    const char *text = *at, *end = strchrnul(text, '\n');
    size_t id = gitfile_id_len(text);
    *at = end + (*end != '\0');
    if (!id || !*end || !strchr(form == GITLIST_LOG ? " " : " \n", text[id]))
        return false;
    /* In a log the first id is left out, since git rewrites it when the line before is dropped. */
    const char *key = text[id] == ' ' ? text + id + 1 : text;
    if (form == GITLIST_REFS && end[1] == '^' && gitfile_id_len(end + 2) == id &&
        end[id + 2] == '\n')
        *at += id + 2;
    *item = (struct item){text, key, (uint32_t)(*at - text), (uint32_t)(end - key)};
    return true;
}

static size_t header_len(const char *text)
{
    return text_starts(text, HEADER) && strchr(text, '\n') ? strcspn(text, "\n") + 1 : 0;
}

bool gitlist_is_sound(struct buf *text)
{
    const char *start = buf_str(text), *at = start + header_len(start);
    struct item item;
    while (*at)
        if (!read_item(GITLIST_REFS, &at, &item))
            return false;
    return at == start + text->len;
}

static int by_key(const void *one, const void *other)
{
    const struct item *a = one, *b = other;
    int order = memcmp(a->key, b->key, zmin(a->key_len, b->key_len));
    return order ? order : (a->key_len > b->key_len) - (a->key_len < b->key_len);
}

static struct list list_of(enum gitlist_form form, struct buf *text)
{
    struct list list = {0};
    struct item item;
    for (const char *at = buf_str(text); *at;)
        list.count += read_item(form, &at, &item);
    list.items = xcalloc(2 * list.count + 1, sizeof item);
    list.sorted = list.items + list.count;
    size_t count = 0;
    for (const char *at = buf_str(text); *at;)
        if (read_item(form, &at, &item))
            list.sorted[count] = list.items[count] = item, count++;
    qsort(list.sorted, count, sizeof item, by_key);
    return list;
}

static void list_free(struct list *list)
{
    free(list->items);
}

static const struct item *find(const struct list *list, const struct item *item)
{
    return bsearch(item, list->sorted, list->count, sizeof *item, by_key);
}

static bool is_same(enum gitlist_form form, const struct item *a, const struct item *b)
{
    return a && b &&
           (form == GITLIST_LOG || (a->len == b->len && !memcmp(a->text, b->text, a->len)));
}

void gitlist_merge(enum gitlist_form form, struct buf *base, struct buf *earlier, struct buf *later,
                   struct buf *out)
{
    CLEANUP(list_free) struct list old = list_of(form, base);
    CLEANUP(list_free) struct list a = list_of(form, earlier), b = list_of(form, later);
    AUTO_FREE struct item *kept = xcalloc(a.count + b.count + 1, sizeof *kept);
    size_t count = 0;
    for (const struct item *item = a.items; item < a.items + a.count; item++) {
        const struct item *was = find(&old, item), *other = find(&b, item);
        if (other || !is_same(form, item, was))
            kept[count++] = other && !is_same(form, other, was) ? *other : *item;
    }
    for (const struct item *item = b.items; item < b.items + b.count; item++)
        if (!find(&a, item) && !is_same(form, item, find(&old, item)))
            kept[count++] = *item;
    if (form == GITLIST_REFS) {
        qsort(kept, count, sizeof *kept, by_key);
        buf_add(out, later->data, header_len(later->data));
    }
    for (size_t i = 0; i < count; i++)
        buf_add(out, kept[i].text, kept[i].len);
}

void gitlist_log_tip(struct buf *log, struct buf *out)
{
    struct item item = {0};
    for (const char *at = buf_str(log); *at;)
        read_item(GITLIST_LOG, &at, &item);
    if (item.key && gitfile_id_len(item.key))
        buf_printf(out, "%.*s\n", (int)gitfile_id_len(item.key), item.key);
}
