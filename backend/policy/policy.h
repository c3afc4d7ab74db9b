/*
 * What the policy files say: the machine's, the user's and the repository's. Every clause only
 * narrows, and all of them hold, so the strictest wins. docs/policy.md describes the keys.
 */
#pragma once

#include "backend/base/paths.h"
#include "backend/config/spec.h"

/* No variable or option moves it. */
#define POLICY_SYSTEM_FOLDER "/etc/abx-tui"
/* The keys of config.yaml and of a project file that are the policy's. */
#define POLICY_KEYS "policy", "agents", "agents.sandbox", "protected_branches"

enum {
    POLICY_VERSION = 1,
    POLICY_ITEMS_MAX = 1024 /* in one list */
};

enum clause_kind {
    CLAUSE_SANDBOX, /* level: the lowest enum spec_sandbox */
    CLAUSE_MODE,    /* level: the highest enum spec_mode */
    CLAUSE_PROTECT, /* level: whether `protect` must be on */
    CLAUSE_ALLOW,   /* items: the only agents that may start */
    CLAUSE_DENY,
    CLAUSE_ASK,
    CLAUSE_BLOCK,
    CLAUSE_DESTINATIONS,
    CLAUSE_BRANCHES,
    CLAUSE_KINDS
};

struct clause {
    enum clause_kind kind;
    char *origin;       /* FILE:LINE */
    bool of_repository; /* or of another machine: the session keeps it */
    int64_t level;
    struct strv items; /* for a level, its word */
};

/* All zeros allows everything. */
struct policy {
    struct clause *clauses;
    size_t count;
    struct strv files; /* those that were read */
    bool has_imports;
};
#define AUTO_POLICY CLEANUP(policy_free)

/* NOLINTBEGIN(bugprone-macro-parentheses): `clause` is a name that is being declared. */
#define policy_each(clause, policy)                       \
    for (const struct clause *clause = (policy)->clauses; \
         clause && clause < (policy)->clauses + (policy)->count; clause++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Each adds to `policy`, and reads no file twice. A failure must stop what was to be done. */
bool policy_load(const struct paths *paths, const char *dir, struct policy *policy,
                 struct err *err);
/* Also the policies of the other folders that it mounts, and the clauses that it has kept. */
bool policy_load_for(const struct paths *paths, const struct spec *spec, struct policy *policy,
                     struct err *err);
bool policy_add_project_file(const char *path, struct policy *policy, struct err *err);
/* Stores the repository's clauses in the spec, since an agent may get at their files. */
void policy_keep(const struct policy *policy, struct spec *spec);
/* Appends the clauses that hold here, in `dir` if that is not NULL, for another machine. */
bool policy_export(const struct paths *paths, const char *dir, struct strv *clauses,
                   struct err *err);
/* Until the next call they hold for all that this process plans, and sessions keep them. */
void policy_import(const struct strv *clauses);
void policy_free(struct policy *policy);

/* Its key, as the files spell it. */
const char *clause_name(enum clause_kind kind);
/* Of a kind that has a level. NULL if there is none. */
const struct clause *policy_strictest(const struct policy *policy, enum clause_kind kind);
/* Fails if the policy for `dir` protects the branch, or cannot be read. */
bool policy_check_branch(const struct paths *paths, const char *dir, const char *branch,
                         struct err *err);
