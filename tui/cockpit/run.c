#include "tui/cockpit/run.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "backend/base/child.h"
#include "tui/cockpit/alert.h"
#include "tui/cockpit/arrange.h"
#include "tui/cockpit/copy.h"
#include "tui/cockpit/input.h"
#include "tui/cockpit/launch.h"
#include "tui/cockpit/login.h"
#include "tui/cockpit/mouse.h"
#include "tui/cockpit/remote.h"
#include "tui/cockpit/settings.h"
#include "tui/cockpit/tabs.h"
#include "tui/dialogs/dialog.h"
#include "tui/dialogs/parked.h"
#include "tui/views/chrome.h"
#include "tui/views/render.h"

enum {
    COLORS_WAIT_MS = 100,
};

struct run {
    struct cockpit cockpit; /* first, so that one context serves every callback */
    json_object *request;   /* until it is sent */
    uint64_t named[PROTO_PANES_MAX];
    size_t named_count;
    struct timer *colors_timer;
    uv_prepare_t renderer;
};

static void send_request(void *context)
{
    struct run *run = context;
    if (run->request)
        launch_start(run->cockpit.home, run->request, OPEN_TAB);
    run->request = NULL;
    timer_stop(run->colors_timer);
}

static void on_resized(void *context, int cols, int rows)
{
    struct cockpit *cockpit = context;
    cockpit->cols = cols;
    cockpit->rows = rows;
    arrange_soon(cockpit);
}

static void on_resize_over(void *context)
{
    arrange(context);
}

static void on_colors(void *context, const struct vt_outer *colors)
{
    struct cockpit *cockpit = context;
    cockpit->colors = *colors;
    settings_load(cockpit);
    each_host(host, cockpit)
        remote_send_colors(host);
    send_request(context);
}

static void on_drained(void *context)
{
    ((struct cockpit *)context)->frame_owed = true;
}

static void on_ended(void *context, int signal_number)
{
    struct cockpit *cockpit = context;
    cockpit->outcome->signal_number = signal_number ? signal_number : SIGHUP;
    cockpit_leave(cockpit, "");
}

static void on_notice_over(void *context)
{
    struct cockpit *cockpit = context;
    cockpit->notice[0] = '\0';
    cockpit->chrome_stale = true;
}

/* Just before the loop sleeps, so that everything that one wake-up brought makes one paint. */
static void on_idle(uv_prepare_t *handle)
{
    struct cockpit *cockpit = handle->data;
    if (cockpit->leaving || outer_busy(cockpit->outer))
        return;
    render(cockpit);
    /* The server sends no more pictures until the terminal has taken this one. */
    each_host(host, cockpit) {
        if (!host->ready_owed || outer_busy(cockpit->outer))
            continue;
        conn_send(link_conn(host->link), PROTO_READY, NULL, 0);
        host->ready_owed = false;
    }
}

static void await_list(const struct host *host)
{
    while (host_is_far(host) && host->state == HOST_CONNECTING)
        uv_run(host->cockpit->loop, UV_RUN_ONCE);
}

/* Waits for the host of NAME or HOST:NAME to answer, and gives the session's id. 0 on failure. */
static uint64_t find_named(struct run *run, const char *word, struct err *err)
{
    struct cockpit *cockpit = &run->cockpit;
    const char *colon = strrchr(word, ':'), *name = colon ? colon + 1 : word;
    AUTO_FREE char *where =
        colon ? xstrndup(word, colon - word) : xstrdup(host_name(cockpit->home));
    CLEANUP(machine_free) struct machine machine = {0};
    struct host *host = hosts_find(cockpit, where);
    if (!host && !machine_find(cockpit->paths, where, &machine, err))
        return 0;
    if (!host) {
        host = hosts_add(cockpit, &machine);
        host->named = true;
        host_connect(host);
    }
    await_list(host);
    AUTO_FREE char *label = host_label(host, name);
    const struct entry *entry = roster_find_name(&host->roster, label);
    if (host->stale)
        fail(err, "%s", host->why ? host->why : "the host does not answer");
    else if (!entry)
        fail(err, "there is no session named %s", label);
    return entry && !host->stale ? entry->id : 0;
}

static bool find_all_named(struct run *run, const struct strv *names, struct err *err)
{
    for (size_t i = 0; names && i < names->len && run->named_count < COUNT(run->named); i++) {
        uint64_t session = find_named(run, names->items[i], err);
        size_t at = 0;
        while (at < run->named_count && run->named[at] != session)
            at++;
        if (!session)
            return false;
        if (at == run->named_count)
            run->named[run->named_count++] = session;
    }
    if (!run->request)
        await_list(run->cockpit.home);
    return true;
}

static void keep_reply(void *context, json_object *reply)
{
    *(json_object **)context = json_object_get(reply);
}

/* Not link_call, since a link that drops is closed under it, and then there is another. */
static json_object *await_layout(struct host *here, struct err *err)
{
    struct cockpit *cockpit = here->cockpit;
    while (!cockpit->leaving) {
        AUTO_JS json_object *reply = NULL;
        host_send(here, js_new("op", "watch"), keep_reply, &reply);
        while (!reply)
            uv_run(cockpit->loop, UV_RUN_ONCE);
        if (!js_bool(reply, "lost"))
            return link_check(reply, err) ? json_object_get(reply) : NULL;
        while (!here->link && !cockpit->leaving) {
            if (here->stale && here->failed_starts > 0) {
                fail(err, "%s", here->why);
                return NULL;
            }
            uv_run(cockpit->loop, UV_RUN_ONCE);
        }
    }
    return NULL;
}

