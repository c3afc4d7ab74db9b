/* Recognises a request that carries a checksum of its own body, and so must not be rewritten. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether a JSON body has Anthropic's billing line with a "cch=" in it. */
bool checksum_is_in(const char *body, size_t len);
