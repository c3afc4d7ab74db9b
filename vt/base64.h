#pragma once

#include <stddef.h>

/* Decodes in place. The length, or 0 when the text is not base64. */
size_t vt_base64_decode(char *text);
