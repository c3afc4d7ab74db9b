#include "tui/cockpit/cockpit.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "backend/base/text.h"

enum {
    NOTICE_MS = 4000,
    COMPLAINT_MS = 8000
};

struct tile *cockpit_tile(struct cockpit *cockpit, uint64_t session)
{
    for (size_t i = 0; i < cockpit->tile_count; i++)
        if (cockpit->tiles[i].session == session)
            return &cockpit->tiles[i];
    return NULL;
}

const struct entry *cockpit_focused(const struct cockpit *cockpit)
{
    return roster_find(&cockpit->roster, cockpit->tab->focus);
}

const char *cockpit_prefix(const struct cockpit *cockpit)
{
    return cockpit->prefs.prefix.items[0];
}

void cockpit_add_spot(struct cockpit *cockpit, struct rect area,
                      void (*run)(struct cockpit *cockpit, int argument), int argument)
{
    buf_add(&cockpit->spots, &(struct spot){.area = area, .run = run, .argument = argument},
            sizeof(struct spot));
}

void cockpit_add_session_spot(struct cockpit *cockpit, struct rect area,
                              void (*visit)(struct cockpit *cockpit, const struct entry *entry),
                              uint64_t session)
{
    buf_add(&cockpit->spots, &(struct spot){.area = area, .visit = visit, .session = session},
            sizeof(struct spot));
}

static PRINTF(3, 0) void show(struct cockpit *cockpit, bool bad, const char *format, va_list args)
{
    char text[sizeof cockpit->notice];
    vsnprintf(text, sizeof text, format, args);
    AUTO_FREE char *clean = text_cleaned(text);
    snprintf(cockpit->notice, sizeof cockpit->notice, "%s", clean);
    cockpit->notice_is_bad = bad;
    cockpit->chrome_stale = true;
    timer_start(cockpit->notice_timer, bad ? COMPLAINT_MS : NOTICE_MS);
}

void cockpit_notify(struct cockpit *cockpit, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    show(cockpit, false, format, args);
    va_end(args);
}

void cockpit_complain(struct cockpit *cockpit, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    show(cockpit, true, format, args);
    va_end(args);
}

const char *cockpit_child_why(const struct child_result *result)
{
    static const char own_name[] = "abx-tui: ";
    return result->why + (text_starts(result->why, own_name) ? strlen(own_name) : 0);
}

void cockpit_leave(struct cockpit *cockpit, const char *message)
{
    if (cockpit->leaving)
        return;
    snprintf(cockpit->outcome->message, sizeof cockpit->outcome->message, "%s", message);
    cockpit->leaving = true;
    uv_stop(cockpit->loop);
}

void cockpit_fail(struct cockpit *cockpit, const char *why)
{
    if (!cockpit->leaving)
        cockpit->failed = !fail(cockpit->err, "%s", why);
    cockpit_leave(cockpit, "");
}
