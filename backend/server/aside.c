#include "backend/server/aside.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/base/file.h"
#include "backend/base/log.h"
#include "backend/base/sock.h"
#include "backend/base/text.h"
#include "backend/server/process.h"

#define CURED ".cured"

static char *fault_path(const char *folder, int level, const char *ending)
{
    return xasprintf("%s" FAULT_FILE "%d%s", folder, level, ending);
}

static enum fault_level highest(const char *folder, const char *ending)
{
    int level = FAULT_SESSION;
    for (; level > FAULT_NONE; level--) {
        AUTO_FREE char *path = fault_path(folder, level, ending);
        if (file_exists(path))
            break;
    }
    return level;
}

enum fault_level aside_level(const char *folder)
{
    return imax((int)highest(folder, ""), (int)highest(folder, CURED));
}

void aside_tell(struct session *session, const char *text)
{
    struct strv *warnings = &session->spec.warnings, others;
    if (strv_has(warnings, text))
        return;
    log_line("%s: %s", session->spec.name, text);
    /* Where there is room for only one, it is the first. */
    others = *warnings;
    *warnings = (struct strv){0};
    strv_add(warnings, text);
    strv_append(warnings, &others);
    strv_free(&others);
    attention_report(session, text);
}

enum fault_level aside_load(struct session *session)
{
    static const char *const texts[] = {
        [FAULT_OUTPUT] = "its output crashed or hung the server, and that output is set aside",
        [FAULT_SCREEN] = "its screen crashed or hung the server, and is set aside with its history",
        [FAULT_TERMINAL] = "set aside: its output keeps crashing the server, and is now discarded; "
                           "it runs on until you restart or stop it"};
    struct suspect *suspect = pane_suspect(session->pane);
    enum fault_level cure = imin((int)highest(suspect->folder, ""), FAULT_TERMINAL);
    suspect->level = aside_level(suspect->folder);
    pane_cure(session->pane, cure);
    if (cure != FAULT_NONE)
        aside_tell(session, texts[cure]);
    if (suspect->level >= FAULT_TERMINAL)
        attention_pin(session, texts[FAULT_TERMINAL]);
    return cure;
}

void aside_done(struct session *session)
{
    const struct suspect *suspect = pane_suspect(session->pane);
    for (int level = 1; level <= (int)suspect->level; level++) {
        AUTO_FREE char *open = fault_path(suspect->folder, level, "");
        AUTO_FREE char *cured = fault_path(suspect->folder, level, CURED);
        rename(open, cured);
    }
}

void aside_pardon(struct session *session)
{
    struct suspect *suspect = pane_suspect(session->pane);
    attention_pin(session, NULL);
    for (; suspect->level > FAULT_NONE; suspect->level--) {
        AUTO_FREE char *open = fault_path(suspect->folder, (int)suspect->level, "");
        AUTO_FREE char *cured = fault_path(suspect->folder, (int)suspect->level, CURED);
        unlink(open);
        unlink(cured);
    }
}

void aside_add_stand_in(struct server *server, uint32_t id, const char *why)
{
    AUTO_FREE char *digits = xasprintf("%08" PRIx32, id), *clean = text_cleaned(why);
    AUTO_FREE char *name = session_pick_name(server, "aside", digits);
    AUTO_JS json_object *json = js_new("name", name);
    AUTO_STRV struct strv command = {0};
    AUTO_SPEC struct spec spec;
    struct err err;
    strv_add(&command, "false");
    js_set_str(json, "agent", "run");
    js_set_str(json, "dir", "/");
    js_set_str(json, "sandbox", "off");
    js_set_strv(json, "command", &command);
    struct session *session =
        spec_from_json(json, &spec, &err) ? session_new(server, id, &spec, &err) : NULL;
    if (!session) {
        log_line("cannot load session %s: %s", digits, clean);
        return;
    }
    AUTO_FREE char *text = xasprintf("set aside: %s", clean);
    AUTO_FREE char *page =
        xasprintf("This session is %s\n\n"
                  "Whatever it runs is left running, in its sandbox if it had one.\n"
                  "A checkout of its own is listed as stopped, but may still be in use.\n\n"
                  "To take it up again, mend its record and run \"abx-tui server restart\".\n"
                  "To end it, run \"abx-tui stop %s\".\n",
                  text, name);
    session->phase = PHASE_RUNNING;
    session->timed = session->announced = STATE_BLOCKED;
    session->is_news = false;
    pane_suspect(session->pane)->level = FAULT_SESSION;
    pane_print(session->pane, page, strlen(page));
    aside_tell(session, text);
    attention_pin(session, "set aside: its record cannot be used; what it runs is left running");
}

bool aside_is_stand_in(const struct session *session)
{
    return pane_suspect(session->pane)->level == FAULT_SESSION;
}

bool aside_allows(const struct session *session, const char *operation, struct err *err)
{
    static const char *const harmless[] = {"get", "stop", "wait", "capture", "denials", "measure"};
    if (!aside_is_stand_in(session))
        return true;
    for (size_t i = 0; i < COUNT(harmless); i++)
        if (strcmp(harmless[i], operation) == 0)
            return true;
    return fail(err,
                "%s is set aside; mend its record and run \"abx-tui server restart\", or stop it",
                session->spec.name);
}

static void release_at(const struct session *host, uint32_t id)
{
    static const struct process_events none;
    AUTO_FREE char *path = session_path(host, "init.sock");
    int socket = sock_connect(path);
    struct process *process =
        socket < 0 ? NULL : process_open(host->server->loop, socket, false, &none, NULL);
    if (!process)
        return;
    process_adopt(process, id);
    process_release(process);
    process_close(process);
}

void aside_release(const struct session *session)
{
    /* A stand-in may have been an "exec" in any other. */
    AUTO_FREE char *path = session_path(session, "init.sock");
    bool anywhere = aside_is_stand_in(session) && !file_exists(path);
    for (const struct session *host = session->server->sessions; host; host = host->next)
        if (host == session || host->id == session->parent ||
            (anywhere && host->phase == PHASE_RUNNING))
            release_at(host, session->id);
}
