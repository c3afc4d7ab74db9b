/* Gives each distinct byte string a small number, counting from 0. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "vt/buf.h"

/* All zeros is an empty table. */
struct intern {
    struct buf bytes;
    uint32_t *starts; /* where each string starts in `bytes`, and where the last one ends */
    uint32_t *slots;  /* an open hash table of numbers plus one */
    uint32_t count, slot_count;
};

void intern_free(struct intern *table);
uint32_t intern_add(struct intern *table, const void *bytes, size_t len);

/* Valid until the next intern_add. */
static inline const char *intern_bytes(const struct intern *table, uint32_t id)
{
    return table->bytes.data + table->starts[id];
}

static inline size_t intern_len(const struct intern *table, uint32_t id)
{
    return table->starts[id + 1] - table->starts[id];
}
