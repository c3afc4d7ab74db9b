#include "backend/workspace/chore.h"

#include <string.h>

#include "backend/base/text.h"
#include "backend/workspace/create.h"
#include "backend/workspace/discard.h"
#include "backend/workspace/snapshot.h"

static bool create(const struct paths *paths, const char *id, struct err *err)
{
    AUTO_FREE char *path = xasprintf("%s/sessions/%s/session.json", paths->state, id);
    AUTO_JS json_object *session = js_load(path, WORKSPACE_VERSION, err);
    AUTO_SPEC struct spec spec = {0};
    return session && spec_from_json(js_get(session, "spec"), &spec, err) &&
           ((spec.workspace && spec.workdir) || fail(err, "the session has no workspace")) &&
           workspace_create(paths, &spec, session, err);
}

/* After a failure the last figures stay, with the reason beside them. */
static bool measure(struct workspace *ws, struct err *err)
{
    struct snapshot snapshot;
    AUTO_JS json_object *summary =
        snapshot_take(ws, &snapshot, err) ? snapshot_summary(ws, &snapshot, err) : NULL;
    const char *trouble = !summary ? err->text : ws->notes.len ? ws->notes.items[0] : NULL;
    AUTO_FREE char *clean = trouble ? text_cleaned(trouble) : NULL;
    if (!summary && !(summary = workspace_read(ws->paths, ws->id, WORKSPACE_SUMMARY)))
        summary = json_object_new_object();
    js_set_str(summary, "error", clean);
    return workspace_write(ws->paths, ws->id, WORKSPACE_SUMMARY, summary, err);
}

bool chore_run(const struct paths *paths, const char *verb, const char *id, struct err *err)
{
    AUTO_WORKSPACE struct workspace ws = {0};
    if (!spec_check_name(id, err))
        return false;
    if (strcmp(verb, "create") == 0)
        return create(paths, id, err);
    if (!workspace_open(paths, id, NULL, &ws, err))
        return false;
    if (strcmp(verb, "abandon") == 0)
        return discard_check(&ws, err) && discard_remove(&ws, err);
    return strcmp(verb, "measure") == 0 ? measure(&ws, err) : fail_usage(err, "no such chore");
}
