/* A command line, split by a table of flags. */
#pragma once

#include "backend/base/err.h"
#include "backend/base/strv.h"

struct flag {
    const char *name;
    char letter;
    const char *placeholder; /* NULL when it takes no value */
    const char *help;
    const char *fallback; /* for the help only */
    const char *choices;  /* "one|two", for completion */
};

struct arg {
    const struct flag *flag; /* NULL for a plain word */
    const char *value;       /* "" for a flag that takes none */
};

/* Borrows from argv and from the table. */
struct args {
    struct arg *items; /* in the order given */
    size_t count;
    struct strv words;
    struct strv rest; /* after "--" */
};

/* `flags` ends with a row that has no name. Without `takes_rest`, "--" quotes the next word. */
bool args_parse(char *const *argv, const struct flag *flags, bool takes_rest, struct args *args,
                struct err *err);
/* Leaves out the first `len` bytes of the plain word at `index`. */
void args_shorten_word(struct args *args, size_t index, size_t len);
void args_free(struct args *args);
/* The flag's last value, or NULL when it was not given. */
const char *args_get(const struct args *args, const char *name);
