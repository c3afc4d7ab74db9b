#include "tui/cockpit/roster.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/file.h"
#include "backend/base/text.h"
#include "backend/config/spec.h"

enum {
    QUESTIONS_MAX = 256 /* of a session */
};

uint64_t roster_id(uint32_t tag, int64_t id)
{
    return id > 0 && id <= UINT32_MAX ? (uint64_t)tag << 32 | (uint64_t)id : 0;
}

uint32_t roster_tag(uint64_t session)
{
    return session >> 32;
}

char *roster_abbreviate(const char *path, const char *home)
{
    return strcmp(home, "/") != 0 && path_within(path, home) ? xasprintf("~%s", path + strlen(home))
                                                             : xstrdup(path);
}

static void read_protections(struct entry *entry, json_object *protections)
{
    static const char *const limits[] = {"memory", "cpus", "pids"};
    struct buf text = {0};
    const char *network = js_str(protections, "network", "");
    entry->has_network = strcmp(network, "off") != 0;
    entry->network = !entry->has_network ? "off" : strcmp(network, "proxy") == 0 ? "proxy" : "open";
    json_object *block = js_get(protections, "block");
    entry->rules = (int)js_len(js_get(block, "rules"));
    if (!entry->sandboxed)
        buf_puts(&text, entry->maybe_sandboxed ? "unknown" : "UNSANDBOXED");
    else if (!protections)
        buf_puts(&text, "sandboxed");
    else
        buf_printf(&text, "sandboxed, net %s", entry->network);
    if (entry->shared)
        buf_puts(&text, ", on the web");
    if (entry->rules > 0)
        buf_printf(&text, ", %d %s rule%s", entry->rules, js_str(block, "engine", "block"),
                   entry->rules == 1 ? "" : "s");
    if (js_len(js_get(js_get(protections, "files"), "alarms")) > 0)
        buf_puts(&text, ", CHECK FILES");
    if (js_bool(block, "guard_died"))
        buf_puts(&text, ", GUARD DIED");
    for (size_t i = 0; entry->sandboxed && protections && i < COUNT(limits); i++) {
        if (js_bool(js_get(protections, limits[i]), "enforced"))
            continue;
        buf_printf(&text, "%s%s", entry->weakened ? "/" : ", ", limits[i]);
        entry->weakened = true;
    }
    buf_puts(&text, entry->weakened ? " not enforced" : "");
    entry->protection_text = buf_take(&text);
}

static void note_credentials(struct entry *entry, json_object *credentials)
{
    const char *what = NULL;
    js_each(credential, credentials)
        if (js_bool(credential, "inside"))
            what = !what && strcmp(js_str(credential, "name", ""), "sign-in") == 0 ? "signed in"
                                                                                   : "key inside";
    if (!what || !entry->sandboxed)
        return;
    AUTO_FREE char *rest = entry->protection_text;
    entry->protection_text = xasprintf("%s, %s", rest, what);
}

