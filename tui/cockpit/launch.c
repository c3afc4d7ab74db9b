#include "tui/cockpit/launch.h"

#include "backend/config/counsel.h"
#include "backend/proto/wire.h"
#include "tui/cockpit/action.h"
#include "tui/cockpit/arrange.h"
#include "tui/cockpit/remote.h"
#include "tui/dialogs/parked.h"

static bool is_alone(const struct cockpit *cockpit, uint64_t session)
{
    return cockpit->tab->tree && cockpit->tab->tree->session == session;
}

/* Like any command, one that was started here and is all that is shown returns to the shell. */
void launch_follow_roster(struct cockpit *cockpit)
{
    const struct entry *own = roster_find(&cockpit->roster, cockpit->own);
    if (!own || own->state != STATE_EXITED)
        return;
    if (is_alone(cockpit, own->id) && own->exit_code >= 0 &&
        (own->exit_code == 0 || own->is_exec || cockpit->outcome->trace) && !cockpit->dialog) {
        cockpit->outcome->finished = (uint32_t)own->id;
        cockpit->outcome->exit_code = own->exit_code;
        cockpit_leave(cockpit, "");
    }
    /* An exit code of -1 may be a failed start, whose reason is still to come. */
    if (own->exit_code >= 0)
        cockpit->own = 0;
}

static void show_failed_start(struct host *host, uint64_t session, const char *why)
{
    AUTO_FREE char *chord = action_chord(host->cockpit, "new");
    AUTO_FREE char *more = xasprintf("%s\n%s brings the form back as it was.", why, chord);
    bool kept = parked_fail(host, session, why);
    remote_show_failure(host, "The start failed", kept ? more : why);
}

/* A prompt for a start that is over is no longer worth the status bar. */
static void drop_password(struct host *host, json_object *about)
{
    if (js_int(js_get(host->password, "about"), "id", 0) != js_int(about, "id", -1))
        return;
    js_release(&host->password);
    host->cockpit->chrome_stale = true;
}

void launch_ended(struct host *host, json_object *event)
{
    struct cockpit *cockpit = host->cockpit;
    json_object *about = js_get(event, "about"), *trace = cockpit->outcome->trace;
    uint64_t id = host_session(host, js_int(about, "id", 0));
    const char *error = js_str(event, "error", NULL);
    drop_password(host, about);
    if (trace && id && id == cockpit->traced)
        js_set(trace, "hosts", json_object_get(js_get(event, "hosts")));
    if (!error || !id)
        return;
    AUTO_FREE char *text = xasprintf("cannot start %s: %s", js_str(about, "name", ""), error);
    if (id == cockpit->own && is_alone(cockpit, id))
        cockpit_fail(cockpit, text);
    else
        show_failed_start(host, id, text);
}

void launch_started(struct host *host, json_object *event)
{
    json_object *about = js_get(event, "about");
    AUTO_STRV struct strv warnings = {0};
    js_strv(about, "warnings", &warnings);
    drop_password(host, about);
    parked_succeed(host->cockpit, host_session(host, js_int(about, "id", 0)));
    if (warnings.len == 0 || !host_may_interrupt(host, INTERRUPT_NOTICE))
        return;
    if (host_is_far(host))
        cockpit_complain(host->cockpit, "%s: %s", host_name(host), warnings.items[0]);
    else
        cockpit_complain(host->cockpit, "%s", warnings.items[0]);
}

static void stop_waiting(struct cockpit *cockpit)
{
    buf_free(&cockpit->typed_ahead);
    cockpit->starting = false;
    cockpit->opening_on = NULL;
}

static void on_made(void *context, json_object *reply)
{
    struct host *host = context;
    struct cockpit *cockpit = host->cockpit;
    uint64_t id = host_session(host, js_int(js_get(reply, "session"), "id", 0));
    const char *error = js_str(reply, "error", id ? NULL : "the answer names no session");
    bool awaited = cockpit->opening_on == host, own = awaited && cockpit->starting;
    AUTO_BUF struct buf typed = {0};
    if (awaited) {
        typed = cockpit->typed_ahead;
        cockpit->typed_ahead = (struct buf){0};
        stop_waiting(cockpit);
    }
    if (error && own && !js_bool(reply, "lost")) {
        cockpit_fail(cockpit, error);
    } else if (error) {
        arrange(cockpit);
        show_failed_start(host, 0, error);
    } else {
        parked_bind(host, id);
    }
    if (error || (!awaited && host_is_far(host)))
        return;
    if (own)
        cockpit->own = cockpit->traced = id;
    if (own && cockpit->outcome->trace)
        js_set_int(cockpit->outcome->trace, "id", (uint32_t)id);
    arrange_open(cockpit, id, cockpit->opening);
    struct reader in = reader_of(typed.data, typed.len), input;
    for (uint8_t type; wire_read(&in, PROTO_PASTE_MAX, &type, &input) == WIRE_FRAME;)
        remote_input(cockpit, type, id, input.at, input.left);
}

void launch_start(struct host *host, json_object *request, enum opening where)
{
    struct cockpit *cockpit = host->cockpit;
    /* Starting at the right size spares the program a resize. */
    AUTO_FREE char *size = arrange_size_of(cockpit, where);
    js_set_str(js_get(request, "spec") ? js_get(request, "spec") : request, "size", size);
    if (cockpit->opening_on && cockpit->opening_on != host)
        stop_waiting(cockpit);
    cockpit->opening = where;
    cockpit->opening_on = host;
    cockpit->opening_from = cockpit->tab->focus;
    host_send(host, request, on_made, host);
}

void launch_let_go(struct cockpit *cockpit)
{
    if (cockpit->opening_on && host_is_far(cockpit->opening_on))
        stop_waiting(cockpit);
}

void launch_shell(struct cockpit *cockpit, enum opening where)
{
    if (!cockpit_focused(cockpit))
        return;
    struct host *host = host_of(cockpit, cockpit->tab->focus);
    AUTO_JS json_object *ask = remote_request("counsel", cockpit->tab->focus);
    js_set_str(ask, "ask", "shell");
    json_object *request = host_is_far(host) ? json_object_get(ask) : NULL;
    AUTO_JS json_object *refusal = request ? NULL : counsel_answer(cockpit->paths, ask, &request);
    if (request)
        launch_start(host, request, where);
    else
        cockpit_complain(cockpit, "%s", js_str(refusal, "error", ""));
}
