#include "backend/proto/version.h"

#include <stdio.h>
#include <string.h>

#include "backend/base/text.h"
#include "backend/proto/proto.h"
#include "config.h"

enum {
    OLDEST_PROTOCOL = 1
};

const volatile struct version version_ours = {PACKAGE_VERSION, PROTO_VERSION, OLDEST_PROTOCOL};

void version_describe(json_object *message)
{
    struct version ours = version_ours;
    js_set_str(message, "version", ours.text);
    js_set_int(message, "protocol", ours.protocol);
    js_set_int(message, "oldest", ours.oldest);
}

static uint8_t read_protocol(json_object *greeting, const char *key)
{
    int64_t number = js_int(greeting, key, 1);
    return number < 1 ? 1 : number > UINT8_MAX ? UINT8_MAX : (uint8_t)number;
}

struct version version_read(json_object *greeting)
{
    struct version version = {.protocol = read_protocol(greeting, "protocol"),
                              .oldest = read_protocol(greeting, "oldest")};
    AUTO_FREE char *clean = text_cleaned(js_str(greeting, "version", ""));
    snprintf(version.text, sizeof version.text, "%s", clean);
    size_t len = strlen(version.text);
    version.text[len - text_partial_tail(version.text, len)] = '\0';
    return version;
}

bool version_understands(const struct version *theirs)
{
    return theirs->protocol >= version_ours.oldest && theirs->oldest <= version_ours.protocol;
}

int version_compare(const struct version *theirs)
{
    struct version ours = version_ours;
    if (theirs->protocol != ours.protocol)
        return theirs->protocol - ours.protocol;
    /* A script that speaks the protocol itself has no release. */
    return *theirs->text ? strverscmp(theirs->text, ours.text) : 0;
}
