#include "backend/egress/push.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/egress/url.h"

#define BRANCHES "refs/heads/"
#define HEX "0123456789abcdefABCDEF"

enum {
    PACKET_HEADER = 4,
    PACKET_MAX = 65520,
    REF_MAX = 4096,
};

struct commands {
    struct strv refs;
    struct buf certificate; /* a signed push has its commands here, cut up in any way */
    bool is_signed, wants_report, has_bands;
};

bool push_is_one(const char *path, const char *type)
{
    AUTO_BUF struct buf plain = {0};
    url_decode(path, strlen(path), &plain);
    return strcasestr(buf_str(&plain), "receive-pack") || strlen(plain.data) != plain.len ||
           (type && strcasestr(type, "receive-pack"));
}

/* Each line that is a command reads OLD NEW REF. */
static void read_lines(char *lines, struct strv *refs)
{
    for (char *line; (line = strsep(&lines, "\n"));) {
        size_t id = strspn(line, HEX);
        if (id >= 40 && line[id] == ' ' && strspn(line + id + 1, HEX) == id && line[2 * id + 1])
            strv_add(refs, text_trim(line + 2 * id + 2));
    }
}

static void read_packet(const char *bytes, size_t len, struct commands *commands)
{
    AUTO_FREE char *line = xstrndup(bytes, len);
    if (strlen(line) < len) {
        commands->wants_report |= !!memmem(bytes, len, "report-status", 13);
        commands->has_bands |= !!memmem(bytes, len, "side-band", 9);
    }
    if (commands->is_signed && strcmp(line, "push-cert-end\n") != 0) {
        buf_puts(&commands->certificate, line);
        return;
    }
    commands->is_signed = strcmp(line, "push-cert") == 0 || strcmp(line, "push-cert\n") == 0;
    read_lines(line, &commands->refs);
}

static enum push_status read_commands(const struct buf *body, struct commands *commands)
{
    struct reader in = reader_of(body->data, zmin(body->len, PUSH_COMMANDS_MAX));
    for (const char *header; (header = reader_bytes(&in, PACKET_HEADER));) {
        char digits[PACKET_HEADER + 1] = {0};
        memcpy(digits, header, PACKET_HEADER);
        size_t len = strtoul(digits, NULL, 16);
        if (strspn(digits, HEX) != PACKET_HEADER || len > PACKET_MAX ||
            (len > 0 && len <= PACKET_HEADER))
            return PUSH_BAD;
        if (len == 0) {
            read_lines(buf_str(&commands->certificate), &commands->refs);
            return PUSH_FREE;
        }
        const char *packet = reader_bytes(&in, len - PACKET_HEADER);
        if (packet)
            read_packet(packet, len - PACKET_HEADER, commands);
    }
    return body->len >= PUSH_COMMANDS_MAX ? PUSH_BAD : PUSH_MORE;
}

static bool is_protected(const char *ref, const struct strv *globs)
{
    /* A host may keep branches on a file system that ignores case. */
    if (strncasecmp(ref, BRANCHES, strlen(BRANCHES)) != 0)
        return false;
    for (size_t i = 0; i < globs->len; i++)
        if (fnmatch(globs->items[i], ref + strlen(BRANCHES), FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static void write_packet(const char *text, bool in_band, struct buf *out)
{
    size_t len = *text ? strlen(text) + PACKET_HEADER : 0;
    if (in_band)
        buf_printf(out, "%04zx\1", strlen(text) + 2 * PACKET_HEADER + 1);
    buf_printf(out, "%04zx%s", len, text);
}

static void write_report(const struct commands *commands, const struct strv *globs, struct buf *out)
{
    write_packet("unpack ok\n", commands->has_bands, out);
    for (size_t i = 0; i < commands->refs.len; i++) {
        const char *ref = commands->refs.items[i];
        AUTO_FREE char *line =
            xasprintf("ng %.*s abx-tui: %s\n", REF_MAX, ref,
                      is_protected(ref, globs) ? "this branch is protected; push to another"
                                               : "it was pushed along with a protected branch");
        write_packet(line, commands->has_bands, out);
    }
    write_packet("", commands->has_bands, out);
    if (commands->has_bands)
        write_packet("", false, out);
}

enum push_status push_read(const struct buf *body, const struct strv *globs, struct buf *branch,
                           struct buf *report)
{
    struct commands commands = {0};
    enum push_status status = read_commands(body, &commands);
    for (size_t i = 0; i < commands.refs.len && status == PUSH_FREE; i++) {
        if (!is_protected(commands.refs.items[i], globs))
            continue;
        status = PUSH_PROTECTED;
        buf_puts(branch, commands.refs.items[i] + strlen(BRANCHES));
        if (commands.wants_report)
            write_report(&commands, globs, report);
    }
    strv_free(&commands.refs);
    buf_free(&commands.certificate);
    return status;
}
