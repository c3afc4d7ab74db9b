#include "config.h"

#include "backend/egress/inspect/har.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/egress/inspect/escape.h"
#include "backend/egress/inspect/runs.h"

#define FLOW_START "{\"flow\":"

struct line {
    int64_t flow;
    off_t offset;
    size_t len;
};

struct writer {
    FILE *log, *har;
    struct buf lines; /* of `struct line` */
    struct buf text;
    size_t entries;
    bool cut_off; /* the log says that it has stopped */
};

/* The records of a flow that occur once. */
enum {
    REQUEST,
    REQUEST_BODY,
    RESPONSE,
    RESPONSE_BODY,
    END,
    PARTS
};

static void close_file(FILE **file)
{
    if (*file)
        fclose(*file);
}

static FILE *open_file(int folder, const char *name, int flags, const char *mode)
{
    AUTO_CLOSE int fd = openat(folder, name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    FILE *file = fd < 0 ? NULL : fdopen(fd, mode);
    if (file)
        fd_take(&fd);
    return file;
}

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    if (a->flow != b->flow)
        return a->flow < b->flow ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static bool index_log(struct writer *writer, struct err *err)
{
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    off_t offset = 0;
    for (ssize_t len; (len = getline(&text, &size, writer->log)) > 0; offset += len) {
        if (text_starts(text, FLOW_START)) {
            struct line line = {strtoll(text + strlen(FLOW_START), NULL, 10), offset, len};
            buf_add(&writer->lines, &line, sizeof line);
            continue;
        }
        AUTO_JS json_object *record = js_parse(text, len);
        if (js_int(record, "version", 0) > RUN_LOG_VERSION)
            return fail(err, RUN_LOG " is from a newer abx-tui");
        writer->cut_off |= strcmp(js_str(record, "event", ""), "full") == 0;
    }
    if (writer->lines.len > 0)
        qsort(writer->lines.data, writer->lines.len / sizeof(struct line), sizeof(struct line),
              compare_lines);
    return !ferror(writer->log) || fail_errno(err, "cannot read " RUN_LOG);
}

static json_object *read_record(struct writer *writer, const struct line *line)
{
    char *room = buf_room(&writer->text, line->len);
    bool whole = pread(fileno(writer->log), room, line->len, line->offset) == (ssize_t)line->len;
    return whole ? js_parse(room, line->len) : NULL;
}

static const char *header_value(json_object *record, const char *name)
{
    js_each(header, js_get(record, "headers"))
        if (strcasecmp(js_str(header, "name", ""), name) == 0)
            return js_str(header, "value", "");
    return "";
}

static void copy_member(json_object *to, const char *as, json_object *from, const char *name)
{
    if (js_get(from, name))
        js_set(to, as, json_object_get(js_get(from, name)));
}

static void set_unescaped(json_object *pair, const char *name, const char *text, size_t len)
{
    AUTO_BUF struct buf plain = {0};
    AUTO_BUF struct buf clean = {0};
    escape_undo(text, len, ESCAPE_PERCENT | ESCAPE_PLUS, &plain);
    text_clean(plain.data, plain.len, "\t\r\n", &clean);
    js_set_str(pair, name, buf_str(&clean));
}

static json_object *describe_query(const char *url)
{
    json_object *pairs = json_object_new_array();
    for (const char *at = strchr(url, '?'); at && *at;) {
        size_t len = strcspn(++at, "&"), name_len = strcspn(at, "&=");
        size_t value_at = zmin(name_len + 1, len);
        if (len > 0) {
            json_object *pair = json_object_new_object();
            set_unescaped(pair, "name", at, name_len);
            set_unescaped(pair, "value", at + value_at, len - value_at);
            json_object_array_add(pairs, pair);
        }
        at += len;
    }
    return pairs;
}

/* What a request and a response have in common. */
static json_object *describe_message(json_object *head, int64_t body_size)
{
    json_object *message = js_new("httpVersion", "HTTP/1.1");
    js_set(message, "cookies", json_object_new_array());
    js_set(message, "headers", json_object_new_array());
    copy_member(message, "headers", head, "headers");
    js_set_int(message, "headersSize", -1);
    js_set_int(message, "bodySize", body_size);
    return message;
}

static json_object *describe_body(json_object *head, json_object *body, const char *encoding_name)
{
    json_object *content = js_new("mimeType", header_value(head, "Content-Type"));
    js_set_str(content, "text", "");
    copy_member(content, "text", body, "text");
    copy_member(content, encoding_name, body, "encoding");
    copy_member(content, "comment", body, "comment");
    return content;
}

static json_object *describe_request(json_object *const *parts)
{
    const char *url = js_str(parts[REQUEST], "url", "");
    json_object *request = describe_message(parts[REQUEST], js_int(parts[END], "sent", -1));
    js_set_str(request, "method", js_str(parts[REQUEST], "method", ""));
    js_set_str(request, "url", url);
    js_set(request, "queryString", describe_query(url));
    if (parts[REQUEST_BODY])
        js_set(request, "postData",
               describe_body(parts[REQUEST], parts[REQUEST_BODY], "_encoding"));
    return request;
}

static json_object *describe_response(json_object *const *parts)
{
    json_object *response = describe_message(parts[RESPONSE], js_int(parts[END], "received", -1));
    json_object *content = describe_body(parts[RESPONSE], parts[RESPONSE_BODY], "encoding");
    js_set_int(response, "status", js_int(parts[RESPONSE], "status", 0));
    js_set_str(response, "statusText", js_str(parts[RESPONSE], "reason", ""));
    js_set_str(response, "redirectURL", header_value(parts[RESPONSE], "Location"));
    js_set_int(content, "size", js_int(parts[RESPONSE_BODY], "size", 0));
    js_set(response, "content", content);
    copy_member(response, "_error", parts[END], "error");
    if (!parts[END])
        js_set_str(response, "_error", "the log ends before this flow does");
    return response;
}

static json_object *describe_entry(json_object *const *parts, const char *notes)
{
    int64_t started = js_int(parts[REQUEST], "time", 0);
    int64_t answered = js_int(parts[RESPONSE], "time", js_int(parts[END], "time", started));
    int64_t ended = js_int(parts[END], "time", answered);
    /* The clock may have been set back. */
    int64_t wait = answered > started ? answered - started : 0;
    int64_t receive = ended > answered ? ended - answered : 0;
    char date[32];
    struct tm fields = {0};
    gmtime_r(&(time_t){started / 1000}, &fields);
    strftime(date, sizeof date, "%FT%T", &fields);
    AUTO_FREE char *stamp = xasprintf("%s.%03dZ", date, (int)(started % 1000));

    json_object *entry = js_new("startedDateTime", stamp), *timings = json_object_new_object();
    js_set_int(timings, "send", 0);
    js_set_int(timings, "wait", wait);
    js_set_int(timings, "receive", receive);
    js_set_int(entry, "time", wait + receive);
    js_set(entry, "request", describe_request(parts));
    js_set(entry, "response", describe_response(parts));
    js_set(entry, "cache", json_object_new_object());
    js_set(entry, "timings", timings);
    if (*notes)
        js_set_str(entry, "comment", notes);
    return entry;
}

/* In the form that browsers' developer tools read. */
static void write_message(struct writer *writer, json_object *record, bool first)
{
    AUTO_JS json_object *message = js_new("type", js_bool(record, "sent") ? "send" : "receive");
    js_set(message, "time", json_object_new_double((double)js_int(record, "time", 0) / 1000));
    js_set_int(message, "opcode", js_get(record, "encoding") ? 2 : 1);
    js_set_str(message, "data", "");
    copy_member(message, "data", record, "text");
    copy_member(message, "comment", record, "comment");
    fprintf(writer->har, "%s%s",
            first ? "\"_resourceType\":\"websocket\",\"_webSocketMessages\":[" : ",",
            js_text(message, false));
}

/* A WebSocket's messages have no bound, so they are written as they are read, ahead of the rest. */
static void write_entry(struct writer *writer, const struct line *lines, size_t count)
{
    static const char *const events[PARTS] = {"request", "request-body", "response",
                                              "response-body", "end"};
    json_object *parts[PARTS] = {[REQUEST] = read_record(writer, &lines[0])};
    AUTO_BUF struct buf notes = {0};
    size_t messages = 0;
    if (!js_get(parts[REQUEST], "url")) {
        js_release(&parts[REQUEST]);
        return;
    }
    fputs(writer->entries++ ? ",\n{" : "\n{", writer->har);
    for (size_t i = 1; i < count; i++) {
        AUTO_JS json_object *record = read_record(writer, &lines[i]);
        const char *event = js_str(record, "event", "");
        if (strcmp(event, "message") == 0)
            write_message(writer, record, messages++ == 0);
        else if (strcmp(event, "note") == 0)
            buf_printf(&notes, "%s%s", notes.len ? "; " : "", js_str(record, "text", ""));
        for (size_t part = 0; part < PARTS; part++)
            if (!parts[part] && strcmp(event, events[part]) == 0)
                parts[part] = json_object_get(record);
    }
    AUTO_JS json_object *entry = describe_entry(parts, buf_str(&notes));
    fprintf(writer->har, "%s%s", messages ? "]," : "", js_text(entry, false) + strlen("{"));
    for (size_t part = 0; part < PARTS; part++)
        js_release(&parts[part]);
}

static void write_document(struct writer *writer)
{
    const struct line *lines = (const struct line *)(void *)writer->lines.data;
    size_t count = writer->lines.len / sizeof *lines;
    fprintf(writer->har,
            "{\"log\":{\"version\":\"1.2\",\"creator\":{\"name\":\"abx-tui\",\"version\":\"%s\"},"
            "%s\"entries\":[",
            PACKAGE_VERSION,
            writer->cut_off ? "\"comment\":\"the log was full; later flows are missing\"," : "");
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && lines[next].flow == lines[first].flow)
            next++;
        write_entry(writer, lines + first, next - first);
    }
    fputs("\n]}}\n", writer->har);
}

bool har_write(int folder, struct err *err)
{
    unlinkat(folder, RUN_HAR_PART, 0);
    CLEANUP(close_file) FILE *log = open_file(folder, RUN_LOG, O_RDONLY, "r");
    CLEANUP(close_file)
    FILE *har = log ? open_file(folder, RUN_HAR_PART, O_WRONLY | O_CREAT | O_EXCL, "w") : NULL;
    struct writer writer = {.log = log, .har = har};
    bool ok = har ? index_log(&writer, err) : fail_errno(err, "cannot write " RUN_HAR);
    if (ok) {
        write_document(&writer);
        if (fflush(har) != 0 || ferror(har) || renameat(folder, RUN_HAR_PART, folder, RUN_HAR) < 0)
            ok = fail_errno(err, "cannot write " RUN_HAR);
    }
    if (!ok)
        unlinkat(folder, RUN_HAR_PART, 0);
    buf_free(&writer.lines);
    buf_free(&writer.text);
    return ok;
}
