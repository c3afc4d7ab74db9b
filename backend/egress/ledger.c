#include "backend/egress/ledger.h"

#include <stdlib.h>
#include <string.h>

#include "backend/base/clock.h"

struct entry *ledger_open(struct ledger *ledger, const struct host *host)
{
    struct entry **link = &ledger->first, **unused = NULL;
    for (; *link; link = &(*link)->next) {
        if ((*link)->host.port == host->port && strcmp((*link)->host.name, host->name) == 0)
            break;
        if ((*link)->open == 0)
            unused = link;
    }
    bool known = *link;
    if (!known && unused && ledger->len >= LEDGER_MAX)
        link = unused;
    struct entry *entry = *link;
    if (entry) {
        *link = entry->next;
    } else {
        entry = xmalloc(sizeof *entry);
        ledger->len++;
    }
    if (!known)
        *entry = (struct entry){.host = *host, .why = ""};
    entry->next = ledger->first;
    ledger->first = entry;
    entry->open++;
    entry->last_ms = clock_wall_ms();
    return entry;
}

void ledger_review(struct ledger *ledger, const struct net_policy *old,
                   const struct net_policy *policy)
{
    for (struct entry *entry = ledger->first; entry; entry = entry->next) {
        struct verdict verdict = verdict_for_host(policy, &entry->host);
        if (verdict.action == verdict_for_host(old, &entry->host).action)
            continue;
        entry->verdict = verdict.action == VERDICT_ALLOW ? VERDICT_ALLOW : VERDICT_DENY;
        entry->why = verdict.why;
    }
}

json_object *ledger_json(const struct ledger *ledger)
{
    static const char *const verdicts[] = {
        [VERDICT_DENY] = "denied", [VERDICT_ALLOW] = "allowed", [VERDICT_ASK] = "asking"};
    json_object *list = json_object_new_array();
    for (const struct entry *entry = ledger->first; entry; entry = entry->next) {
        json_object *item = js_new("host", entry->host.name);
        js_set_int(item, "port", entry->host.port);
        js_set_str(item, "verdict", verdicts[entry->verdict]);
        js_set_str(item, "why", entry->why);
        js_set_int(item, "requests", (int64_t)entry->requests);
        js_set_int(item, "open", entry->open);
        js_set_int(item, "sent", (int64_t)entry->traffic.sent);
        js_set_int(item, "received", (int64_t)entry->traffic.received);
        js_set_int(item, "last", entry->last_ms);
        json_object_array_add(list, item);
    }
    return list;
}

void ledger_free(struct ledger *ledger)
{
    for (struct entry *entry; (entry = ledger->first); free(entry))
        ledger->first = entry->next;
    ledger->len = 0;
}
