#include "backend/egress/http.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static int on_text(llhttp_t *parser, const char *bytes, size_t len)
{
    struct http *http = parser->data;
    if (http->reached == STEP_WAIT)
        buf_add(&http->text, bytes, len);
    return memchr(bytes, '\0', len) ? HPE_USER : 0;
}

/* The text becomes the first line's part, then names and values, each ended by a NUL. */
static int on_name(llhttp_t *parser, const char *bytes, size_t len)
{
    struct http *http = parser->data;
    if (http->reached == STEP_WAIT && !http->in_name)
        buf_u8(&http->text, '\0');
    http->in_name = true;
    return on_text(parser, bytes, len);
}

static int on_name_end(llhttp_t *parser)
{
    struct http *http = parser->data;
    if (http->reached != STEP_WAIT)
        return 0;
    if (!http->in_name)
        return -1;
    buf_u8(&http->text, '\0');
    http->in_name = false;
    http->field_count++;
    return 0;
}

static int on_head(llhttp_t *parser)
{
    struct http *http = parser->data;
    bool request = parser->type == HTTP_REQUEST;
    int status = http->status = parser->status_code;
    http->method = request ? llhttp_method_name(parser->method) : NULL;
    http->chunked = parser->flags & F_CHUNKED;
    http->sized = parser->flags & F_CONTENT_LENGTH;
    http->length = parser->content_length;
    http->is_old = parser->http_minor == 0;
    if (http->bodiless || (!request && (status < 200 || status == 204 || status == 304)))
        parser->flags |= F_SKIPBODY;
    else
        http->has_body = http->chunked || (http->sized ? http->length > 0 : !request);
    http->keep_alive = llhttp_should_keep_alive(parser);
    http->reached = STEP_HEAD;
    return HPE_PAUSED;
}

static int on_body(llhttp_t *parser, const char *bytes, size_t len)
{
    buf_add(((struct http *)parser->data)->body, bytes, len);
    return 0;
}

static int on_end(llhttp_t *parser)
{
    ((struct http *)parser->data)->reached = STEP_END;
    return HPE_PAUSED;
}

void http_free(struct http *http)
{
    buf_free(&http->text);
    free(http->fields);
    *http = (struct http){0};
}

void http_begin(struct http *http, llhttp_type_t type)
{
    static const llhttp_settings_t settings = {
        .on_url = on_text,
        .on_status = on_text,
        .on_header_field = on_name,
        .on_header_field_complete = on_name_end,
        .on_header_value = on_text,
        .on_headers_complete = on_head,
        .on_body = on_body,
        .on_message_complete = on_end,
    };
    http_free(http);
    llhttp_init(&http->parser, type, &settings);
    http->parser.data = http;
}

static enum http_step refuse(struct http *http, const char *why)
{
    http->error = why;
    return STEP_BAD;
}

static bool is_token(const char *text)
{
    for (; *text; text++)
        if (!isalnum((uint8_t)*text) && *text != '-' && !strchr("!#$%&'*+.^_`|~", *text))
            return false;
    return true;
}

/* What llhttp lets pass depends on its version and build, so what matters is checked again. */
static enum http_step finish_head(struct http *http)
{
    if (http->field_count > HTTP_FIELDS_MAX)
        return refuse(http, "it has more than 256 headers");
    char *at = http->line = buf_str(&http->text);
    if (memchr(at, '\r', http->text.len) || memchr(at, '\n', http->text.len))
        return refuse(http, "a header has a line break in it");
    if (http->parser.http_major != 1 || (http->method && strpbrk(at, " \t\f#")))
        return refuse(http, "its first line is not HTTP/1");
    http->fields = xcalloc(http->field_count + 1, sizeof *http->fields);
    at += strlen(at);
    for (struct field *field = http->fields; field < http->fields + http->field_count; field++) {
        field->name = at + 1;
        field->value = field->name + strlen(field->name) + 1;
        at = field->value + strlen(field->value);
        for (char *end = at; end > field->value && (end[-1] == ' ' || end[-1] == '\t');)
            *--end = '\0';
        if (!*field->name || !is_token(field->name))
            return refuse(http, "a header's name is malformed");
    }
    size_t codings = http_count(http, "transfer-encoding");
    if (codings > 0 && (codings > 1 || !http->chunked || http->sized ||
                        strcasecmp(http_get(http, "transfer-encoding"), "chunked") != 0))
        return refuse(http, "its Transfer-Encoding is not plainly chunked");
    return STEP_HEAD;
}