static void read_entry(struct entry *entry, json_object *session, const char *home)
{
    AUTO_STRV struct strv warnings = {0};
    js_strv(session, "warnings", &warnings);
    *entry = (struct entry){.agent = text_cleaned(js_str(session, "agent", "")),
                            .dir = text_cleaned(js_str(js_get(session, "workspace"), "project",
                                                       js_str(session, "dir", ""))),
                            .state = state_parse(js_str(session, "state", "")),
                            .detail = text_cleaned(js_str(session, "detail", "")),
                            .warning = text_cleaned(warnings.len ? warnings.items[0] : ""),
                            .branch = text_cleaned(js_str(session, "branch", "")),
                            .trouble = text_cleaned(js_str(session, "trouble", "")),
                            .since = js_int(session, "since_ms", 0),
                            .memory = js_int(js_get(session, "usage"), "memory", 0),
                            .cpu_percent = js_int(js_get(session, "usage"), "cpu_percent", 0),
                            .pids = js_int(js_get(session, "usage"), "pids", 0),
                            .exit_code = (int)js_int(session, "exit_code", -1),
                            .sandboxed = js_bool(session, "sandboxed"),
                            .shared = js_bool(session, "web"),
                            .is_exec = js_str(session, "parent", NULL) != NULL};
    entry->maybe_sandboxed =
        json_object_object_get_ex(session, "sandboxed", NULL) && !js_get(session, "sandboxed");
    if (entry->state == STATE_COUNT)
        entry->state = STATE_IDLE;
    const char *outage = js_str(session, "interrupted", NULL);
    entry->outage = !outage                          ? NULL
                    : strcmp(outage, "logout") == 0  ? "logout"
                    : strcmp(outage, "upgrade") == 0 ? "upgrade"
                                                     : "reboot";
    entry->needs_lingering = js_get(session, "linger_remedy") != NULL;
    entry->folder = roster_abbreviate(entry->dir, home);
    work_read(&entry->work, session);
    entry->state_text = entry->work.stopped    ? xstrdup("stopped")
                        : entry->exit_code < 0 ? xstrdup(state_name(entry->state))
                                               : xasprintf("exited %d", entry->exit_code);
    entry->questions = json_object_get(js_get(session, "questions"));
    entry->tokens = js_int(js_get(session, "tokens"), "input", 0) +
                    js_int(js_get(session, "tokens"), "output", 0);
    read_protections(entry, js_get(session, "protections"));
    note_credentials(entry, js_get(session, "credentials"));
}

/* A far host's names become words of commands, so one that no server would give is not used. */
static void check_name(char **name)
{
    struct err ignored;
    if (spec_check_name(*name, &ignored))
        return;
    free(*name);
    *name = xstrdup("unnamed");
}

static void name_entry(struct entry *entry, json_object *session, const char *host)
{
    AUTO_FREE char *name = text_cleaned(js_str(session, "name", ""));
    if (host) {
        check_name(&name);
        check_name(&entry->work.owner);
    }
    entry->name = host ? xasprintf("%s:%s", host, name) : xstrdup(name);
    entry->own_name = entry->name + strlen(entry->name) - strlen(name);
}

void roster_load_from(struct roster *roster, json_object *sessions, const char *home,
                      const char *host, uint32_t tag)
{
    roster_free(roster);
    roster->entries = xcalloc(js_len(sessions), sizeof *roster->entries);
    js_each(session, sessions) {
        uint64_t id = roster_id(tag, js_int(session, "id", 0));
        if (id == 0 || (host && roster_find(roster, id)))
            continue;
        struct entry *entry = &roster->entries[roster->count++];
        read_entry(entry, session, home);
        name_entry(entry, session, host);
        entry->id = id;
        if (host && js_len(entry->questions) > QUESTIONS_MAX)
            json_object_array_del_idx(entry->questions, QUESTIONS_MAX,
                                      js_len(entry->questions) - QUESTIONS_MAX);
    }
}

void roster_load(struct roster *roster, json_object *sessions, const char *home)
{
    roster_load_from(roster, sessions, home, NULL, 0);
}

void roster_group(struct roster *roster)
{
    struct entry *entries = roster->entries;
    for (size_t next = 1; next < roster->count; next++) {
        size_t at = next;
        while (at < roster->count && strcmp(entries[at].dir, entries[next - 1].dir) != 0)
            at++;
        if (at == roster->count)
            continue;
        struct entry moved = entries[at];
        memmove(&entries[next + 1], &entries[next], (at - next) * sizeof moved);
        entries[next] = moved;
    }
}

void roster_free(struct roster *roster)
{
    for (size_t i = 0; i < roster->count; i++) {
        const struct entry *e = &roster->entries[i];
        char *texts[] = {e->name,       e->agent,           e->dir,    e->folder,
                         e->state_text, e->protection_text, e->detail, e->warning,
                         e->branch,     e->trouble};
        for (size_t j = 0; j < COUNT(texts); j++)
            free(texts[j]);
        work_free(&roster->entries[i].work);
        json_object_put(e->questions);
    }
    free(roster->entries);
    *roster = (struct roster){0};
}

const struct entry *roster_find(const struct roster *roster, uint64_t id)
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

