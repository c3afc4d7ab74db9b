#include "tui/cockpit/keys.h"

#include <string.h>

bool key_is(const struct vt_key *key, const char *names)
{
    AUTO_FREE char *copy = xstrdup(names);
    struct vt_key bound;
    for (char *rest = copy, *name; (name = strsep(&rest, " "));)
        if (vt_key_parse(name, &bound) && vt_key_matches(key, &bound))
            return true;
    return false;
}

bool key_among(const struct vt_key *key, const struct strv *names)
{
    struct vt_key bound;
    for (size_t i = 0; i < names->len; i++)
        if (vt_key_parse(names->items[i], &bound) && vt_key_matches(key, &bound))
            return true;
    return false;
}
