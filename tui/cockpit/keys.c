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
