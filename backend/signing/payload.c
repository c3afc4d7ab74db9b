#include "backend/signing/payload.h"

#include <string.h>

#include "backend/base/text.h"

#define DIGITS "0123456789"

/* Takes the next line if it starts with `field`, and returns the rest of that line; or NULL. */
static char *take_field(char **headers, const char *field)
{
    return *headers && text_starts(*headers, field) ? strsep(headers, "\n") + strlen(field) : NULL;
}

static bool is_oid(const char *text, struct oid *oid)
{
    return text && oid_parse(text, oid) && oid_is(oid, text);
}

static bool is_stripped(char c)
{
    return (unsigned char)c <= ' ' || strchr(".,:;<>\"\\'", c);
}

/* git strips these characters from the ends of a name or an address; which ones, by version. */
static char *normalize(const char *text)
{
    struct buf out = {0};
    size_t end = strlen(text);
    while (end > 0 && is_stripped(text[end - 1]))
        end--;
    for (size_t i = 0; i < end; i++)
        if (out.len > 0 ? !strchr("<>\n", text[i]) : !is_stripped(text[i]))
            buf_u8(&out, text[i]);
    return buf_take(&out);
}

static bool is_same(const char *given, const char *expected)
{
    AUTO_FREE char *first = normalize(given), *second = normalize(expected);
    return strcmp(first, second) == 0;
}

static bool is_date(const char *text)
{
    size_t seconds = strspn(text, DIGITS);
    const char *zone = text + seconds;
    return seconds > 0 && (text_starts(zone, " +") || text_starts(zone, " -")) &&
           strspn(zone + 2, DIGITS) == 4 && !zone[6];
}

/* `line` is NAME <EMAIL> SECONDS ZONE. */
static bool check_identity(char *line, const char *role, json_object *settings, struct err *err)
{
    const char *own_name = js_str(settings, "name", NULL);
    const char *own_email = js_str(settings, "email", NULL);
    const char *name = strsep(&line, "<"), *email = strsep(&line, ">");
    if (!line || strchr(name, '>') || strchr(email, '<') || *line != ' ' || !is_date(line + 1))
        return fail(err, "its %s line is malformed", role);
    if (!own_name || !own_email)
        return fail(err, "git on the host has no user.name and user.email; set them, and restart "
                         "the session");
    return (is_same(name, own_name) && is_same(email, own_email)) ||
           fail(err, "its %s is not %s <%s>", role, own_name, own_email);
}

/* Such as "encoding" and "mergetag" may follow. A second committer could be the one believed. */
static bool check_extra_headers(char *headers, struct err *err)
{
    static const char *const reserved[] = {"tree", "parent", "author", "committer", "gpgsig"};
    if (headers && *headers == ' ')
        return fail(err, "its committer line is malformed");
    for (const char *line; (line = strsep(&headers, "\n"));)
        for (size_t i = 0; i < COUNT(reserved); i++)
            if (text_starts(line, reserved[i]))
                return fail(err, "it has a misplaced \"%s\" header", reserved[i]);
    return true;
}

static bool check_commit(char *headers, json_object *settings, struct payload *payload,
                         struct err *err)
{
    struct oid parent;
    payload->type = "tree";
    bool ok = is_oid(take_field(&headers, "tree "), &payload->object);
    for (const char *line; ok && (line = take_field(&headers, "parent "));)
        ok = is_oid(line, &parent);
    char *committer =
        ok && take_field(&headers, "author ") ? take_field(&headers, "committer ") : NULL;
    if (!committer)
        return fail(err, "it is not a well-formed commit");
    if (!js_bool(settings, "commits"))
        return fail(err, "commit.gpgSign is not set on the host");
    return check_identity(committer, "committer", settings, err) &&
           check_extra_headers(headers, err);
}

static bool check_tag(char *headers, json_object *settings, struct payload *payload,
                      struct err *err)
{
    static const char *const types[] = {"commit", "tree", "blob", "tag"};
    bool ok = is_oid(take_field(&headers, "object "), &payload->object);
    const char *type = take_field(&headers, "type "), *name = take_field(&headers, "tag ");
    char *tagger = take_field(&headers, "tagger ");
    for (size_t i = 0; type && i < COUNT(types); i++)
        if (strcmp(type, types[i]) == 0)
            payload->type = types[i];
    if (!ok || !payload->type || !name || !*name || !tagger || headers)
        return fail(err, "it is not a well-formed tag");
    /* The user must be shown the very name that is signed. */
    if (strlen(name) > PAYLOAD_TAG_NAME_MAX || strchr(name, ' ') || !text_is_clean(name))
        return fail(err, "a tag's name must be printable, with no space and at most %d bytes",
                    PAYLOAD_TAG_NAME_MAX);
    memcpy(payload->tag_name, name, strlen(name) + 1);
    return check_identity(tagger, "tagger", settings, err);
}

bool payload_check(const char *bytes, size_t len, json_object *settings, struct payload *payload,
                   struct err *err)
{
    const char *end = len > 0 && !memchr(bytes, '\0', len) ? memmem(bytes, len, "\n\n", 2) : NULL;
    AUTO_FREE char *headers = end ? xstrndup(bytes, end - bytes) : NULL;
    *payload = (struct payload){0};
    if (!headers || !(text_starts(headers, "tree ") || text_starts(headers, "object ")))
        return fail(err, "it is neither a commit nor a tag");
    payload->message_at = end + 2 - bytes;
    payload->is_tag = text_starts(headers, "object ");
    return (payload->is_tag ? check_tag : check_commit)(headers, settings, payload, err);
}