/* This machine's server is always among them: it keeps the layout, which is in the reply. */
static json_object *open_hosts(struct run *run, struct link *link, struct err *err)
{
    struct cockpit *cockpit = &run->cockpit;
    struct host *here = cockpit->home = cockpit->hosts = host_new(cockpit, NULL, 0);
    struct err shown_later;
    if (dial_machine(link)) {
        cockpit->home = hosts_add(cockpit, dial_machine(link));
        cockpit->home->named = true;
        host_adopt(cockpit->home, link);
        link = link_open(cockpit->loop, cockpit->paths, err);
    }
    if (!link)
        return NULL;
    host_adopt(here, link);
    hosts_follow_configuration(cockpit, &shown_later);
    return await_layout(here, err);
}

/* With --host, the last view is turned to a session there. */
static void turn_to_home(struct cockpit *cockpit)
{
    const struct roster *roster = &cockpit->home->roster;
    if (roster->count == 0 || roster_tag(cockpit->tab->focus) == cockpit->home->tag)
        return;
    for (size_t i = 0; i < roster->count; i++) {
        if (tabs_find(cockpit, roster->entries[i].id) >= 0) {
            arrange_open(cockpit, roster->entries[i].id, OPEN_HERE);
            return;
        }
    }
    arrange_open(cockpit, roster->entries[0].id, OPEN_TAB);
}

static void open_view(struct run *run, json_object *layout)
{
    struct cockpit *cockpit = &run->cockpit;
    outer_size(cockpit->outer, &cockpit->cols, &cockpit->rows);
    cockpit->starting = run->request != NULL;
    cockpit->opening_on = run->request ? cockpit->home : NULL;
    tabs_from_json(cockpit, layout);
    tabs_prune(cockpit, NULL);
    arrange_side_by_side(cockpit, run->named, run->named_count);
    if (host_is_far(cockpit->home) && !run->request && run->named_count == 0)
        turn_to_home(cockpit);
    arrange_follow_roster(cockpit, NULL);
    arrange(cockpit);

    /* A program on the host could ask for the colours before the terminal has told them. */
    json_object *spec = js_get(run->request, "spec");
    if (js_str(spec, "image", NULL) || !spec)
        send_request(run);
    else
        timer_start(run->colors_timer, COLORS_WAIT_MS);
}

static bool run_on_terminal(struct run *run, json_object *layout, struct err *err)
{
    static const struct outer_events events = {input_key,  mouse_event, input_focus, input_paste,
                                               on_resized, on_colors,   on_drained,  on_ended};
    struct cockpit *cockpit = &run->cockpit;
    const char *why;
    cockpit->outer = outer_open(cockpit->loop, &events, cockpit, &why);
    if (!cockpit->outer)
        return fail(err, "%s", why);
    open_view(run, layout);
    settings_load(cockpit);
    alert_follow_roster(cockpit);
    login_greet(cockpit);
    struct settings_watch *watch = settings_watch_start(cockpit);
    cockpit->chrome = chrome_open(err);
    if (cockpit->chrome) {
        uv_prepare_start(&run->renderer, on_idle);
        while (!cockpit->leaving)
            uv_run(cockpit->loop, UV_RUN_DEFAULT);
        uv_prepare_stop(&run->renderer);
        dialog_close(cockpit);
        copy_leave(cockpit);
        chrome_close(cockpit->chrome);
    }
    settings_watch_stop(watch);
    outer_close(cockpit->outer);
    return cockpit->chrome && !cockpit->failed;
}

static void free_run(uv_handle_t *handle)
{
    free(handle->data);
}

bool cockpit_run(uv_loop_t *loop, const struct paths *paths, struct link **link,
                 const struct strv *names, json_object *request, struct cockpit_outcome *outcome,
                 struct err *err)
{
    struct run *run = xcalloc(1, sizeof *run);
    struct cockpit *cockpit = &run->cockpit;
    *cockpit = (struct cockpit){.loop = loop, .paths = paths, .outcome = outcome, .err = err};
    cockpit->notice_timer = timer_new(loop, on_notice_over, cockpit);
    cockpit->resize_timer = timer_new(loop, on_resize_over, cockpit);
    cockpit->clock_timer = timer_new(loop, alert_tick, cockpit);
    prefs_defaults(&cockpit->prefs);
    tabs_clear(cockpit);
    run->colors_timer = timer_new(loop, send_request, run);
    run->request = json_object_get(request);
    uv_prepare_init(loop, &run->renderer);
    run->renderer.data = run;

    AUTO_JS json_object *reply = open_hosts(run, *link, err);
    bool ok = reply && find_all_named(run, names, err) &&
              run_on_terminal(run, js_get(reply, "layout"), err);

    *link = host_give_link(cockpit->home);
    parked_free(cockpit);
    hosts_free(cockpit);
    for (size_t i = 0; i < cockpit->tile_count; i++)
        screen_free(&cockpit->tiles[i].screen);
    if (cockpit->errand)
        child_abandon(cockpit->errand);
    tabs_clear(cockpit);
    prefs_free(&cockpit->prefs);
    buf_free(&cockpit->spots);
    buf_free(&cockpit->typed_ahead);
    free(cockpit->config_error);
    timer_free(cockpit->clock_timer);
    json_object_put(run->request);
    timer_free(cockpit->notice_timer);
    timer_free(cockpit->resize_timer);
    timer_free(run->colors_timer);
    uv_close((uv_handle_t *)&run->renderer, free_run);
    return ok;
}
