#include "backend/egress/inspect/audit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "backend/base/clock.h"
#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/egress/inspect/har.h"
#include "backend/egress/inspect/runs.h"
#include "backend/egress/inspect/scrub.h"

enum {
    SECRET_MIN = 4,
    HELD_MAX = 16 << 20,    /* of all the bodies in memory */
    BODIES_UNTIL = 1 << 29, /* the log's size */
    FLOWS_UNTIL = 1 << 30,
    HEADERS_MAX = 512,
    NOTES_MAX = 64,
};

/* A body, or one message. */
struct capture {
    struct buf start;
    uint64_t size;
};

struct half {
    json_object *headers; /* NULL once they are written */
    char *type, *encoding;
    uint64_t announced, total;
    struct capture body, message;
    bool body_written;
};

struct audit_flow {
    LIST_ENTRY(audit_flow) link;
    struct audit *audit;
    int64_t number, started;
    char *method, *url;
    struct half halves[2];
    unsigned notes;
};

struct audit {
    struct run run;
    struct scrub scrub;
    LIST_HEAD(, audit_flow) flows;
    int64_t flow_count;
    off_t log_size;
    size_t held;
    bool full, failing;
};

static void append(struct audit *audit, json_object *record)
{
    AUTO_BUF struct buf line = {0};
    buf_puts(&line, js_text(record, false));
    buf_u8(&line, '\n');
    if (fd_write_all(audit->run.log, line.data, line.len)) {
        audit->log_size += (off_t)line.len;
        audit->failing = false;
        return;
    }
    if (!audit->failing)
        log_line("the audit is losing records: %s", strerror(errno));
    audit->failing = true;
    /* Half a line would spoil the next one too. */
    if (ftruncate(audit->run.log, audit->log_size) < 0)
        fd_write_all(audit->run.log, "\n", 1);
}

/* Takes over `record`. */
static void write_record(struct audit *audit, json_object *record)
{
    AUTO_JS json_object *owned = record;
    if (audit->full)
        return;
    append(audit, owned);
    if (audit->log_size >= FLOWS_UNTIL) {
        AUTO_JS json_object *last = js_new("event", "full");
        js_set_int(last, "time", clock_wall_ms());
        append(audit, last);
        log_line("the audit's log has reached 1 GiB; nothing more is recorded");
        audit->full = true;
    }
}

/* "flow" comes first, where the HAR's writer looks for it. */
static json_object *new_record(const struct audit_flow *flow, const char *event)
{
    json_object *record = json_object_new_object();
    js_set_int(record, "flow", flow->number);
    js_set_str(record, "event", event);
    js_set_int(record, "time", clock_wall_ms());
    return record;
}

static void set_line(const struct audit *audit, json_object *record, const char *name,
                     const char *text)
{
    AUTO_FREE char *line = scrub_line(&audit->scrub, text);
    js_set_str(record, name, line);
}

struct audit *audit_open(json_object *settings, const char *session, struct err *err)
{
    const char *directory = js_str(settings, "directory", "");
    struct run run;
    if (!run_create(directory, session, &run, err)) {
        run_close(&run);
        return NULL;
    }
    runs_tidy(directory, js_int(settings, "max_runs", 0), js_int(settings, "max_age_seconds", 0));
    struct audit *audit = xcalloc(1, sizeof *audit);
    audit->run = run;
    audit->log_size = lseek(run.log, 0, SEEK_END);
    audit->scrub.finder = finder_new(false);
    js_strv(settings, "headers", &audit->scrub.headers);
    js_strv(settings, "query_parameters", &audit->scrub.parameters);
    return audit;
}

const char *audit_folder(const struct audit *audit)
{
    return audit ? audit->run.path : NULL;
}

int audit_log_fd(const struct audit *audit)
{
    return audit ? audit->run.diagnostics : -1;
}

void audit_add_secret(struct audit *audit, const char *variable, const char *value)
{
    if (audit && strlen(value) >= SECRET_MIN)
        finder_add_secret(audit->scrub.finder, variable, value);
}

void audit_finish(struct audit *audit)
{
    struct err err;
    if (!audit)
        return;
    while (!LIST_EMPTY(&audit->flows))
        audit_end(LIST_FIRST(&audit->flows), "the session ended");
    AUTO_JS json_object *last = js_new("event", "finish");
    js_set_int(last, "time", clock_wall_ms());
    js_set_int(last, "flows", audit->flow_count);
    append(audit, last);
    if (!har_write(audit->run.folder, &err))
        log_line("%s", err.text);
    run_close(&audit->run);
    finder_free(audit->scrub.finder);
    strv_free(&audit->scrub.headers);
    strv_free(&audit->scrub.parameters);
    free(audit);
}

struct audit_flow *audit_begin(struct audit *audit, const char *method, const char *url)
{
    if (!audit)
        return NULL;
    audit->flow_count++;
    if (audit->full)
        return NULL;
    struct audit_flow *flow = xmalloc(sizeof *flow);
    *flow = (struct audit_flow){.audit = audit,
                                .number = audit->flow_count,
                                .started = clock_wall_ms(),
                                .method = scrub_line(&audit->scrub, method),
                                .url = scrub_url(&audit->scrub, url)};
    for (size_t i = 0; i < COUNT(flow->halves); i++)
        flow->halves[i].headers = json_object_new_array();
    LIST_INSERT_HEAD(&audit->flows, flow, link);
    return flow;
}

