#include "backend/egress/host.h"

#include <arpa/inet.h>
#include <string.h>

#include "backend/base/text.h"

#define DIGITS "0123456789"

enum {
    LABEL_MAX = 63
};

static bool parse_address(int family, const char *text, struct host *host)
{
    struct in6_addr address;
    host->literal = inet_pton(family, text, &address) == 1 &&
                    inet_ntop(family, &address, host->name, sizeof host->name);
    return host->literal;
}

/* The URL standard's test for a name that is read as an IPv4 address. */
static bool is_number(const char *label)
{
    if (text_starts(label, "0x"))
        return !label[2 + strspn(label + 2, DIGITS "abcdef")];
    return !label[strspn(label, DIGITS)];
}

static bool is_name(const char *name)
{
    for (;;) {
        size_t len = strspn(name, "abcdefghijklmnopqrstuvwxyz-_" DIGITS);
        if (len == 0 || len > LABEL_MAX || (name[len] && name[len] != '.'))
            return false;
        if (!name[len])
            return !is_number(name);
        name += len + 1;
    }
}

bool host_parse(const char *text, size_t len, struct host *host)
{
    char lower[HOST_NAME_SIZE];
    *host = (struct host){0};
    bool dot = len > 0 && text[len - 1] == '.';
    len -= dot;
    if (len == 0 || len >= sizeof lower || memchr(text, '\0', len))
        return false;
    for (size_t i = 0; i < len; i++)
        lower[i] = text[i] >= 'A' && text[i] <= 'Z' ? (char)(text[i] - 'A' + 'a') : text[i];
    lower[len] = '\0';

    if (is_name(lower)) {
        memcpy(host->name, lower, len);
        return true;
    }
    if (dot)
        return false;
    if (lower[0] == '[' && lower[len - 1] == ']') {
        lower[len - 1] = '\0';
        return parse_address(AF_INET6, lower + 1, host);
    }
    return parse_address(AF_INET, lower, host) || parse_address(AF_INET6, lower, host);
}

static unsigned parse_port(const char *text, size_t len)
{
    unsigned port = 0;
    for (size_t i = 0; i < len; i++) {
        if (text[i] < '0' || text[i] > '9' || i >= 5)
            return 0;
        port = port * 10 + (unsigned)(text[i] - '0');
    }
    return port <= UINT16_MAX ? port : 0;
}

bool host_parse_authority(const char *text, size_t len, unsigned default_port, struct host *host)
{
    size_t end = 0;
    if (len > 0 && text[0] == '[')
        while (end < len && text[end] != ']')
            end++;
    while (end < len && text[end] != ':')
        end++;
    if (!host_parse(text, end, host))
        return false;
    host->port = end < len ? parse_port(text + end + 1, len - end - 1) : default_port;
    return host->port != 0;
}

void host_write(const struct host *host, unsigned default_port, struct buf *out)
{
    if (strchr(host->name, ':'))
        buf_printf(out, "[%s]", host->name);
    else
        buf_puts(out, host->name);
    if (host->port != default_port)
        buf_printf(out, ":%u", host->port);
}

bool host_parse_rule(const char *text, char rule[HOST_NAME_SIZE])
{
    struct host host;
    size_t star = text_starts(text, "*.") ? 2 : 0;
    if (!host_parse(text + star, strlen(text + star), &host) || host.literal ||
        star + strlen(host.name) >= HOST_NAME_SIZE)
        return false;
    memcpy(rule, "*.", star); // NOLINT(bugprone-not-null-terminated-result)
    memcpy(rule + star, host.name, strlen(host.name) + 1);
    return true;
}

bool host_matches(const char *rule, const char *name)
{
    if (rule[0] != '*')
        return strcmp(rule, name) == 0;
    size_t suffix = strlen(rule + 1), len = strlen(name);
    return len > suffix && strcmp(name + len - suffix, rule + 1) == 0;
}

const char *host_match_any(const struct strv *rules, const char *name)
{
    for (size_t i = 0; i < rules->len; i++)
        if (host_matches(rules->items[i], name))
            return rules->items[i];
    return NULL;
}
