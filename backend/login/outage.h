/*
 * Tells a session that a reboot, a logout or an upgrade ended from one that ended by itself. While
 * it runs, a file in its folder names the boot and the user's systemd that it runs under.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* With "reboot" or "logout". Any other reason of such a session says why it did not resume. */
#define OUTAGE_REASON(cause) "a " cause " ended it"
#define OUTAGE_UPGRADE_REASON "an upgrade ended it"

struct server;
struct session;

struct outage {
    enum {
        OUTAGE_NONE,
        OUTAGE_REBOOT,
        OUTAGE_LOGOUT,
        OUTAGE_UPGRADE
    } cause;
    bool retried;      /* and that start failed, which is then the better reason */
    uint64_t ended_at; /* by the loop's clock; 0 unless this server saw it end */
};

/* For a session of an earlier server, before anything else reads its folder. */
void outage_load(struct session *session);
/* Its command has started, or is found to be still running. */
void outage_note_running(struct session *session);
/* It is about to be ended, since it cannot run on under this release. */
void outage_note_upgrade(struct session *session);
void outage_note_ended(struct session *session, bool had_started);
/* As the server goes. */
void outage_note_leaving(const struct server *server);

/* "reboot", "logout" or "upgrade" if it has exited so, and can be started again; else NULL. */
const char *outage_name(const struct session *session);
/* Why it ended, or NULL if it was no outage. */
const char *outage_reason(const struct session *session);
