/* The network policy's decisions: may this host be reached, and may this address be dialled. */
#pragma once

#include <sys/socket.h>

#include "backend/base/js.h"
#include "backend/egress/host.h"

enum verdict_action {
    VERDICT_DENY,
    VERDICT_ALLOW,
    VERDICT_ASK,
};

struct route {
    struct host host; /* a port of 0 stands for 80, 443 and the port of `to` */
    struct host to;
    struct host as; /* unless its name is empty: what the other end is told that it is called */
};

/* All zeros denies everything. */
struct net_policy {
    enum verdict_action fallback;
    struct strv allow, deny;
    struct strv *ceilings; /* a host must match a rule of each */
    size_t ceiling_count;
    struct route *routes; /* the first that fits is taken */
    size_t route_count;
};

struct verdict {
    enum verdict_action action;
    const char *why;           /* a static phrase, such as "it is on the deny list" */
    const struct route *route; /* of an allowed host, or NULL; it points into the policy */
};

/* As docs/proxy.md gives it. On failure, `policy` denies everything. */
bool net_policy_read(json_object *json, struct net_policy *policy, struct err *err);
void net_policy_free(struct net_policy *policy);

/* In this order: deny, ceilings, routes, the port, a literal address, allow, the default. */
struct verdict verdict_for_host(const struct net_policy *policy, const struct host *host);
/* NULL for a public address. Otherwise a static word for what it is, such as "loopback". */
const char *verdict_for_address(const struct sockaddr *address);
