#include "backend/egress/refusal.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "backend/base/log.h"
#include "backend/egress/inspect/audit.h"
#include "backend/egress/url.h"

void record_request(struct peer *peer)
{
    const struct http *request = &peer->request;
    if (!peer->proxy->audit || peer->flow || !request->method)
        return;
    AUTO_BUF struct buf url = {0};
    bool connect = strcmp(request->method, "CONNECT") == 0, secure = connect || peer->secure;
    buf_puts(&url, secure ? "https://" : "http://");
    host_write(&peer->entry->host, connect ? 0 : url_default_port(secure), &url);
    buf_printf(&url, "%s%s", *peer->path == '/' ? "" : "/", peer->path);
    peer->flow = audit_begin(peer->proxy->audit, request->method, buf_str(&url));
    for (size_t i = 0; i < request->field_count; i++)
        audit_header(peer->flow, AUDIT_REQUEST, request->fields[i].name, request->fields[i].value);
    audit_request(peer->flow);
}

void refuse_with(struct peer *peer, int status, const char *text, const char *type,
                 const struct buf *body)
{
    AUTO_FREE char *reason = xasprintf("abx-tui: %s", text);
    for (char *at = reason; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
    const char *method = peer->request.method;
    struct buf *out = &peer->client->out;
    buf_printf(out, "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n", status, reason,
               type, body->len);
    buf_puts(out, "Connection: close\r\n\r\n");
    if (!method || strcmp(method, "HEAD") != 0)
        buf_add(out, body->data, body->len);

    if (status < 500)
        proxy_refused(peer->proxy, text);
    else
        log_line("%s", text);
    if (status != 400)
        record_request(peer);
    audit_header(peer->flow, AUDIT_RESPONSE, "Content-Type", type);
    audit_response(peer->flow, status, reason);
    audit_body(peer->flow, AUDIT_RESPONSE, body->data, body->len);
    audit_note(peer->flow, text);
    audit_end(peer->flow, NULL);
    peer->flow = NULL;
    peer_enter(peer, PEER_CLOSING);
}

void refuse(struct peer *peer, int status, const char *remedy, const char *format, ...)
{
    char text[768];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    AUTO_BUF struct buf body = {0};
    buf_printf(&body, "abx-tui: %s.%s%s\n", text, remedy ? " " : "", remedy ? remedy : "");
    refuse_with(peer, status, text, "text/plain; charset=utf-8", &body);
}
