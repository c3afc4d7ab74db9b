/* git's configuration as it applies to one folder of the host. */
#pragma once

#include "backend/base/paths.h"
#include "backend/workspace/repo.h"

enum {
    GIT_USER_FILE_MAX = 1 << 20,
    GIT_FILTERS_MAX = 64
};

/* Where an entry comes from. These can be combined. */
enum git_scope {
    GIT_USER = 1,       /* the system's and the user's files, with what they include */
    GIT_REPOSITORY = 2, /* the repository's own file */
    GIT_OTHER = 4,      /* what that file includes, which an agent may have chosen */
    GIT_ANY = 7
};

struct git_entry {
    enum git_scope scope;
    const char *key;   /* the first and the last part are in lower case */
    const char *value; /* NULL for a bare key, which means true */
};

struct git_config {
    struct repo repo;          /* all NULL outside a repository */
    struct git_entry *entries; /* weakest first; ends with one that has no key */
    struct buf text;
};
#define AUTO_GIT_CONFIG CLEANUP(git_config_free)

/*
 * Runs git once. A host without git has no entries. After a failure `config` has the user's
 * entries, if those can be read. Free it whatever the result.
 */
bool git_config_read(const char *folder, struct git_config *config, struct err *err);
void git_config_free(struct git_config *config);
/* The strongest value from these scopes, or NULL. */
const char *git_config_get(const struct git_config *config, unsigned scopes, const char *key);
/* Adds the filters that change what is committed. It stops at one more than the limit. */
void git_config_filters(const struct git_config *config, struct strv *names);
/*
 * Appends the user's "ignore" or "attributes" file, if there is one. No link is followed inside the
 * `writable` folders, where an agent could point it at a secret.
 */
bool git_config_user_file(const struct git_config *config, const struct paths *paths,
                          const char *name, const struct strv *writable, struct buf *out,
                          struct err *err);
/* Appends one entry in the syntax of git's files. */
void git_config_write(struct buf *out, const char *key, const char *value);
