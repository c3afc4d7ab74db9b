/* A checkpoint is a version, the fields in the order of save.c, and this checksum of them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    VT_SAVE_VERSION = 1
};

/* It catches accidents only: every field is checked as if there were none. */
uint32_t vt_save_checksum(const void *bytes, size_t len);
