#include "tui/cockpit/host.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/child.h"
#include "backend/proto/wire.h"
#include "backend/remote/tunnel.h"
#include "tui/cockpit/arrange.h"
#include "tui/cockpit/far_hook.h"
#include "tui/cockpit/hosts.h"
#include "tui/cockpit/remote.h"
#include "tui/cockpit/tame.h"

enum {
    LOCAL_FIRST_MS = 10,
    LOCAL_LONGEST_MS = 1000,
    FAR_FIRST_MS = 250,
    FAR_LONGEST_MS = 15000,
    STEADY_MS = 5000, /* a link that lasted this long starts the back-off anew */
    LIST_MS = 20000,
    GRACE_MS = 2000,
    START_TIMEOUT_S = 30,
    FAILED_STARTS_MAX = 9,
    BUDGET_MS = 1000,
    BUDGET_BURST = 8
};

struct host_request {
    struct host_request *next;
    struct host *host;
    link_answer *answer;
    void *context;
    bool lost;
};

struct host_tunnel {
    struct host_tunnel *next;
    struct host *host;
    struct child *child;
};

bool host_is_far(const struct host *host)
{
    return host->tag != 0;
}

const char *host_name(const struct host *host)
{
    return host_is_far(host) ? host->machine.name : MACHINE_LOCAL;
}

const char *host_state_text(const struct host *host)
{
    return host->state == HOST_UP ? "connected" : host->brief ? host->brief : "connecting";
}

uint64_t host_session(const struct host *host, int64_t id)
{
    return roster_id(host->tag, id);
}

char *host_label(const struct host *host, const char *name)
{
    return host_is_far(host) ? xasprintf("%s:%s", host->machine.name, name) : xstrdup(name);
}

static void unlist(struct host_request *request)
{
    struct host_request **at = &request->host->requests;
    while (*at != request)
        at = &(*at)->next;
    *at = request->next;
}

static void on_reply(void *context, json_object *reply)
{
    AUTO_FREE struct host_request *request = context;
    unlist(request);
    if (host_is_far(request->host))
        tame_reply(reply);
    request->answer(request->context, reply);
}

static void refuse_lost(void *context)
{
    struct host *host = context;
    AUTO_FREE char *text = host_is_far(host)
                               ? xasprintf("The link to %s is down", host->machine.name)
                               : xstrdup("The server has ended, and is being replaced");
    AUTO_JS json_object *reply = js_new("error", text);
    js_set_bool(reply, "lost", true);
    for (struct host_request *request = host->requests; request;) {
        bool lost = request->lost;
        if (lost)
            on_reply(request, reply);
        /* An answer may have forgotten others. */
        request = lost ? host->requests : request->next;
    }
}

void host_send(struct host *host, json_object *request, link_answer *answer, void *context)
{
    struct host_request *asked = NULL;
    if (answer) {
        asked = xmalloc(sizeof *asked);
        *asked = (struct host_request){host->requests, host, answer, context, !host->link};
        host->requests = asked;
    }
    if (host->link) {
        link_send(host->link, request, answer ? on_reply : NULL, asked);
        return;
    }
    json_object_put(request);
    timer_start(host->refusals, 0);
}

void host_forget(struct host *host, const void *context)
{
    for (struct host_request *next, *request = host->requests; request; request = next) {
        next = request->next;
        if (request->context != context)
            continue;
        if (host->link)
            link_forget(host->link, request);
        unlist(request);
        free(request);
    }
}

struct buf *host_text(struct host *host)
{
    static struct buf none;
    buf_free(&none);
    return host->link ? link_text(host->link) : &none;
}

bool host_input(struct host *host, enum proto_type type, uint64_t session, const void *bytes,
                size_t len)
{
    if (host->stale)
        return false;
    if (host->state == HOST_UP) {
        if (conn_backlog(link_conn(host->link)) > 2 * (size_t)PROTO_PASTE_MAX)
            return false;
        link_input(host->link, type, (uint32_t)session, bytes, len);
        return true;
    }
    AUTO_BUF struct buf payload = {0};
    buf_u32(&payload, (uint32_t)session);
    buf_add(&payload, bytes, len);
    if (host->held.len > PROTO_PASTE_MAX)
        return false;
    wire_write(&host->held, type, payload.data, payload.len);
    return true;
}

static void on_tunnel(void *context, const struct child_result *result)
{
    AUTO_FREE struct host_tunnel *tunnel = context;
    struct host *host = tunnel->host;
    struct host_tunnel **at = &host->tunnels;
    while (*at != tunnel)
        at = &(*at)->next;
    *at = tunnel->next;
    if (result->status == 0)
        cockpit_notify(host->cockpit, "%.*s on %s", (int)strcspn(result->out, "\n"), result->out,
                       host_name(host));
    else
        remote_show_failure(host, "No forward", cockpit_child_why(result));
}