bool entry_waits(const struct entry *entry)
{
    return !entry->stale && (entry->state == STATE_BLOCKED || entry->state == STATE_DONE);
}

size_t roster_count_waiting(const struct roster *roster)
{
    size_t count = 0;
    for (size_t i = 0; i < roster->count; i++)
        count += entry_waits(&roster->entries[i]);
    return count;
}

static int by_urgency(const void *a, const void *b)
{
    const struct entry *one = *(const struct entry *const *)a,
                       *other = *(const struct entry *const *)b;
    if (one->state != other->state)
        return one->state == STATE_BLOCKED ? -1 : 1;
    return (one->since > other->since) - (one->since < other->since);
}

const struct entry **roster_waiting(const struct roster *roster, size_t *count)
{
    const struct entry **waiting = xcalloc(roster->count, sizeof *waiting);
    *count = 0;
    for (size_t i = 0; i < roster->count; i++)
        if (entry_waits(&roster->entries[i]))
            waiting[(*count)++] = &roster->entries[i];
    qsort(waiting, *count, sizeof *waiting, by_urgency);
    return waiting;
}

size_t roster_count_questions(const struct roster *roster)
{
    size_t count = 0;
    for (size_t i = 0; i < roster->count; i++)
        count += roster->entries[i].stale ? 0 : js_len(roster->entries[i].questions);
    return count;
}

static void add_questions(const struct entry *entry, bool waiting, struct inbox_item *items,
                          size_t *count)
{
    js_each(question, entry->questions)
        if (!entry->stale && js_bool(question, "waiting") == waiting)
            items[(*count)++] = (struct inbox_item){entry, question};
}

struct inbox_item *roster_inbox(const struct roster *roster, size_t *count)
{
    size_t sessions;
    AUTO_FREE const struct entry **waiting = roster_waiting(roster, &sessions);
    struct inbox_item *items = xcalloc(sessions + roster_count_questions(roster), sizeof *items);
    *count = 0;
    for (size_t i = 0; i < sessions; i++) {
        size_t before = *count;
        add_questions(waiting[i], true, items, count);
        if (*count == before)
            items[(*count)++] = (struct inbox_item){waiting[i], NULL};
    }
    for (size_t i = 0; i < roster->count; i++)
        add_questions(&roster->entries[i], false, items, count);
    return items;
}

char *roster_count_text(int64_t count)
{
    return count >= 999500 ? xasprintf("%.1fM", (double)count / 1e6)
           : count >= 1000 ? xasprintf("%dk", (int)((count + 500) / 1000))
                           : xasprintf("%d", (int)count);
}

char *roster_host_text(json_object *host)
{
    AUTO_FREE char *name = text_cleaned(js_str(host, "host", ""));
    int port = (int)js_int(host, "port", 0);
    return port == 0 || port == 443 ? xstrdup(name) : xasprintf("%s:%d", name, port);
}

char *entry_age(const struct entry *entry, int64_t now)
{
    static const struct {
        int64_t seconds;
        char unit;
    } units[] = {{86400, 'd'}, {3600, 'h'}, {60, 'm'}};
    int64_t seconds = entry->since > 0 && now > entry->since ? (now - entry->since) / 1000 : 0;
    for (size_t i = 0; i < COUNT(units); i++)
        if (seconds >= units[i].seconds)
            return xasprintf("%d%c", (int)(seconds / units[i].seconds), units[i].unit);
    /* Seconds would have to tick, and for a session at rest they are not worth a wake-up. */
    return entry->state < STATE_IDLE ? xasprintf("%ds", (int)seconds) : xstrdup("<1m");
}

char *roster_size_text(int64_t bytes)
{
    if (bytes >= 1000 << 20)
        return xasprintf("%.1fG", (double)bytes / (1 << 30));
    if (bytes < 1024)
        return xasprintf("%dB", (int)bytes);
    return bytes >= 1 << 20 ? xasprintf("%dM", (int)(bytes >> 20))
                            : xasprintf("%dK", (int)(bytes / 1024));
}
