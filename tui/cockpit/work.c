#include "tui/cockpit/work.h"

#include <stdlib.h>

#include "backend/base/file.h"
#include "backend/base/text.h"

static char *word_overlaps(json_object *overlaps)
{
    AUTO_BUF struct buf text = {0};
    AUTO_STRV struct strv files = {0};
    js_each(other, overlaps) {
        buf_printf(&text, "%s%s", text.len ? ", " : "overlaps ", js_str(other, "name", ""));
        js_strv(other, "files", &files);
    }
    if (files.len > 0)
        buf_printf(&text, ": %s", path_base(files.items[0]));
    return text_cleaned(buf_str(&text));
}

void work_read(struct work *work, json_object *session)
{
    json_object *about = js_get(session, "workspace");
    *work =
        (struct work){.exists = about != NULL,
                      .stopped = js_bool(about, "stopped"),
                      .uncommitted = js_bool(about, "uncommitted"),
                      .commits = (int)js_int(about, "commits_ahead", 0),
                      .files = (int)js_int(about, "files_changed", 0),
                      .added = (int)js_int(about, "lines_added", 0),
                      .removed = (int)js_int(about, "lines_removed", 0),
                      .owner = text_cleaned(js_str(session, "parent", js_str(session, "name", ""))),
                      .base = text_cleaned(js_str(about, "base", "")),
                      .integration = text_cleaned(js_str(about, "integration", "")),
                      .merged_into = text_cleaned(js_str(about, "merged_into", "")),
                      .error = text_cleaned(js_str(about, "error", "")),
                      .overlap = word_overlaps(js_get(about, "overlaps"))};
}

void work_free(struct work *work)
{
    char *texts[] = {work->owner,       work->base,  work->integration,
                     work->merged_into, work->error, work->overlap};
    for (size_t i = 0; i < COUNT(texts); i++)
        free(texts[i]);
}

char *work_text(const struct work *work)
{
    return xasprintf("%d commit%s +%d -%d%s%s%s", work->commits, work->commits == 1 ? "" : "s",
                     work->added, work->removed, *work->merged_into ? ", merged" : "",
                     *work->overlap ? ", " : "", work->overlap);
}
