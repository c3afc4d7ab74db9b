/* Host names and URLs, and the rest of what the proxy reads from a request by itself. */
#include <arpa/inet.h>
#include <assert.h>
#include <string.h>

#include "backend/egress/keys.h"
#include "backend/egress/push.h"
#include "backend/egress/url.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len);

static void check_host(const struct host *host)
{
    struct in_addr address;
    assert(!host->name[strspn(host->name, "abcdefghijklmnopqrstuvwxyz0123456789-_.:")]);
    assert(host->literal || (!inet_aton(host->name, &address) && !strchr(host->name, ':')));
    assert(host->port > 0 && host->port <= UINT16_MAX);

    AUTO_BUF struct buf text = {0};
    struct host again;
    host_write(host, 0, &text);
    assert(host_parse_authority(text.data, text.len, 0, &again));
    assert(strcmp(again.name, host->name) == 0 && again.port == host->port);

    const char *dot = strrchr(host->name, '.');
    assert(host_matches("*.a", host->name) == (dot && strcmp(dot, ".a") == 0));
}

static void check_keys(const char *text)
{
    struct key key = {"a", "KEY", "stand-in", "\1real"};
    struct keys keys = {&key, 1};
    for (int elsewhere = 0; elsewhere < 2; elsewhere++) {
        AUTO_BUF struct buf out = {0};
        struct swap swap;
        swap_begin(&swap, &keys, elsewhere ? "b" : "a");
        swap_path(&swap, text, &out);
        assert(swap.used || strcmp(buf_str(&out), text) == 0);
        swap_header(&swap, "Authorization", text, &out);
        swap_header(&swap, text, text, &out);
        assert(!elsewhere || !swap.used);
        swap_free(&swap);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len)
{
    AUTO_BUF struct buf text = {0}, branch = {0}, report = {0};
    AUTO_STRV struct strv globs = {0};
    struct host host;
    struct url url;
    char rule[HOST_NAME_SIZE];
    if (host_parse_authority((const char *)bytes, len, 443, &host))
        check_host(&host);
    buf_add(&text, bytes, len);
    if (url_parse(buf_str(&text), &url))
        check_host(&url.host);
    if (host_parse_rule(text.data, rule))
        assert(host_matches(rule, rule) && !host_matches(rule, ""));
    check_keys(text.data);
    strv_add(&globs, "ma*");
    push_read(&text, &globs, &branch, &report);
    return 0;
}
