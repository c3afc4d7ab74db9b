#include "backend/egress/inspect/secret_map.h"

#include <inttypes.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/egress/inspect/escape.h"

#define OPENING "[REDACTED:"

enum {
    KEY_SIZE = 32,
    TAG_DIGITS = 12,
    KIND_MAX = 64,
    PLACEHOLDER_MAX = sizeof OPENING + KIND_MAX + TAG_DIGITS + 1,
    BUCKETS = 1024,
};

struct secret_map {
    uint8_t key[KEY_SIZE];
    struct secret *buckets[BUCKETS]; /* by tag, the newest first */
    struct secret **entries;
    size_t count, bytes;
};

bool secret_map_read_hex(json_object *object, const char *name, struct buf *out)
{
    const char *hex = js_str(object, name, "");
    size_t room = strlen(hex) / 2, len = 0;
    if (room == 0 || !OPENSSL_hexstr2buf_ex((uint8_t *)buf_room(out, room), room, &len, hex, '\0'))
        return false;
    out->len += len;
    return true;
}

struct secret_map *secret_map_new(json_object *stored)
{
    struct secret_map *map = xcalloc(1, sizeof *map);
    AUTO_BUF struct buf key = {0};
    if (secret_map_read_hex(stored, "key", &key) && key.len == KEY_SIZE)
        memcpy(map->key, key.data, KEY_SIZE);
    else if (RAND_bytes(map->key, KEY_SIZE) != 1)
        abort();
    return map;
}

void secret_map_truncate(struct secret_map *map, size_t count)
{
    while (map->count > count) {
        struct secret *secret = map->entries[--map->count];
        map->buckets[secret->tag % BUCKETS] = secret->next;
        map->bytes -= secret->value.len;
        free(secret->kind);
        free(secret->placeholder);
        buf_free(&secret->value);
        free(secret);
    }
}

void secret_map_free(struct secret_map *map)
{
    secret_map_truncate(map, 0);
    free(map->entries);
    free(map);
}

/* Keyed, so that whoever sees a placeholder cannot test a guess against it. */
static uint64_t tag_of(const struct secret_map *map, const struct buf *value)
{
    uint8_t digest[EVP_MAX_MD_SIZE];
    uint64_t tag = 0;
    if (!HMAC(EVP_sha256(), map->key, KEY_SIZE, (uint8_t *)value->data, value->len, digest, NULL))
        abort();
    for (size_t i = 0; i < TAG_DIGITS / 2; i++)
        tag = tag << 8 | digest[i];
    return tag;
}

static char *make_placeholder(const struct secret *secret)
{
    AUTO_BUF struct buf kind = {0};
    escape_percent(secret->kind, strlen(secret->kind), "_-", &kind);
    if (secret->origin == SECRET_KEY_OUTSIDE)
        return xasprintf(OPENING "%.*s]", KIND_MAX, buf_str(&kind));
    return xasprintf(OPENING "%.*s:%0*" PRIx64 "]", KIND_MAX, buf_str(&kind), TAG_DIGITS,
                     secret->tag);
}

struct secret *secret_map_put(struct secret_map *map, const char *kind, const struct buf *value,
                              enum secret_origin origin)
{
    uint64_t tag = tag_of(map, value);
    struct secret **bucket = &map->buckets[tag % BUCKETS], *secret;
    for (secret = *bucket; secret; secret = secret->next)
        if (secret->origin == origin && buf_equal(&secret->value, value))
            return secret;
    if (map->count == SECRET_MAP_COUNT_MAX || value->len > SECRET_MAP_BYTES_MAX - map->bytes)
        return NULL;
    secret = xmalloc(sizeof *secret);
    *secret = (struct secret){.kind = xstrdup(kind), .origin = origin, .tag = tag, .next = *bucket};
    secret->placeholder = make_placeholder(secret);
    buf_add(&secret->value, value->data, value->len);
    map->bytes += value->len;
    map->entries = xrealloc(map->entries, map->count + 1, sizeof(struct secret *));
    map->entries[map->count++] = *bucket = secret;
    return secret;
}

size_t secret_map_count(const struct secret_map *map)
{
    return map->count;
}

struct secret *secret_map_at(const struct secret_map *map, size_t index)
{
    return map->entries[index];
}

const struct secret *secret_map_match(const struct secret_map *map, const char *text, size_t len)
{
    if (len < strlen(OPENING) || memcmp(text, OPENING, strlen(OPENING)) != 0)
        return NULL;
    const char *close = memchr(text, ']', zmin(len, PLACEHOLDER_MAX));
    if (!close || close - text < TAG_DIGITS)
        return NULL;
    const struct secret *secret = map->buckets[strtoull(close - TAG_DIGITS, NULL, 16) % BUCKETS];
    size_t size = close + 1 - text;
    for (; secret; secret = secret->next)
        if (secret->origin != SECRET_KEY_OUTSIDE && strlen(secret->placeholder) == size &&
            memcmp(secret->placeholder, text, size) == 0)
            break;
    return secret;
}

size_t secret_map_partial(const struct secret_map *map, const char *text, size_t len)
{
    size_t window = zmin(len, PLACEHOLDER_MAX);
    const char *open = memrchr(text + len - window, '[', window);
    size_t size = open ? (size_t)(text + len - open) : 0;
    if (!open || memcmp(open, OPENING, zmin(size, strlen(OPENING))) != 0)
        return 0;
    for (size_t i = 0; i < map->count; i++) {
        const struct secret *secret = map->entries[i];
        if (secret->origin != SECRET_KEY_OUTSIDE && strlen(secret->placeholder) > size &&
            memcmp(secret->placeholder, open, size) == 0)
            return size;
    }
    return 0;
}

static void set_hex(json_object *object, const char *name, const void *bytes, size_t len)
{
    AUTO_BUF struct buf hex = {0};
    text_hex(bytes, len, &hex);
    js_set_str(object, name, buf_str(&hex));
}

json_object *secret_map_json(const struct secret_map *map)
{
    json_object *stored = json_object_new_object(), *secrets = json_object_new_array();
    set_hex(stored, "key", map->key, KEY_SIZE);
    for (size_t i = 0; i < map->count; i++) {
        const struct secret *secret = map->entries[i];
        if (secret->origin != SECRET_FOUND)
            continue;
        json_object *item = js_new("kind", secret->kind);
        set_hex(item, "value", secret->value.data, secret->value.len);
        json_object_array_add(secrets, item);
    }
    js_set(stored, "secrets", secrets);
    return stored;
}
