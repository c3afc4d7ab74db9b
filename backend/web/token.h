/* The token, and the passes that a browser gets for it. */
#pragma once

#include "backend/base/err.h"

#define TOKEN_FILE "web-token"

enum {
    TOKEN_LEN = 64, /* hexadecimal digits */
    TOKEN_PASS_S = 30 * 24 * 3600
};

struct token {
    char text[TOKEN_LEN + 1];
};

/*
 * A browser sends a host's cookies to all of its ports, so a pass has two halves: the cookie, and
 * a key that the page keeps where only its own origin can read. Both are signed with the token,
 * so they outlast a restart and none outlasts the token.
 */
struct pass {
    char cookie[TOKEN_LEN * 2], key[TOKEN_LEN + 1];
};

/* Makes the file if there is none. */
bool token_load(const char *path, struct token *token, struct err *err);
/* In constant time. Letter case and space around `given` do not count. */
bool token_matches(const struct token *token, const char *given);
void token_issue(const struct token *token, struct pass *pass);
/* A claim is a cookie's part before the dot. */
bool token_has_expired(const char *claim);
/* Whether the cookie is ours and has not expired. If so, `pass` is its pass. */
bool token_redeem(const struct token *token, const char *cookie, struct pass *pass);
/* In constant time, but for the length. */
bool token_equal(const char *secret, const char *given);