static enum http_step at_end_of_stream(struct http *http, const struct stream *from)
{
    if (http->head_size == 0)
        return STEP_CLOSED;
    bool runs_to_end = http->reached == STEP_HEAD && !http->chunked && !http->sized;
    return runs_to_end && !from->cut ? STEP_END : refuse(http, "it was cut short");
}

/* STEP_BODY also stands for a part of the head. */
static enum http_step read_some(struct http *http, struct stream *from, struct buf *body)
{
    if (http->paused)
        llhttp_resume(&http->parser);
    else if (from->in.len == 0)
        stream_fill(from);
    if (from->in.len == 0 && !http->paused)
        return from->ended ? at_end_of_stream(http, from) : STEP_WAIT;

    bool in_head = http->reached == STEP_WAIT;
    const char *bytes = from->in.len > 0 ? from->in.data : "";
    http->body = body;
    llhttp_errno_t result = llhttp_execute(&http->parser, bytes, from->in.len);
    http->paused = result == HPE_PAUSED;
    if (result != HPE_OK && !http->paused && http->parser.http_major == 2)
        return refuse(http, "it is HTTP/2, and this proxy speaks only HTTP/1");
    if (result != HPE_OK && !http->paused)
        return refuse(http, http->parser.reason ? http->parser.reason : "it is malformed");
    size_t used =
        http->paused ? (size_t)(llhttp_get_error_pos(&http->parser) - bytes) : from->in.len;
    stream_take(from, used);
    if (!in_head)
        return http->reached == STEP_END ? STEP_END : STEP_BODY;
    http->head_size += used;
    if (http->head_size > HTTP_HEAD_MAX)
        return refuse(http, "its headers are longer than 64 KiB");
    return http->paused ? finish_head(http) : STEP_BODY;
}

enum http_step http_read(struct http *http, struct stream *from, struct buf *body)
{
    enum http_step step;
    do
        step = read_some(http, from, body);
    while (step == STEP_BODY && http->reached == STEP_WAIT);
    return step;
}

const char *http_get(const struct http *http, const char *name)
{
    for (size_t i = 0; i < http->field_count; i++)
        if (strcasecmp(http->fields[i].name, name) == 0)
            return http->fields[i].value;
    return NULL;
}

size_t http_count(const struct http *http, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < http->field_count; i++)
        count += strcasecmp(http->fields[i].name, name) == 0;
    return count;
}

bool http_lists(const struct http *http, const char *name, const char *token)
{
    for (size_t i = 0; i < http->field_count; i++) {
        if (strcasecmp(http->fields[i].name, name) != 0)
            continue;
        for (const char *at = http->fields[i].value; *(at += strspn(at, ", \t"));) {
            size_t len = strcspn(at, ", \t");
            if (strncasecmp(at, token, len) == 0 && !token[len])
                return true;
            at += len;
        }
    }
    return false;
}

bool http_is_local(const struct http *http, const char *name)
{
    static const char *const names[] = {
        "connection",
        "content-length",
        "expect",
        "host",
        "keep-alive",
        "proxy-authenticate",
        "proxy-authorization",
        "proxy-connection",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
    };
    for (size_t i = 0; i < COUNT(names); i++)
        if ((*name | 0x20) == *names[i] && strcasecmp(name, names[i]) == 0)
            return true;
    return http_lists(http, "connection", name);
}

void http_write_field(struct buf *out, const char *name, const char *value)
{
    buf_puts(out, name);
    buf_puts(out, ": ");
    buf_puts(out, value);
    buf_puts(out, "\r\n");
}

void http_write_body(struct buf *out, const struct buf *piece, bool chunked, bool last)
{
    if (piece->len > 0) {
        buf_room(out, piece->len + 32);
        if (chunked)
            buf_printf(out, "%zx\r\n", piece->len);
        buf_add(out, piece->data, piece->len);
        if (chunked)
            buf_puts(out, "\r\n");
    }
    if (chunked && last)
        buf_puts(out, "0\r\n\r\n");
}
