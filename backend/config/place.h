/* Folders of the host as users name them, and the ones that should not be mounted lightly. */
#pragma once

#include "backend/base/paths.h"

struct place {
    char *name;   /* NULL: none was given */
    char *source; /* resolved */
    bool read_only;
};

/* Reads [NAME=]PATH[:ro], relative to `base`. Free it whatever the result. */
bool place_parse(const struct paths *paths, const char *base, const char *text, struct place *place,
                 struct err *err);
void place_free(struct place *place);
/* The caller frees these. */
char *place_resolve(const struct paths *paths, const char *base, const char *given,
                    struct err *err);
/* Whether one is the other or lies below it. */
bool place_overlap(const char *a, const char *b);
/* What mounting `source` would expose, in words, or NULL when it is an ordinary folder. */
const char *place_danger(const struct paths *paths, const char *source);
