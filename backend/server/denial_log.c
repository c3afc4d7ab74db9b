#include "backend/server/denial_log.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/clock.h"
#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/proto/init.h"
#include "backend/server/session.h"

/* A JSON object on each line. A full file replaces the older one. */
#define NEWER "denials"
#define OLDER "denials.old"

enum {
    VERSION = 1,
    REPEAT_MS = 1000,
    LINE_MAX_BYTES = 2 * INIT_REPORT_MAX + 128, /* clean text at most doubles when it is escaped */
    FILE_FULL = DENIAL_LOG_MAX * LINE_MAX_BYTES
};

void denial_log_add(const struct session *session, const char *rule, const char *command_line)
{
    AUTO_FREE char *path = session_path(session, NEWER), *older = session_path(session, OLDER);
    AUTO_JS json_object *entry = js_new("rule", rule);
    js_set_str(entry, "command", command_line);
    js_set_int(entry, "time_ms", clock_wall_ms());
    js_set_int(entry, "version", VERSION);
    /* The break comes first, so that a line cut short by a crash spoils no other. */
    AUTO_FREE char *line = xasprintf("\n%s", js_text(entry, false));
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || !fd_write_all(fd, line, strlen(line)))
        log_line("%s: cannot record a denial in %s", session->spec.name, path);
    else if (lseek(fd, 0, SEEK_CUR) >= FILE_FULL)
        rename(path, older);
}

static void read_file(const struct session *session, const char *name, struct buf *text)
{
    AUTO_FREE char *path = session_path(session, name);
    AUTO_BUF struct buf bytes = {0};
    struct err ignored;
    if (file_read(path, FILE_FULL + LINE_MAX_BYTES, &bytes, &ignored))
        buf_puts(text, buf_str(&bytes));
}

/* A shell tries a denied command again in each folder of its PATH. */
static bool repeats(json_object *entry, json_object *last)
{
    return last && *js_str(entry, "rule", "") &&
           json_object_equal(js_get(entry, "rule"), js_get(last, "rule")) &&
           json_object_equal(js_get(entry, "command"), js_get(last, "command")) &&
           js_int(entry, "time_ms", 0) - js_int(last, "time_ms", 0) < REPEAT_MS;
}

json_object *denial_log_read(const struct session *session)
{
    json_object *list = json_object_new_array(), *last = NULL;
    AUTO_BUF struct buf text = {0};
    read_file(session, OLDER, &text);
    read_file(session, NEWER, &text);
    char *start = buf_str(&text), *rest = start + text.len;
    for (size_t count = 0; rest > start && count < DENIAL_LOG_MAX;)
        count += *--rest == '\n';
    for (char *line; (line = strsep(&rest, "\n"));) {
        AUTO_JS json_object *entry = js_parse(line, strlen(line));
        if (js_int(entry, "version", 0) < 1)
            continue;
        if (js_int(entry, "version", 0) > VERSION) {
            js_release(&entry);
            entry = js_new("rule", "");
            js_set_str(entry, "command", "(a record from a newer abx-tui)");
        }
        json_object_object_del(entry, "version");
        if (!repeats(entry, last))
            json_object_array_add(list, last = json_object_get(entry));
        js_set_int(last, "tries", js_int(last, "tries", 0) + 1);
    }
    return list;
}
