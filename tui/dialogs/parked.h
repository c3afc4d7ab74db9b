/* The form of the last launch, kept until that has worked, so that a failure loses no typing. */
#pragma once

#include "tui/cockpit/host.h"

struct draft;

/* Takes the draft's pages, in place of any that were kept. */
void parked_keep(struct draft *draft);
/* The server has made that session of it. Ports to offer on this machine are opened now. */
void parked_bind(struct host *host, uint64_t session);
void parked_succeed(struct cockpit *cockpit, uint64_t session);
/* With a `session` of 0 when none was made. Says whether it was the form's. */
bool parked_fail(struct host *host, uint64_t session, const char *why);
/* Gives back the pages of a launch that failed, with its host and the reason, if there are any. */
bool parked_restore(struct draft *draft);
void parked_free(struct cockpit *cockpit);
