/* Where our files are. */
#pragma once

#include <stdint.h>

#include "backend/base/err.h"

/* All are absolute. */
struct paths {
    char *home; /* the user's */
    char *config, *state, *run;
    char *socket;
    char *self, *init, *egress, *protect; /* the programs */
    char *data;                           /* holds images/ and themes/ */
    int64_t found_ms;                     /* when, by the wall clock */
    char id[17];                          /* tells this set of folders' containers from another's */
};

/* Reads the environment and creates nothing. */
bool paths_find(struct paths *paths, struct err *err);
void paths_free(struct paths *paths);
/* Creates the state and run folders, and makes sure that they are the user's alone. */
bool paths_prepare(const struct paths *paths, struct err *err);
/*
 * The program to start a server from: the one that has since run "server restart", or else ours, or
 * if that has been deleted the one on $PATH. The caller frees it.
 */
char *paths_installed(const struct paths *paths);
/* Makes ours that program, for every client that is already running. */
void paths_nominate(const struct paths *paths);
/* `path` with a leading "~" expanded, and made absolute against `base`. The caller frees it. */
char *paths_expand(const struct paths *paths, const char *base, const char *path);
