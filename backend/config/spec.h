/* One value that describes a launch. It is stored and shown, so it never holds a secret. */
#pragma once

#include "backend/base/js.h"
#include "backend/config/value.h"

#define SPEC_WORKSPACE "/workspace"
#define SPEC_HOME "/home/agent"
/* A folder that the server fills and the sandbox can only read. */
#define SPEC_STAGED "/run/abx-tui"
/* In it: the session's CA with the user's own, and those with the host's roots. */
#define SPEC_CA_FILE "ca.pem"
#define SPEC_BUNDLE_FILE "ca-bundle.pem"

enum {
    SPEC_PROXY_PORT = 3128, /* on the sandbox's loopback */
    SPEC_NAME_MAX = 64,
    SPEC_MOUNTS_MAX = 64
};

enum spec_sandbox {
    SANDBOX_OFF,
    SANDBOX_PREFERRED,
    SANDBOX_REQUIRED
};
enum spec_network {
    NETWORK_OFF,
    NETWORK_PROXY,
    NETWORK_OPEN
};
/* What the proxy does with a host that no rule names. */
enum spec_unlisted {
    UNLISTED_DENY,
    UNLISTED_ASK,
    UNLISTED_ALLOW
};
enum spec_dlp {
    SPEC_DLP_BLOCK,
    SPEC_DLP_ASK,
    SPEC_DLP_REDACT,
    SPEC_DLP_OFF
};
enum spec_lfs {
    LFS_REFUSE,
    LFS_POINTERS,
    LFS_FILES
};
enum spec_engine {
    ENGINE_AUTO,
    ENGINE_BPF,
    ENGINE_SECCOMP
};

/* What an agent may do without asking, from least to most. "auto" leaves it to the agent. */
#define SPEC_MODES "plan|ask|edit|full"
enum spec_mode {
    MODE_PLAN,
    MODE_ASK,
    MODE_EDIT,
    MODE_FULL,
    MODE_AUTO
};
/* "auto" uses a dev container once it is trusted. */
enum spec_devcontainer {
    DEVCONTAINER_OFF,
    DEVCONTAINER_AUTO,
    DEVCONTAINER_ON
};

/* "auto" is "own", after one question if only the host is signed in. */
enum spec_sign_in {
    SIGN_IN_AUTO,
    SIGN_IN_OWN,
    SIGN_IN_HOST,
    SIGN_IN_COPY
};
enum spec_linked_git {
    LINKED_GIT_SKIP,
    LINKED_GIT_ASK,
    LINKED_GIT_MOUNT
};

struct mount {
    char *source, *target; /* absolute; the source is resolved */
    bool read_only;
};

struct spec {
    char *name; /* NULL: the server picks one */
    char *agent;
    char *dir; /* on the host; in a sandbox, the first mount is the working folder */
    char *cwd; /* or this is: the same folder, in a mount of its whole repository; else NULL */
    struct strv command;
    char *image;
    struct mount *mounts;
    size_t mount_count;
    int64_t sandbox, network;
    char *dns;
    int64_t cpus; /* thousandths */
    int64_t memory, pids, home_size, tmp_size;
    int cols, rows;
    int64_t history, clipboard;
    int64_t web; /* shared with the browser */
    int64_t sign_in, linked_git;
    char *model, *base_url;
    bool keeps_labels;    /* it mounts something that SELinux must not relabel */
    bool signed_in;       /* a sign-in of the user's is inside */
    struct strv keys;     /* NAME=SOURCE, where the source is a file or "environment" */
    struct strv rules;    /* block rules */
    struct strv warnings; /* protections that are weaker than was asked */
    int64_t block_engine, protect;
    int64_t permission_mode, devcontainer;
    json_object *shield; /* what `protect` comes to: protect/plan.h */

    /* The proxy. lists.h describes each list. */
    int64_t policy, ask_timeout;
    int64_t dlp, dlp_personal;
    char *dlp_classifier, *audit;
    int64_t audit_runs, audit_seconds;
    struct strv allow, deny, fixed_deny, routes, forwards, secrets, allowed_keys;
    struct strv model_hosts, startup_hosts, signed_in_hosts, git_hosts, redact_headers,
        redact_query;

    /* A checkout of its own. */
    int64_t worktree;
    char *branch, *base_ref, *integration, *setup;
    int64_t lfs;
    struct strv copy;
    char *workspace, *workdir; /* its id, and its path both inside and out; else NULL */

    /* From the policy files, which nothing loosens. */
    struct strv asks, fixed_rules, ceilings, protected_branches;
    struct strv clauses; /* the repository's, which outlast its files: policy_keep */
};

/* One row for each setting that text can give: a flag, a field of a dialog, a stored value. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that rows read best. */
struct spec_option {
    const char *name;
    char letter;
    const char *placeholder, *fallback, *help;
    size_t offset;
    struct value_type type;
    /* For a string in place of a number. */
    bool (*check)(const char *text, struct err *err);
    const char *variable; /* from outside, which sets it too */
    /* What counts as widening access: any change, a larger value, or never. */
    enum {
        WIDENS_IF_CHANGED,
        WIDENS_IF_LARGER,
        WIDENS_NEVER
    } widens;
    const char *narrow; /* a value that never does */
    bool nested;        /* in files it is part of a mapping, and no key by itself */
};

/* Ends with a row that has no name. */
extern const struct spec_option spec_options[];
const struct spec_option *spec_find_option(const char *name);

/* Every option at its default. */
void spec_init(struct spec *spec);
void spec_free(struct spec *spec);
#define AUTO_SPEC CLEANUP(spec_free)

/* `name` is an option's. The error does not repeat it. */
bool spec_set(struct spec *spec, const char *name, const char *text, struct err *err);
/* The option's value as text that spec_set takes, or NULL when it has none. The caller frees it. */
char *spec_get(const struct spec *spec, const char *name);
/* Whether changing the option to `text` gives the sandbox more than `spec` does. */
bool spec_widens(const struct spec *spec, const char *name, const char *text);
/* Adding the same mount again does nothing; another one at the same target is an error. */
bool spec_add_mount(struct spec *spec, const char *source, const char *target, bool read_only,
                    struct err *err);
/* Adding the same rule again does nothing. */
bool spec_add_rule(struct spec *spec, const char *text, struct err *err);
bool spec_sandboxed(const struct spec *spec);
/* Where the command works, as the host sees it and as the command does. */
const char *spec_host_folder(const struct spec *spec);
const char *spec_working_folder(const struct spec *spec);
bool spec_proxied(const struct spec *spec);
bool spec_check_name(const char *name, struct err *err);
bool spec_check_image(const char *text, struct err *err);

json_object *spec_to_json(const struct spec *spec);
/* Checks it as it goes. Free `spec` whatever the result. */
bool spec_from_json(json_object *object, struct spec *spec, struct err *err);