void audit_header(struct audit_flow *flow, enum audit_side side, const char *name,
                  const char *value)
{
    if (!flow || !flow->halves[side].headers)
        return;
    struct half *half = &flow->halves[side];
    if (strcasecmp(name, "Content-Length") == 0) {
        half->announced = strtoull(value, NULL, 10);
    } else if (strcasecmp(name, "Content-Type") == 0 && !half->type) {
        half->type = xstrdup(value);
    } else if (strcasecmp(name, "Content-Encoding") == 0) {
        AUTO_FREE char *earlier = half->encoding;
        half->encoding = earlier ? xstrdup("several") : xstrdup(value);
    }
    if (js_len(half->headers) >= HEADERS_MAX)
        return;
    AUTO_FREE char *shown = scrub_header(&flow->audit->scrub, name, value);
    json_object *header = json_object_new_object();
    set_line(flow->audit, header, "name", name);
    js_set_str(header, "value", shown);
    json_object_array_add(half->headers, header);
}

static void write_head(struct audit_flow *flow, enum audit_side side, json_object *record)
{
    js_set(record, "headers", flow->halves[side].headers);
    flow->halves[side].headers = NULL;
    write_record(flow->audit, record);
}

void audit_request(struct audit_flow *flow)
{
    if (!flow || !flow->halves[AUDIT_REQUEST].headers)
        return;
    json_object *record = new_record(flow, "request");
    js_set_int(record, "time", flow->started);
    js_set_str(record, "method", flow->method);
    js_set_str(record, "url", flow->url);
    write_head(flow, AUDIT_REQUEST, record);
}

/* Keeps only an unbroken start: once a piece is left out, so are the later ones. */
static void capture_add(struct audit *audit, struct capture *capture, const char *bytes, size_t len)
{
    if (capture->start.len == capture->size && audit->log_size < BODIES_UNTIL) {
        size_t kept = zmin(len, zmin(SCRUB_TEXT_MAX - capture->start.len, HELD_MAX - audit->held));
        buf_add(&capture->start, bytes, kept);
        audit->held += kept;
    }
    capture->size += len;
}

static void capture_write(struct audit_flow *flow, struct capture *capture, struct scrub_body body,
                          json_object *record)
{
    body.bytes = capture->start.data;
    body.len = capture->start.len;
    body.size = capture->size;
    audit_request(flow);
    scrub_body(&flow->audit->scrub, &body, record);
    write_record(flow->audit, record);
    flow->audit->held -= capture->start.len;
    buf_free(&capture->start);
    capture->size = 0;
}

static void write_body(struct audit_flow *flow, enum audit_side side, bool broken_off)
{
    struct half *half = &flow->halves[side];
    if (half->body.size == 0)
        return;
    struct scrub_body body = {
        .type = half->type, .encoding = half->encoding, .broken_off = broken_off};
    half->body_written = true;
    capture_write(flow, &half->body, body,
                  new_record(flow, side == AUDIT_REQUEST ? "request-body" : "response-body"));
}

void audit_body_replaced(struct audit_flow *flow, size_t len)
{
    if (!flow)
        return;
    flow->halves[AUDIT_REQUEST].announced = len;
    free(flow->halves[AUDIT_REQUEST].encoding);
    flow->halves[AUDIT_REQUEST].encoding = NULL;
}

void audit_body(struct audit_flow *flow, enum audit_side side, const char *bytes, size_t len)
{
    if (!flow)
        return;
    struct half *half = &flow->halves[side];
    half->total += len;
    if (half->body_written)
        return;
    capture_add(flow->audit, &half->body, bytes, len);
    if (half->total == half->announced)
        write_body(flow, side, false);
}

void audit_response(struct audit_flow *flow, int status, const char *reason)
{
    if (!flow || !flow->halves[AUDIT_RESPONSE].headers)
        return;
    const struct half *request = &flow->halves[AUDIT_REQUEST];
    audit_request(flow);
    write_body(flow, AUDIT_REQUEST, request->total < request->announced);
    json_object *record = new_record(flow, "response");
    js_set_int(record, "status", status);
    set_line(flow->audit, record, "reason", reason ? reason : "");
    write_head(flow, AUDIT_RESPONSE, record);
}

static void write_message(struct audit_flow *flow, enum audit_side side, struct scrub_body body)
{
    json_object *record = new_record(flow, "message");
    js_set_bool(record, "sent", side == AUDIT_REQUEST);
    capture_write(flow, &flow->halves[side].message, body, record);
}

void audit_message(struct audit_flow *flow, enum audit_side side, bool binary, const char *bytes,
                   size_t len, bool last)
{
    if (!flow)
        return;
    capture_add(flow->audit, &flow->halves[side].message, bytes, len);
    if (last)
        write_message(flow, side, (struct scrub_body){.binary = binary});
}

void audit_note(struct audit_flow *flow, const char *text)
{
    if (!flow || flow->notes == NOTES_MAX)
        return;
    flow->notes++;
    audit_request(flow);
    json_object *record = new_record(flow, "note");
    set_line(flow->audit, record, "text", text);
    write_record(flow->audit, record);
}

void audit_end(struct audit_flow *flow, const char *error)
{
    if (!flow)
        return;
    audit_request(flow);
    for (enum audit_side side = AUDIT_REQUEST; side <= AUDIT_RESPONSE; side++) {
        struct half *half = &flow->halves[side];
        write_body(flow, side, error != NULL);
        if (half->message.size > 0)
            write_message(flow, side, (struct scrub_body){.broken_off = true});
        js_release(&half->headers);
        free(half->type);
        free(half->encoding);
    }
    json_object *record = new_record(flow, "end");
    js_set_int(record, "sent", (int64_t)flow->halves[AUDIT_REQUEST].total);
    js_set_int(record, "received", (int64_t)flow->halves[AUDIT_RESPONSE].total);
    if (error)
        set_line(flow->audit, record, "error", error);
    write_record(flow->audit, record);
    LIST_REMOVE(flow, link);
    free(flow->method);
    free(flow->url);
    free(flow);
}
