/* Where a spec lets its sandbox go, in the proxy's terms. These are pure functions. */
#pragma once

#include "backend/config/spec.h"
#include "backend/egress/verdict.h"

/* What the host's loopback is called in a sandbox, whose own has the usual names. */
#define REACH_HOST_ALIAS "host.abx.internal"

/* HOST[:PORT]=ADDRESS:PORT */
bool reach_parse_route(const char *text, struct route *route, struct err *err);
/* The caller frees it. */
char *reach_route_text(const struct route *route);
/* [HOST_PORT:]PORT. Without the first, `host_port` is 0. */
bool reach_parse_forward(const char *text, unsigned *port, unsigned *host_port, struct err *err);
/* The host and port of an http or https address. `rest` is where its path begins. */
bool reach_parse_url(const char *url, struct host *host, const char **rest);

/* The proxy's policy: docs/proxy.md. */
json_object *reach_policy(const struct spec *spec);
/* What that policy says of a host, on the port for HTTPS. `why` is static. */
enum verdict_action reach_verdict(const struct spec *spec, const char *name, const char **why);
