/* Where our files are. */
#pragma once

#include "backend/base/err.h"

/* All are absolute. */
struct paths {
    char *home; /* the user's */
    char *config, *state, *run;
    char *socket;
    char *self, *init, *egress; /* the programs */
    char *data;                 /* holds images/ and themes/ */
    char id[17];                /* tells this set of folders' containers from another's */
};

/* Reads the environment and creates nothing. */
bool paths_find(struct paths *paths, struct err *err);
void paths_free(struct paths *paths);
/* Creates the state and run folders, and makes sure that they are the user's alone. */
bool paths_prepare(const struct paths *paths, struct err *err);
/* `path` with a leading "~" expanded, and made absolute against `base`. The caller frees it. */
char *paths_expand(const struct paths *paths, const char *base, const char *path);
