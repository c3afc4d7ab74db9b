#include "tui/cockpit/alert.h"

#include <stdio.h>
#include <string.h>

#include "backend/base/clock.h"
#include "backend/base/text.h"
#include "tui/cockpit/far_hook.h"
#include "tui/cockpit/hosts.h"

enum {
    SECONDS_TICK_MS = 2500,
    MINUTES_TICK_MS = 30000,
    MINUTE_MS = 60000
};

static unsigned desktop_ways(unsigned notify)
{
    return (notify & NOTIFY_DESKTOP ? OUTER_NOTIFY_BEST : 0) |
           (notify & NOTIFY_OSC9 ? OUTER_NOTIFY_9 : 0) |
           (notify & NOTIFY_OSC99 ? OUTER_NOTIFY_99 : 0) |
           (notify & NOTIFY_OSC777 ? OUTER_NOTIFY_777 : 0);
}

void alert_state_changed(struct host *host, json_object *event)
{
    struct cockpit *cockpit = host->cockpit;
    uint64_t session = host_session(host, js_int(event, "session", 0));
    enum state state = state_parse(js_str(event, "state", ""));
    int64_t code = js_int(event, "exit_code", 0);
    const char *detail = js_str(event, "detail", "");
    bool watched = session == cockpit->tab->focus && !cockpit->keyboard.away;
    bool ended = state == STATE_EXITED && !js_bool(event, "stopped");
    if (host_is_far(host) && state != STATE_COUNT)
        far_hook_run(host, event);
    if (watched || !(state == STATE_BLOCKED || state == STATE_DONE || ended) ||
        !host_may_interrupt(host, INTERRUPT_ALERT))
        return;
    AUTO_FREE char *exited = xasprintf("exited with %d", (int)code);
    const char *what = state == STATE_BLOCKED ? "needs you"
                       : state == STATE_DONE  ? "is done"
                       : code                 ? exited
                                              : "has exited";
    AUTO_FREE char *name = host_label(host, js_str(event, "name", ""));
    AUTO_FREE char *line = xasprintf("%.400s %s%s%.400s", name, what, *detail ? ": " : "", detail);
    AUTO_FREE char *clean = text_cleaned(line);
    cockpit_notify(cockpit, "%s", clean);
    if (cockpit->prefs.notify & NOTIFY_BELL)
        outer_bell(cockpit->outer);
    outer_notify(cockpit->outer, desktop_ways(cockpit->prefs.notify), "abx-tui", clean);
}

static void set_title(struct cockpit *cockpit)
{
    size_t count;
    AUTO_FREE const struct entry **waiting = roster_waiting(&cockpit->roster, &count);
    char title[sizeof cockpit->title] = "abx-tui";
    if (count > 0)
        snprintf(title, sizeof title, "(%zu) %s %s - abx-tui", count, waiting[0]->name,
                 waiting[0]->state == STATE_BLOCKED ? "needs you" : "is done");
    if (!(cockpit->prefs.notify & NOTIFY_TITLE) || strcmp(title, cockpit->title) == 0)
        return;
    memcpy(cockpit->title, title, sizeof title);
    outer_set_title(cockpit->outer, title);
}

/* Only in the status bar: a prompt that opened by itself would take keys meant for a pane. */
static void announce_questions(struct host *host)
{
    for (size_t i = 0; i < host->roster.count; i++) {
        const struct entry *entry = &host->roster.entries[i];
        js_each(question, entry->questions) {
            if (js_int(question, "asked_ms", 0) <= host->last_asked)
                continue;
            host->last_asked = js_int(question, "asked_ms", 0);
            AUTO_FREE char *text = text_cleaned(js_str(question, "text", ""));
            if (host_may_interrupt(host, INTERRUPT_NOTICE))
                cockpit_notify(host->cockpit, "%s: %s", entry->name, text);
        }
    }
}

void alert_follow_roster(struct cockpit *cockpit)
{
    int64_t now = clock_wall_ms();
    bool shows_seconds = false;
    set_title(cockpit);
    each_host(host, cockpit)
        announce_questions(host);
    for (size_t i = 0; i < cockpit->roster.count; i++) {
        const struct entry *entry = &cockpit->roster.entries[i];
        shows_seconds |=
            !entry->stale && entry->state < STATE_IDLE && now - entry->since < MINUTE_MS;
    }
    if (cockpit->roster.count > 0)
        timer_start(cockpit->clock_timer, shows_seconds ? SECONDS_TICK_MS : MINUTES_TICK_MS);
}

void alert_tick(void *context)
{
    struct cockpit *cockpit = context;
    cockpit->chrome_stale = true;
    alert_follow_roster(cockpit);
}
