#include "tui/cockpit/run.h"

#include <signal.h>
#include <stdlib.h>

#include "backend/base/child.h"
#include "tui/cockpit/alert.h"
#include "tui/cockpit/arrange.h"
#include "tui/cockpit/copy.h"
#include "tui/cockpit/input.h"
#include "tui/cockpit/mouse.h"
#include "tui/cockpit/remote.h"
#include "tui/cockpit/settings.h"
#include "tui/cockpit/tabs.h"
#include "tui/dialogs/dialog.h"
#include "tui/views/chrome.h"
#include "tui/views/render.h"

enum {
    COLORS_WAIT_MS = 100,
};

struct run {
    struct cockpit cockpit; /* first, so that one context serves every callback */
    json_object *request;   /* until it is sent */
    struct timer *colors_timer;
    uv_prepare_t renderer;
};

static void send_request(void *context)
{
    struct run *run = context;
    if (run->request)
        remote_start(&run->cockpit, run->request, OPEN_TAB);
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
    remote_send_colors(cockpit);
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
    if (cockpit->ready_owed && !outer_busy(cockpit->outer)) {
        conn_send(link_conn(cockpit->link), PROTO_READY, NULL, 0);
        cockpit->ready_owed = false;
    }
}

static void show_names(struct cockpit *cockpit, const struct strv *names)
{
    uint32_t sessions[PROTO_PANES_MAX];
    size_t count = 0;
    for (size_t i = 0; names && i < names->len && count < COUNT(sessions); i++) {
        const struct entry *entry = roster_find_name(&cockpit->roster, names->items[i]);
        for (size_t j = 0; entry && j < count; j++)
            if (sessions[j] == entry->id)
                entry = NULL;
        if (entry)
            sessions[count++] = entry->id;
    }
    arrange_side_by_side(cockpit, sessions, count);
}

static void open_view(struct run *run, const struct strv *names, json_object *layout)
{
    struct cockpit *cockpit = &run->cockpit;
    outer_size(cockpit->outer, &cockpit->cols, &cockpit->rows);
    cockpit->starting = cockpit->opening_pane = run->request != NULL;
    tabs_from_json(cockpit, layout);
    tabs_prune(cockpit);
    show_names(cockpit, names);
    arrange_follow_roster(cockpit);
    arrange(cockpit);

    /* A program on the host could ask for the colours before the terminal has told them. */
    json_object *spec = js_get(run->request, "spec");
    if (js_str(spec, "image", NULL) || !spec)
        send_request(run);
    else
        timer_start(run->colors_timer, COLORS_WAIT_MS);
}

static bool run_on_terminal(struct run *run, const struct strv *names, json_object *layout,
                            struct err *err)
{
    static const struct outer_events events = {input_key,  mouse_event, input_focus, input_paste,
                                               on_resized, on_colors,   on_drained,  on_ended};
    struct cockpit *cockpit = &run->cockpit;
    const char *why;
    cockpit->outer = outer_open(cockpit->loop, &events, cockpit, &why);
    if (!cockpit->outer)
        return fail(err, "%s", why);
    open_view(run, names, layout);
    settings_load(cockpit);
    alert_follow_roster(cockpit);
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
    *cockpit = (struct cockpit){
        .loop = loop, .paths = paths, .link = *link, .outcome = outcome, .err = err};
    cockpit->notice_timer = timer_new(loop, on_notice_over, cockpit);
    cockpit->resize_timer = timer_new(loop, on_resize_over, cockpit);
    cockpit->clock_timer = timer_new(loop, alert_tick, cockpit);
    prefs_defaults(&cockpit->prefs);
    tabs_clear(cockpit);
    run->colors_timer = timer_new(loop, send_request, run);
    run->request = json_object_get(request);
    uv_prepare_init(loop, &run->renderer);
    run->renderer.data = run;

    AUTO_JS json_object *reply = remote_watch(cockpit, err);
    bool ok = reply && run_on_terminal(run, names, js_get(reply, "layout"), err);

    *link = cockpit->link;
    link_listen(*link, NULL, NULL);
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
    roster_free(&cockpit->roster);
    json_object_put(run->request);
    timer_free(cockpit->notice_timer);
    timer_free(cockpit->resize_timer);
    timer_free(run->colors_timer);
    uv_close((uv_handle_t *)&run->renderer, free_run);
    return ok;
}
