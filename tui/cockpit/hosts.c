#include "tui/cockpit/hosts.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/hash.h"
#include "tui/cockpit/alert.h"
#include "tui/cockpit/arrange.h"
#include "tui/cockpit/tabs.h"

static struct host *find_tag(const struct cockpit *cockpit, uint32_t tag)
{
    struct host *host = cockpit->hosts;
    while (host && host->tag != tag)
        host = host->next;
    return host;
}

struct host *host_of(const struct cockpit *cockpit, uint64_t session)
{
    return find_tag(cockpit, roster_tag(session));
}

struct host *hosts_find(const struct cockpit *cockpit, const char *name)
{
    each_host(host, cockpit)
        if (strcmp(host_name(host), name) == 0)
            return host;
    return NULL;
}

bool hosts_any_far(const struct cockpit *cockpit)
{
    each_host(host, cockpit)
        if (host_is_far(host))
            return true;
    return false;
}

struct host *hosts_wanting_password(const struct cockpit *cockpit)
{
    struct host *found = NULL;
    each_host(host, cockpit)
        if (host->password && (!found || host->tag == roster_tag(cockpit->tab->focus)))
            found = host;
    return found;
}

void hosts_command(const struct host *host, struct strv *argv)
{
    strv_take(argv, paths_installed(host->cockpit->paths));
    if (host_is_far(host))
        strv_add_all(argv, "--host", host_name(host));
}

/* The tag comes from the name that the user gave, so it is the same in the next cockpit. */
struct host *hosts_add(struct cockpit *cockpit, const struct machine *machine)
{
    struct host **end = &cockpit->hosts;
    for (; *end; end = &(*end)->next)
        if (host_is_far(*end) && strcmp((*end)->machine.name, machine->name) == 0)
            return *end;
    uint32_t tag = hash_add(HASH_START, machine->name, strlen(machine->name)) >> 34;
    while (tag == 0 || find_tag(cockpit, tag))
        tag++;
    return *end = host_new(cockpit, machine, tag);
}

static bool is_same(const char *one, const char *other)
{
    return strcmp(one ? one : "", other ? other : "") == 0;
}

static void follow(struct cockpit *cockpit, const struct machine *machine)
{
    bool is_new = !hosts_find(cockpit, machine->name);
    struct host *host = hosts_add(cockpit, machine);
    bool moved = !is_same(host->machine.address, machine->address) ||
                 !is_same(host->machine.program, machine->program);
    machine_free(&host->machine);
    machine_copy(machine, &host->machine);
    if (!is_new && !moved)
        return;
    host_drop(host, HOST_STOPPED, NULL, NULL);
    host_connect(host);
}

bool hosts_follow_configuration(struct cockpit *cockpit, struct err *err)
{
    CLEANUP(machines_free) struct machines machines = {0};
    if (!machines_load(cockpit->paths, &machines, err))
        return false;
    for (size_t i = 0; i < machines.count; i++)
        follow(cockpit, &machines.items[i]);
    each_host(host, cockpit) {
        bool stays = host->named || !host_is_far(host);
        for (size_t i = 0; i < machines.count; i++)
            stays |= strcmp(machines.items[i].name, host_name(host)) == 0;
        if (stays)
            continue;
        host_drop(host, HOST_REMOVED, "removed", NULL);
        roster_free(&host->roster);
        if (cockpit->outer)
            arrange_follow_roster(cockpit, host);
    }
    return true;
}

void hosts_reconnect(struct cockpit *cockpit)
{
    AUTO_BUF struct buf names = {0};
    each_host(host, cockpit) {
        if (host->link)
            continue;
        buf_printf(&names, "%s%s", names.len ? ", " : "", host_name(host));
        host->failures = 0;
        host_connect(host);
    }
    if (names.len > 0)
        cockpit_notify(cockpit, "Trying %s again", buf_str(&names));
    else
        cockpit_notify(cockpit, "No host is down");
}

void hosts_free(struct cockpit *cockpit)
{
    for (struct host *host; (host = cockpit->hosts);) {
        cockpit->hosts = host->next;
        host_free(host);
    }
    free(cockpit->roster.entries);
    cockpit->roster = (struct roster){0};
}

void hosts_gather(struct cockpit *cockpit)
{
    struct roster *all = &cockpit->roster;
    size_t count = 1;
    each_host(host, cockpit)
        count += host->roster.count;
    all->entries = xrealloc(all->entries, count, sizeof *all->entries);
    all->count = 0;
    each_host(host, cockpit) {
        for (size_t i = 0; i < host->roster.count; i++) {
            all->entries[all->count] = host->roster.entries[i];
            all->entries[all->count++].stale = host->stale;
        }
    }
}

void hosts_changed(struct cockpit *cockpit)
{
    hosts_gather(cockpit);
    cockpit->chrome_stale = cockpit->tiles_stale = true;
    if (cockpit->outer)
        alert_follow_roster(cockpit);
}

void hosts_forget(struct cockpit *cockpit, const void *context)
{
    for (struct host *host = cockpit->hosts; host; host = host->next)
        host_forget(host, context);
}

json_object *hosts_remember(const struct cockpit *cockpit)
{
    json_object *all = NULL;
    each_host(host, cockpit) {
        if (!host_is_far(host))
            continue;
        json_object *sessions = json_object_new_array();
        for (size_t i = 0; i < host->roster.count; i++) {
            const struct entry *entry = &host->roster.entries[i];
            if (tabs_find(cockpit, entry->id) < 0)
                continue;
            json_object *session = js_new("name", entry->own_name);
            js_set_int(session, "id", (uint32_t)entry->id);
            js_set_str(session, "dir", entry->folder);
            json_object_array_add(sessions, session);
        }
        all = all ? all : json_object_new_object();
        js_set(all, host_name(host), sessions);
    }
    return all;
}

void hosts_recall(struct cockpit *cockpit, json_object *remembered)
{
    each_host(host, cockpit) {
        if (!host_is_far(host) || host->state == HOST_UP)
            continue;
        roster_load_from(&host->roster, js_get(remembered, host_name(host)), "/", host_name(host),
                         host->tag);
        for (size_t i = 0; i < host->roster.count; i++)
            host->roster.entries[i].unheard = true;
    }
    hosts_gather(cockpit);
}
