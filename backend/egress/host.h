/* Host names, parsed once and strictly, and the rules that match them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "backend/base/strv.h"

enum {
    HOST_NAME_SIZE = 254, /* with the NUL */
};

struct host {
    char name[HOST_NAME_SIZE]; /* lower case with no final dot; or an address, with no brackets */
    bool literal;              /* it is an address */
    unsigned port;
};

/*
 * ASCII labels, or an address as inet_pton reads it; IPv6 may be in brackets. What only some
 * resolvers take for an address (127.1, 0x7f000001) is refused. The port is set to 0.
 */
bool host_parse(const char *text, size_t len, struct host *host);
/* HOST or HOST:PORT. With a `default_port` of 0 the port is required. */
bool host_parse_authority(const char *text, size_t len, unsigned default_port, struct host *host);
/* Appends it as a URL has it. The port is left out if it is `default_port`. */
void host_write(const struct host *host, unsigned default_port, struct buf *out);

/* A name, or "*." and a name, but no address. `rule` gets it as host_matches wants it. */
bool host_parse_rule(const char *text, char rule[HOST_NAME_SIZE]);
/* "*.x.com" matches at any depth, but not "x.com". Both come from the parsers above. */
bool host_matches(const char *rule, const char *name);
/* The first of `rules` that matches, or NULL. */
const char *host_match_any(const struct strv *rules, const char *name);
