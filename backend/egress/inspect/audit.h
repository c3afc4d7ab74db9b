/*
 * The record of one run's traffic: docs/audit.md. Every function here takes NULL for an audit or
 * a flow and then does nothing, so that callers need not ask whether there is one.
 */
#pragma once

#include "backend/base/js.h"

enum audit_side {
    AUDIT_REQUEST, /* from the sandbox */
    AUDIT_RESPONSE,
};

struct audit;
struct audit_flow;

/*
 * `settings` has "directory", "max_runs", "max_age_seconds", "headers" and "query_parameters".
 * Makes the run's folder and tidies the older ones, for which it may fork: call it before
 * confinement. Afterwards it only reads, creates, renames and removes files in audit_folder().
 */
struct audit *audit_open(json_object *settings, const char *session, struct err *err);
const char *audit_folder(const struct audit *audit);
/* The run's proxy.log, open for appending. It stays the audit's: dup2 it. */
int audit_log_fd(const struct audit *audit);
/* A real key or password of ours, which is redacted wherever it turns up. Both are copied. */
void audit_add_secret(struct audit *audit, const char *variable, const char *value);
/* Ends the flows that are still open, which frees them; writes flows.har; and frees the audit. */
void audit_finish(struct audit *audit);

/* `url` is absolute. For a refused CONNECT, it is https://HOST:PORT/. */
struct audit_flow *audit_begin(struct audit *audit, const char *method, const char *url);
void audit_header(struct audit_flow *flow, enum audit_side side, const char *name,
                  const char *value);
/* After the last header of the request. From here on, a crash does not lose the flow. */
void audit_request(struct audit_flow *flow);
/* After the last header of the response, which may be a refusal of our own. Not for 100. */
void audit_response(struct audit_flow *flow, int status, const char *reason);
/* The next piece of a body, with the chunking removed and the Content-Encoding left on. */
void audit_body(struct audit_flow *flow, enum audit_side side, const char *bytes, size_t len);
/* Before any of it: the request's body is this long and not encoded, whatever its headers said. */
void audit_body_replaced(struct audit_flow *flow, size_t len);
/* The next piece of a WebSocket message's payload, unmasked. `last` ends the message. */
void audit_message(struct audit_flow *flow, enum audit_side side, bool binary, const char *bytes,
                   size_t len, bool last);
/* A remark for the record, such as why it was refused or what was redacted. */
void audit_note(struct audit_flow *flow, const char *text);
/* Frees the flow. `error` is NULL when it was completed. */
void audit_end(struct audit_flow *flow, const char *error);