void host_forward(struct host *host, uint64_t session, const char *forward)
{
    struct host_tunnel *tunnel = xmalloc(sizeof *tunnel);
    *tunnel = (struct host_tunnel){.next = host->tunnels, .host = host};
    host->tunnels = tunnel;
    tunnel->child = tunnel_open(host->cockpit->loop, host->cockpit->paths, &host->machine,
                                (uint32_t)session, forward, on_tunnel, tunnel);
}

bool host_may_interrupt(struct host *host, enum interruption kind)
{
    uint64_t now = uv_now(host->cockpit->loop);
    if (host->quiet_until[kind] < now || !host_is_far(host))
        host->quiet_until[kind] = now;
    if (host->quiet_until[kind] - now >= (uint64_t)BUDGET_BURST * BUDGET_MS)
        return false;
    host->quiet_until[kind] += BUDGET_MS;
    return true;
}

static void on_grace_over(void *context)
{
    struct host *host = context;
    if (host->held.len > 0)
        cockpit_complain(host->cockpit, "What was typed is dropped: the server is not back yet");
    buf_free(&host->held);
    host->stale = true;
    hosts_changed(host->cockpit);
}

static uint64_t back_off(struct host *host)
{
    bool far = host_is_far(host);
    uint64_t first = far ? FAR_FIRST_MS : LOCAL_FIRST_MS;
    unsigned doublings = (unsigned)zmin(host->failures++, 16);
    return zmin(first << doublings, far ? FAR_LONGEST_MS : LOCAL_LONGEST_MS);
}

static void close_link(struct host *host)
{
    struct link *link = host->link;
    host->link = NULL;
    dial_cancel(host->dial);
    host->dial = NULL;
    if (host->starter)
        child_abandon(host->starter);
    host->starter = NULL;
    for (struct host_request *request = host->requests; request; request = request->next)
        request->lost = true;
    timer_start(host->refusals, 0);
    timer_stop(host->retry);
    js_release(&host->password);
    host->ready_owed = false;
    link_close(link);
}

void host_drop(struct host *host, enum host_state state, const char *brief, const char *why)
{
    char *clean = why ? tame_text(why) : NULL;
    bool was_up = host->state == HOST_UP;
    if (was_up && uv_now(host->cockpit->loop) > host->linked_at + STEADY_MS)
        host->failures = 0;
    host->state = state;
    host->stale |= host_is_far(host);
    close_link(host);
    free(host->why);
    host->why = clean;
    host->brief = brief;
    if (state == HOST_WAITING)
        timer_start(host->retry, back_off(host));
    if (was_up && !host->stale)
        timer_start(host->grace, GRACE_MS);
    if (was_up && host->stale && why && host->cockpit->outer &&
        host_may_interrupt(host, INTERRUPT_NOTICE))
        cockpit_complain(host->cockpit, "%s", host->why);
    hosts_changed(host->cockpit);
}

static void on_event(void *context, const char *name, json_object *message)
{
    if (host_is_far(context))
        tame_event(message);
    remote_event(context, name, message);
}

static void on_frame(void *context, uint8_t type, struct reader *payload)
{
    remote_frame(context, type, payload);
}

static void on_lost(void *context)
{
    struct host *host = context;
    host->unshared = dial_fell_silent(host->link);
    if (host_is_far(host))
        host_drop(host, HOST_WAITING, "link lost", link_why(host->link));
    else
        host_drop(host, HOST_WAITING, "restarting", "The server has ended, and is being replaced.");
}

/* With other hosts to show, the cockpit stays and goes on trying. */
static void fail_to_start(struct host *host, const char *why)
{
    if (++host->failed_starts >= FAILED_STARTS_MAX && !hosts_any_far(host->cockpit))
        cockpit_fail(host->cockpit, why);
    else
        host_drop(host, HOST_WAITING, "no server", why);
}

/* A server of another release may refuse us. */
static void on_watching(void *context, json_object *reply)
{
    struct host *host = context;
    if (js_str(reply, "error", NULL) && !js_bool(reply, "lost"))
        fail_to_start(host, js_str(reply, "error", NULL));
}

void host_adopt(struct host *host, struct link *link)
{
    static const struct link_events events = {on_event, on_frame, on_lost};
    host->link = link;
    host->state = HOST_CONNECTING;
    host->linked_at = uv_now(host->cockpit->loop);
    link_listen(link, &events, host);
    if (host_is_far(host)) {
        free(host->home);
        host->home = tame_text(*dial_home(link) == '/' ? dial_home(link) : "/");
        timer_start(host->retry, LIST_MS);
    }
    link_send(link, js_new("op", "watch"), on_watching, host);
}

struct link *host_give_link(struct host *host)
{
    while (host->requests)
        host_forget(host, host->requests->context);
    struct link *link = host->link;
    if (link)
        link_listen(link, NULL, NULL);
    host->link = NULL;
    return link;
}

