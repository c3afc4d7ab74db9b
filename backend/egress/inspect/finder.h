/* Finds the places of secrets in plain text. */
#pragma once

#include "vt/buf.h"

struct hit {
    size_t start, end;
    const char *kind; /* a shape's, or the variable of a known secret; the finder owns it */
    bool known;
    bool outside; /* a known secret that the sandbox must never get */
    bool guessable;
    bool uncounted; /* a line of a private key, for which another line stands */
};

struct finder;

struct finder *finder_new(bool personal_data);
void finder_free(struct finder *finder);
void finder_add_secret(struct finder *finder, const char *variable, const char *value);
/* The same, for one that is held outside the sandbox. */
void finder_add_outside(struct finder *finder, const char *variable, const char *value);
/* A value that was found once, to be found without its context too. `kind` is borrowed. */
void finder_remember(struct finder *finder, const char *kind, const char *value, size_t len);
void finder_add_stand_in(struct finder *finder, const char *stand_in);
/* The length of the longest spelling of a known secret. */
size_t finder_longest(const struct finder *finder);

/* Starts the allowance of work for a body of this size. */
void finder_begin(struct finder *finder, size_t len);
/* Whether that ran out, or there were too many hits, so that something may have been missed. */
bool finder_gave_up(const struct finder *finder);

/* Each appends `struct hit`s, in no order. They may overlap. */
void finder_known(struct finder *finder, const char *text, size_t len, struct buf *hits);
void finder_remembered(struct finder *finder, const char *text, size_t len, struct buf *hits);
void finder_shapes(struct finder *finder, const char *text, size_t len, struct buf *hits);
/* For a value that JSON gives this name. */
void finder_named(struct finder *finder, const char *name, size_t name_len, const char *text,
                  size_t len, struct buf *hits);

/* How many bytes at the start are of base64, in either alphabet. */
size_t finder_base64_run(const char *text, size_t len);
