#include "tui/dialogs/parked.h"

#include <stdlib.h>
#include <string.h>

#include "tui/dialogs/draft.h"

struct parked {
    struct sheet sheets[SETTINGS_PAGES];
    struct strv forwards;
    struct host *host;
    uint64_t session;
    char *why; /* once it has failed */
};

void parked_free(struct cockpit *cockpit)
{
    struct parked *parked = cockpit->parked;
    if (!parked)
        return;
    for (int page = 0; page < SETTINGS_PAGES; page++)
        sheet_free(&parked->sheets[page]);
    strv_free(&parked->forwards);
    free(parked->why);
    mem_free_at(&cockpit->parked);
}

void parked_keep(struct draft *draft)
{
    parked_free(draft->cockpit);
    struct parked *parked = draft->cockpit->parked = xcalloc(1, sizeof *parked);
    parked->host = draft->host;
    draft_tunnels(draft, &parked->forwards);
    memcpy(parked->sheets, draft->sheets, sizeof draft->sheets);
    memset(draft->sheets, 0, sizeof draft->sheets);
}

static struct parked *find(const struct cockpit *cockpit, uint64_t session)
{
    struct parked *parked = cockpit->parked;
    return parked && !parked->why && parked->session == session ? parked : NULL;
}

void parked_bind(struct host *host, uint64_t session)
{
    struct parked *parked = find(host->cockpit, 0);
    if (!parked || parked->host != host)
        return;
    parked->session = session;
    for (size_t i = 0; i < parked->forwards.len; i++)
        host_forward(host, session, parked->forwards.items[i]);
}

void parked_succeed(struct cockpit *cockpit, uint64_t session)
{
    if (session && find(cockpit, session))
        parked_free(cockpit);
}

bool parked_fail(struct host *host, uint64_t session, const char *why)
{
    struct parked *parked = find(host->cockpit, session);
    if (!parked || parked->host != host)
        return false;
    parked->why = xstrdup(why);
    return true;
}

bool parked_restore(struct draft *draft)
{
    struct parked *parked = draft->cockpit->parked;
    if (!parked || !parked->why)
        return false;
    memcpy(draft->sheets, parked->sheets, sizeof draft->sheets);
    memset(parked->sheets, 0, sizeof parked->sheets);
    draft->host = parked->host;
    draft_remark(draft, parked->why);
    parked_free(draft->cockpit);
    return true;
}
