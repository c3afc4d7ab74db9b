/* The secrets that a session's requests have held, each with its placeholder. No I/O. */
#pragma once

#include "backend/base/js.h"

enum {
    SECRET_MAP_COUNT_MAX = 16384,
    SECRET_MAP_BYTES_MAX = 1 << 20, /* of all values */
};

/* Where values overlap, the later of these counts. */
enum secret_origin {
    SECRET_FOUND,
    SECRET_KEY_INSIDE,  /* one of the session's real keys, which is never stored */
    SECRET_KEY_OUTSIDE, /* and which is never restored either */
};

struct secret {
    char *kind, *placeholder;
    struct buf value; /* as the model would have read it */
    enum secret_origin origin;
    uint64_t last_body; /* the caller's: the number of the last body that held it, or 0 */

    /* The rest is secret_map.c's. */
    uint64_t tag;
    struct secret *next;
};

struct secret_map;

/* `stored` is from secret_map_json, or NULL. Only its key is taken; without one, a key is made. */
struct secret_map *secret_map_new(json_object *stored);
void secret_map_free(struct secret_map *map);

/* The entry for this value, which is added if it is new. NULL when the map is full. */
struct secret *secret_map_put(struct secret_map *map, const char *kind, const struct buf *value,
                              enum secret_origin origin);
size_t secret_map_count(const struct secret_map *map);
/* In the order in which they were added. */
struct secret *secret_map_at(const struct secret_map *map, size_t index);
/* Removes the entries from `count` on. */
void secret_map_truncate(struct secret_map *map, size_t count);

/* The restorable secret whose placeholder `text` starts with, or NULL. */
const struct secret *secret_map_match(const struct secret_map *map, const char *text, size_t len);
/* How many bytes at the end begin the placeholder of a restorable secret. */
size_t secret_map_partial(const struct secret_map *map, const char *text, size_t len);

/* "key", and "secrets" with a "kind" and a "value" each. The key and values are in hexadecimal. */
json_object *secret_map_json(const struct secret_map *map);
/* Appends the bytes of such a member. False if it is missing or malformed. */
bool secret_map_read_hex(json_object *object, const char *name, struct buf *out);
