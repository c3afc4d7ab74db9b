#include "backend/web/shared.h"

#include <string.h>

json_object *shared_by_name(json_object *sessions, const char *name)
{
    js_each(session, sessions)
        if (js_bool(session, "web") && strcmp(js_str(session, "name", ""), name) == 0)
            return session;
    return NULL;
}

json_object *shared_by_id(json_object *sessions, uint32_t id)
{
    js_each(session, sessions)
        if (js_bool(session, "web") && js_int(session, "id", 0) == id)
            return session;
    return NULL;
}

static void hide_others(json_object *session, json_object *sessions)
{
    json_object *overlaps = js_get(js_get(session, "workspace"), "overlaps");
    for (size_t i = js_len(overlaps); i-- > 0;)
        if (!shared_by_name(sessions, js_str(json_object_array_get_idx(overlaps, i), "name", "")))
            json_object_array_del_idx(overlaps, i, 1);
    if (!shared_by_name(sessions, js_str(session, "parent", "")))
        js_set(session, "parent", NULL);
}

json_object *shared_sessions(json_object *sessions)
{
    json_object *shared = json_object_new_array();
    js_each(session, sessions)
        if (js_bool(session, "web"))
            json_object_array_add(shared, json_object_get(session));
    js_each(session, shared)
        hide_others(session, shared);
    return shared;
}
