#include "tui/cockpit/roster.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"

char *roster_abbreviate(const char *path, const char *home)
{
    return strcmp(home, "/") != 0 && path_within(path, home) ? xasprintf("~%s", path + strlen(home))
                                                             : xstrdup(path);
}

static void read_protections(struct entry *entry, json_object *protections)
{
    static const char *const limits[] = {"memory", "cpus", "pids"};
    struct buf text = {0};
    if (!entry->sandboxed)
        buf_puts(&text, "UNSANDBOXED");
    else if (!protections)
        buf_puts(&text, "sandboxed");
    else
        buf_printf(&text, "sandboxed, net %s",
                   strcmp(js_str(protections, "network", ""), "off") == 0 ? "off" : "open");
    for (size_t i = 0; protections && i < COUNT(limits); i++) {
        if (js_bool(js_get(protections, limits[i]), "enforced"))
            continue;
        buf_printf(&text, "%s%s", entry->weakened ? "/" : ", ", limits[i]);
        entry->weakened = true;
    }
    buf_puts(&text, entry->weakened ? " not enforced" : "");
    entry->protection_text = buf_take(&text);
}

static void read_entry(struct entry *entry, json_object *session, const char *home)
{
    AUTO_STRV struct strv warnings = {0};
    js_strv(session, "warnings", &warnings);
    *entry = (struct entry){
        .id = (uint32_t)js_int(session, "id", 0),
        .name = text_cleaned(js_str(session, "name", "")),
        .agent = text_cleaned(js_str(session, "agent", "")),
        .dir = text_cleaned(js_str(session, "dir", "")),
        .state = state_parse(js_str(session, "state", "")),
        .detail = text_cleaned(js_str(session, "reason", warnings.len ? warnings.items[0] : "")),
        .exit_code = (int)js_int(session, "exit_code", -1),
        .sandboxed = js_bool(session, "sandboxed"),
        .is_exec = js_str(session, "parent", NULL) != NULL};
    if (entry->state == STATE_COUNT)
        entry->state = STATE_IDLE;
    entry->folder = roster_abbreviate(entry->dir, home);
    entry->state_text = entry->exit_code < 0 ? xstrdup(state_name(entry->state))
                                             : xasprintf("exited %d", entry->exit_code);
    read_protections(entry, js_get(session, "protections"));
}

void roster_load(struct roster *roster, json_object *sessions, const char *home)
{
    roster_free(roster);
    roster->entries = xcalloc(js_len(sessions), sizeof *roster->entries);
    js_each(session, sessions)
        read_entry(&roster->entries[roster->count++], session, home);
}

void roster_free(struct roster *roster)
{
    for (size_t i = 0; i < roster->count; i++) {
        const struct entry *e = &roster->entries[i];
        char *texts[] = {e->name,       e->agent,           e->dir,   e->folder,
                         e->state_text, e->protection_text, e->detail};
        for (size_t j = 0; j < COUNT(texts); j++)
            free(texts[j]);
    }
    free(roster->entries);
    *roster = (struct roster){0};
}

const struct entry *roster_find(const struct roster *roster, uint32_t id)
{
    for (size_t i = 0; i < roster->count; i++)
        if (roster->entries[i].id == id)
            return &roster->entries[i];
    return NULL;
}

const struct entry *roster_find_name(const struct roster *roster, const char *name)
{
    for (size_t i = 0; i < roster->count; i++)
        if (strcmp(roster->entries[i].name, name) == 0)
            return &roster->entries[i];
    return NULL;
}
