/* Which key does which action, once the user's own bindings are taken in. */
#include <string.h>

#include "backend/config/yaml.h"
#include "tui/cockpit/action.h"
#include "tui/cockpit/keys.h"

const struct action *action_named(const char *name)
{
    const struct action *action = actions;
    while (action->name && strcmp(action->name, name) != 0)
        action++;
    return action->name ? action : NULL;
}

/* False when the user has not bound it. */
static bool own_keys(const struct prefs *prefs, const struct action *action, struct strv *keys)
{
    struct err checked_before;
    json_object *bindings = js_get(prefs->file, "keys");
    return js_get(bindings, action->name) &&
           prefs_read_keys(prefs->path, bindings, action->name, keys, &checked_before);
}

static const struct action *bound_by_user(const struct prefs *prefs, const struct vt_key *key)
{
    for (const struct action *action = actions; js_get(prefs->file, "keys") && action->name;
         action++) {
        AUTO_STRV struct strv keys = {0};
        if (own_keys(prefs, action, &keys) && key_among(key, &keys))
            return action;
    }
    return NULL;
}

void action_keys(const struct prefs *prefs, const struct action *action, struct strv *keys)
{
    AUTO_FREE char *copy = xstrdup(action->keys);
    struct vt_key key;
    if (own_keys(prefs, action, keys))
        return;
    for (char *rest = copy, *name; (name = strsep(&rest, " "));)
        if (vt_key_parse(name, &key) && !bound_by_user(prefs, &key))
            strv_add(keys, name);
}

const struct action *action_for_key(const struct prefs *prefs, const struct vt_key *key)
{
    const struct action *found = bound_by_user(prefs, key);
    for (const struct action *action = actions; !found && action->name; action++)
        if (!js_get(js_get(prefs->file, "keys"), action->name) && key_is(key, action->keys))
            found = action;
    return found;
}

char *action_chord(const struct cockpit *cockpit, const char *name)
{
    AUTO_STRV struct strv keys = {0};
    action_keys(&cockpit->prefs, action_named(name), &keys);
    return keys.len ? xasprintf("%s %s", cockpit_prefix(cockpit), keys.items[0])
                    : xasprintf("\"%s\" in the palette", name);
}

bool action_check_bindings(const struct prefs *prefs, struct err *err)
{
    json_object *bindings = js_get(prefs->file, "keys");
    AUTO_STRV struct strv names = {0};
    for (const struct action *action = actions; action->name; action++)
        strv_add(&names, action->name);
    if (bindings && !yaml_check_keys(prefs->path, bindings, (const char *const *)names.items, err))
        return false;
    for (const struct action *action = actions; bindings && action->name; action++) {
        AUTO_STRV struct strv keys = {0};
        struct vt_key key;
        if (!prefs_read_keys(prefs->path, bindings, action->name, &keys, err))
            return false;
        for (size_t i = 0; i < keys.len && vt_key_parse(keys.items[i], &key); i++) {
            const struct action *first = bound_by_user(prefs, &key);
            if (first && first != action)
                return yaml_fail(prefs->path, js_get(bindings, action->name), err,
                                 "%s is bound to both %s and %s", keys.items[i], first->name,
                                 action->name);
        }
    }
    return true;
}
