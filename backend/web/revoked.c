#include "backend/web/revoked.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"

enum {
    REVOKED_MAX = 10000
};

static char *path_of(const char *folder, const char *claim)
{
    return xasprintf("%s/%.*s", folder, (int)strcspn(claim, "."), claim);
}

bool revoked_has(const char *folder, const struct pass *pass)
{
    AUTO_FREE char *path = path_of(folder, pass->cookie);
    /* A folder that cannot be searched may hold it. */
    return access(path, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

bool revoked_add(const char *folder, const struct pass *pass, struct err *err)
{
    AUTO_STRV struct strv claims = {0};
    size_t kept = 0;
    file_list(folder, &claims);
    for (size_t i = 0; i < claims.len; i++) {
        AUTO_FREE char *path = path_of(folder, claims.items[i]);
        kept += !token_has_expired(claims.items[i]) || unlink(path) < 0;
    }
    if (kept >= REVOKED_MAX)
        return fail(err, "%s holds %d sign-outs, which is the limit", folder, REVOKED_MAX);
    AUTO_FREE char *path = path_of(folder, pass->cookie);
    return file_make_dirs(folder, err) && file_replace(path, "", 0, 0600, true, err);
}
