/* Makes a signature with the user's own ssh-keygen, gpg or gpgsm, called as git would call it. */
#pragma once

#include "backend/base/js.h"
#include "backend/workspace/plumbing.h"

enum {
    SIGNER_TIMEOUT_S = 120 /* time to type a passphrase or touch a key */
};

/*
 * `settings` are those of settings.h. `scratch` is a folder that no sandbox can reach, as it could
 * /tmp. These wait, so the server never calls them.
 */
bool signer_sign(json_object *settings, const char *scratch, const char *bytes, size_t len,
                 struct buf *signature, struct err *err);
/* Writes a signed copy of `commit`, and sets `commit` to that copy. */
bool signer_sign_commit(json_object *settings, const char *scratch, struct git git,
                        struct oid *commit, struct err *err);
