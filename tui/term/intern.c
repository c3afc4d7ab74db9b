#include "tui/term/intern.h"

#include <stdlib.h>
#include <string.h>

void intern_free(struct intern *table)
{
    buf_free(&table->bytes);
    free(table->starts);
    free(table->slots);
    *table = (struct intern){0};
}

static uint32_t hash_bytes(const char *bytes, size_t len)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t hash = len;
    for (uint32_t word; len >= sizeof word; bytes += sizeof word, len -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = ((hash >> 32 | hash << 32) ^ word) * odd;
    }
    for (; len; len--)
        hash = ((hash >> 32 | hash << 32) ^ (uint8_t)*bytes++) * odd;
    return hash >> 32;
}

/* The slot that holds the string, or the empty one where it belongs. */
static uint32_t *find_slot(const struct intern *table, const void *bytes, size_t len)
{
    for (uint32_t at = hash_bytes(bytes, len);; at++) {
        uint32_t *slot = &table->slots[at & (table->slot_count - 1)];
        if (!*slot || (intern_len(table, *slot - 1) == len &&
                       memcmp(intern_bytes(table, *slot - 1), bytes, len) == 0))
            return slot;
    }
}

static void grow(struct intern *table)
{
    table->slot_count = table->slot_count ? table->slot_count * 2 : 64;
    free(table->slots);
    table->slots = xcalloc(table->slot_count, sizeof *table->slots);
    table->starts = xrealloc(table->starts, table->slot_count / 2 + 1, sizeof *table->starts);
    table->starts[0] = 0;
    buf_room(&table->bytes, 1);
    for (uint32_t id = 0; id < table->count; id++)
        *find_slot(table, intern_bytes(table, id), intern_len(table, id)) = id + 1;
}

uint32_t intern_add(struct intern *table, const void *bytes, size_t len)
{
    if (table->count >= table->slot_count / 2)
        grow(table);
    uint32_t *slot = find_slot(table, bytes, len);
    if (!*slot) {
        buf_add(&table->bytes, bytes, len);
        *slot = ++table->count;
        table->starts[table->count] = table->bytes.len;
    }
    return *slot - 1;
}
