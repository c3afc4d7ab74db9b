/* The cockpit's servers together: this machine's first, then those of the configuration. */
#pragma once

#include "tui/cockpit/cockpit.h"
#include "tui/cockpit/host.h"

/* Those that are shown. */
#define each_host(host, cockpit)                                               \
    for (struct host * (host) = (cockpit)->hosts; host; (host) = (host)->next) \
        if ((host)->state != HOST_REMOVED)

/* The host of a session that is, or once was, in the roster. Hosts last as long as the cockpit. */
struct host *host_of(const struct cockpit *cockpit, uint64_t session);
/* NULL if none that is shown has the name. */
struct host *hosts_find(const struct cockpit *cockpit, const char *name);
bool hosts_any_far(const struct cockpit *cockpit);
/* A far host whose sudo waits for a password, that of the focused pane first; or NULL. */
struct host *hosts_wanting_password(const struct cockpit *cockpit);

/* Appends the start of a command line that runs abx-tui for that host. */
void hosts_command(const struct host *host, struct strv *argv);

/* Adds a far host, unless it is there. It is not connected yet. */
struct host *hosts_add(struct cockpit *cockpit, const struct machine *machine);
/* Connects to the configured ones that are new or have changed, and drops those that have gone. */
bool hosts_follow_configuration(struct cockpit *cockpit, struct err *err);
/* For the key: tries every host that is down, now. */
void hosts_reconnect(struct cockpit *cockpit);
void hosts_free(struct cockpit *cockpit);

/* Makes the cockpit's roster of theirs. It borrows their entries' text. */
void hosts_gather(struct cockpit *cockpit);
/* The same, after a host has gone down, and the screen follows. */
void hosts_changed(struct cockpit *cockpit);
/* No answer will be given to `context`, which is about to go. */
void hosts_forget(struct cockpit *cockpit, const void *context);

/* The far sessions that are in tabs, so that their panes keep their place until their host answers.
 */
json_object *hosts_remember(const struct cockpit *cockpit);
/* Any value may be given. */
void hosts_recall(struct cockpit *cockpit, json_object *remembered);
