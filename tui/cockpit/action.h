/* Everything that a key does after the prefix. Help, hints, the palette and rebinding use this
 * table. */
#pragma once

#include "tui/cockpit/cockpit.h"

struct action {
    const char *name; /* under "keys" in config.yaml */
    const char *keys; /* names for vt_key_parse, with spaces between */
    const char *help;
    const char *hint; /* a word or two, for those that are shown after the prefix */
    void (*run)(struct cockpit *cockpit, int argument);
    int argument;
    const char *heading; /* of the group that it begins */
};

/* Ends with a row that has no name. */
extern const struct action actions[];

const struct action *action_named(const char *name);
/* Appends its keys: the user's, or else those of its own that the user has not given to another. */
void action_keys(const struct prefs *prefs, const struct action *action, struct strv *keys);
const struct action *action_for_key(const struct prefs *prefs, const struct vt_key *key);
/* The prefix and its first key, as in "Ctrl+Q x". The caller frees it. */
char *action_chord(const struct cockpit *cockpit, const char *name);
bool action_check_bindings(const struct prefs *prefs, struct err *err);
