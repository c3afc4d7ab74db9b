/*
 * The one way that workspaces run git. It reads no system or user settings, runs no hook and no
 * monitor, and reaches no network. These calls wait, so the server never makes them.
 */
#pragma once

#include "backend/base/err.h"
#include "backend/base/strv.h"

enum {
    OID_SIZE = 65, /* SHA-256 in hexadecimal, and a NUL */
    PLUMBING_OUTPUT_MAX = 256 << 20
};

struct oid {
    char hex[OID_SIZE]; /* "" for none */
};

/* Only `dir` is required. git is never left to look for a repository by itself. */
struct git {
    const char *dir, *tree, *index, *objects;
    const struct strv *env; /* more variables */
    const struct buf *input;
    int input_fd, output_fd; /* in place of `input` and of `out`; 0 for none */
    unsigned timeout_s;      /* 0 for an hour */
};

/* Appends the output to `out`, which may be NULL, even when git fails. `args` ends with NULL. */
bool git_runv(struct git git, const char *const *args, struct buf *out, struct err *err);
#define git_run(git, out, err, ...) \
    git_runv(git, (const char *const[]){__VA_ARGS__, NULL}, out, err)

/* For a command that prints an object's name first. On failure `oid` is empty. */
bool git_oidv(struct git git, const char *const *args, struct oid *oid, struct err *err);
#define git_oid(git, oid, err, ...) \
    git_oidv(git, (const char *const[]){__VA_ARGS__, NULL}, oid, err)

/* Whether `name` names a commit. */
bool git_commit_of(struct git git, const char *name, struct oid *oid);
/* A commit counts as its own ancestor. */
bool git_is_ancestor(struct git git, const char *older, const char *newer);
/*
 * Copies the objects that `revisions` reach, one to a line. The receiver works out each object's
 * name afresh and checks its form, so nothing is taken on the sender's word.
 */
bool git_transfer(struct git from, struct git to, const struct buf *revisions, const char *scratch,
                  struct err *err);

/* Whether `text` starts with a whole object name. */
bool oid_parse(const char *text, struct oid *oid);
bool oid_is(const struct oid *oid, const char *hex);

/* Over git's -z output. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `field` is a name that is being declared. */
#define each_field(field, list)                                           \
    for (char *field = buf_str(list); field < (list)->data + (list)->len; \
         field += strlen(field) + 1)
/* NOLINTEND(bugprone-macro-parentheses) */
