/* Everything that a key does after the prefix. Help and hints come from this table. */
#pragma once

#include "tui/cockpit/cockpit.h"

#define PREFIX_LABEL "Ctrl+Q"

struct action {
    const char *keys;  /* names for vt_key_parse, with spaces between */
    const char *label; /* the keys as the help shows them; NULL for a row that another covers */
    const char *help;
    const char *hint; /* one word for the status bar, or NULL */
    void (*run)(struct cockpit *cockpit, int argument);
    int argument;
};

/* Ends with a row that has no keys. */
extern const struct action actions[];

bool action_is_prefix(const struct vt_key *key);
const struct action *action_for_key(const struct vt_key *key);
