/* Decides whether bytes from a sandbox are a commit or a tag of the user's. It does no I/O. */
#pragma once

#include "backend/base/js.h"
#include "backend/workspace/plumbing.h"

enum {
    PAYLOAD_TAG_NAME_MAX = 255
};

struct payload {
    bool is_tag;
    struct oid object; /* a commit's tree, or what a tag points to */
    const char *type;  /* of that object */
    char tag_name[PAYLOAD_TAG_NAME_MAX + 1];
    size_t message_at;
};

/* `settings` are those of settings.h. Whether the object exists is left to the caller. */
bool payload_check(const char *bytes, size_t len, json_object *settings, struct payload *payload,
                   struct err *err);
