/* Finds what the host later runs in the writable folders of a sandbox. It only reads. */
#pragma once

#include "backend/base/js.h"

enum {
    SURVEY_DEPTH = 2,      /* how far below a mount other repositories are looked for */
    SURVEY_FOLDERS = 2048, /* and in how many folders */
    SURVEY_GITS_MAX = 64,
    SURVEY_PATHS_MAX = 4096
};

/* Every path is the host's, and no part of it but the last is a link. All zeros is empty. */
struct survey {
    struct strv gits;    /* git directories */
    struct strv wide;    /* those of them whose object ids are SHA-256 */
    struct strv lfs;     /* and those whose work tree uses LFS */
    struct strv frozen;  /* what exists, and is to be read-only */
    struct strv watched; /* what must not appear, or be replaced, unnoticed */
    struct strv trees;   /* the folders that were looked at as projects */
    size_t folders;
    bool cut; /* a limit was reached */
};

/* Adds what is in `folder`, which may be a project, hold projects, or be a git directory. */
void survey_add(struct survey *survey, const char *folder);
/* Adds one more file that the host obeys. */
void survey_add_file(struct survey *survey, const char *path);
void survey_free(struct survey *survey);