void host_take_list(struct host *host, json_object *sessions)
{
    struct cockpit *cockpit = host->cockpit;
    bool is_back = host->state != HOST_UP;
    roster_load_from(&host->roster, sessions, host->home, host->machine.name, host->tag);
    roster_group(&host->roster);
    host->state = HOST_UP;
    host->stale = false;
    hosts_gather(cockpit);
    if (!is_back)
        return;
    timer_stop(host->retry);
    timer_stop(host->grace);
    host->failed_starts = 0;
    bool was_lost = host->why != NULL;
    mem_free_at(&host->why);
    host->brief = NULL;
    if (!cockpit->outer)
        return;
    remote_send_colors(host);
    if (roster_tag(cockpit->keyboard.told_focus) == host->tag)
        cockpit->keyboard.told_focus = 0;
    arrange(cockpit);
    conn_send_frames(link_conn(host->link), &host->held);
    buf_free(&host->held);
    if (host_is_far(host) && dial_version_note(host->link) &&
        host_may_interrupt(host, INTERRUPT_NOTICE))
        cockpit_complain(cockpit, "%s", dial_version_note(host->link));
    else if (host_is_far(host) && was_lost && host_may_interrupt(host, INTERRUPT_NOTICE))
        cockpit_notify(cockpit, "%s is connected again", host_name(host));
}

static void on_dialed(void *context, struct link *link, const struct dial_failure *failure)
{
    struct host *host = context;
    host->dial = NULL;
    if (link) {
        host_adopt(host, link);
        return;
    }
    host_drop(host, HOST_WAITING, failure->brief, failure->why.text);
    if (failure->trouble == DIAL_UNREACHABLE)
        return;
    /* The other way may do: only a shared connection gets past a password. */
    if (failure->trouble == DIAL_SILENT || host->unshared)
        host->unshared = !host->unshared;
    else
        timer_start(host->retry, DIAL_REFUSED_MS);
}

static void on_started(void *context, const struct child_result *result)
{
    struct host *host = context;
    struct cockpit *cockpit = host->cockpit;
    struct err err;
    host->starter = NULL;
    fail(&err, "%s", cockpit_child_why(result));
    struct link *link = result->status == 0 ? link_open(cockpit->loop, cockpit->paths, &err) : NULL;
    if (link)
        host_adopt(host, link);
    else
        fail_to_start(host, err.text);
}

/* Any command starts a server. A child does the waiting, which may be long, in our place. */
static void start_local(struct host *host)
{
    AUTO_STRV struct strv argv = {0};
    hosts_command(host, &argv);
    strv_add(&argv, "list");
    host->starter = child_start(
        host->cockpit->loop,
        &(struct child_options){
            .argv = &argv, .timeout_s = START_TIMEOUT_S, .done = on_started, .context = host});
}

void host_connect(struct host *host)
{
    struct cockpit *cockpit = host->cockpit;
    if (host->link || host->starter || cockpit->leaving)
        return;
    timer_stop(host->retry);
    dial_cancel(host->dial);
    host->state = HOST_CONNECTING;
    cockpit->chrome_stale = cockpit->tiles_stale = true;
    if (host_is_far(host))
        host->dial = dial_start(cockpit->loop, cockpit->paths,
                                &(struct dial_options){.machine = &host->machine,
                                                       .unshared = host->unshared,
                                                       .done = on_dialed,
                                                       .context = host});
    else
        start_local(host);
}

static void on_retry(void *context)
{
    struct host *host = context;
    AUTO_FREE char *why =
        xasprintf("The server on %s does not list its sessions.", host_name(host));
    if (host->link)
        host_drop(host, HOST_WAITING, "no answer", why);
    else
        host_connect(host);
}

struct host *host_new(struct cockpit *cockpit, const struct machine *machine, uint32_t tag)
{
    struct host *host = xcalloc(1, sizeof *host);
    *host = (struct host){.cockpit = cockpit, .tag = tag, .stale = machine != NULL};
    if (machine)
        machine_copy(machine, &host->machine);
    host->home = xstrdup(machine ? "/" : cockpit->paths->home);
    host->retry = timer_new(cockpit->loop, on_retry, host);
    host->grace = timer_new(cockpit->loop, on_grace_over, host);
    host->refusals = timer_new(cockpit->loop, refuse_lost, host);
    return host;
}

void host_free(struct host *host)
{
    link_close(host_give_link(host));
    close_link(host);
    for (struct host_tunnel *tunnel; (tunnel = host->tunnels); free(tunnel)) {
        host->tunnels = tunnel->next;
        child_abandon(tunnel->child);
    }
    far_hook_free(host->hook);
    timer_free(host->retry);
    timer_free(host->grace);
    timer_free(host->refusals);
    roster_free(&host->roster);
    machine_free(&host->machine);
    buf_free(&host->held);
    free(host->home);
    free(host->why);
    free(host->failure);
    free(host);
}
