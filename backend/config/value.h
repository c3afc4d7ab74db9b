/* The kinds of value that options take, read from text and written back. */
#pragma once

#include <stdint.h>

#include "backend/base/err.h"
#include "vt/buf.h"

enum value_kind {
    VALUE_COUNT,
    VALUE_BYTES,  /* 512m, 1.5g, 4GiB */
    VALUE_MILLIS, /* a decimal number, held in thousandths */
    VALUE_CHOICE, /* an index into `choices` */
    VALUE_SWITCH, /* on or off, and YAML's other words for them */
};

struct value_type {
    enum value_kind kind;
    int64_t min, max;
    const char *choices; /* "one|two|three" */
};

/* Letter case and surrounding spaces do not matter. The error says what was expected. */
bool value_parse(const struct value_type *type, const char *text, int64_t *value, struct err *err);
void value_format(const struct value_type *type, int64_t value, struct buf *out);
