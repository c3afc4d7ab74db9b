/* Adds up the token counts that model replies report, as the bytes pass, in constant memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct token_total {
    int64_t input; /* cached input included */
    int64_t output;
};

struct tokens;

/*
 * For one reply's body (JSON or server-sent events), or for the payloads of all messages that one
 * WebSocket receives. `encoding` is the Content-Encoding, or NULL. `total` must outlive it.
 */
struct tokens *tokens_new(struct token_total *total, const char *encoding);
/* Takes pieces of any size, with the chunking removed. True when the total has changed. */
bool tokens_feed(struct tokens *tokens, const char *bytes, size_t len);
/* NULL is allowed. */
void tokens_free(struct tokens *tokens);
