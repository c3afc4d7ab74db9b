/* Faults of the machine, which no one session is to blame for. Clients hear while one lasts. */
#pragma once

#include "backend/base/js.h"

struct server;
struct session;

enum trouble_kind {
    TROUBLE_DISK,
    TROUBLE_DESCRIPTORS,
    TROUBLE_PODMAN,
    TROUBLE_SETTINGS,
    TROUBLE_LOGIN,
    TROUBLE_KINDS
};

struct troubles *troubles_new(struct server *server);
void troubles_free(struct troubles *troubles);

/* NULL when it is over. Only a beginning is logged and announced. */
void trouble_set(struct server *server, enum trouble_kind kind, const char *text);
/* A file of the session could not be written. It is tried again until the session is saved. */
void trouble_unsaved(const struct session *session, const char *why);
/* A write that had failed has now worked, so the others need not wait for their next try. */
void trouble_eased(struct server *server);
/* Saves every session that has such a debt. Fails with the reason if one remains. */
bool troubles_save_now(struct server *server, struct err *err);

void troubles_list(const struct server *server, struct strv *texts);
/* Counts the beginnings. */
uint64_t troubles_version(const struct server *server);
