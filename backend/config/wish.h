/* What a command line or a dialog collects. */
#pragma once

#include "backend/base/strv.h"

enum wish_purpose {
    FOR_LAUNCH,
    FOR_DRY_RUN, /* starts no trial container */
    FOR_PREVIEW, /* nor runs podman at all */
    FOR_REPORT,  /* nor stops at a question or a missing key */
    FOR_BUILD    /* only the image */
};

/* The single strings are borrowed. */
struct wish {
    enum wish_purpose purpose;
    const char *agent;     /* NULL: `args` is the whole command */
    const char *dir;       /* NULL: the current folder */
    const char *config;    /* NULL: the project file in `dir` */
    const char *profile;   /* NULL: none */
    const char *as;        /* whose status rules apply; NULL: the agent's own */
    const char *prompt;    /* NULL: none */
    const char *workspace; /* that of the session which it restarts; NULL: none */
    bool no_api_key;
    bool attended; /* it opens in a cockpit at once */
    struct strv args;
    struct strv dirs;     /* [NAME=]PATH[:ro] */
    struct strv settings; /* NAME=VALUE, for spec_set */
    struct strv entries;  /* LIST=ITEM, for list_add */
    struct strv presets;
    struct strv rules;     /* block rules */
    struct strv confirmed; /* dangerous folders that may be mounted */
};

void wish_free(struct wish *wish);
