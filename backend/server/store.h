/* Each session's folder: its record, and a checkpoint of its screen. */
#pragma once

#include "backend/server/session.h"

bool store_record(const struct session *session, struct err *err);
void store_record_or_log(const struct session *session);
/* The record and the screen. A failure is logged. */
void store_checkpoint(const struct session *session);
/* From here on no server will load it. */
void store_forget(const struct session *session);
void store_remove(const struct session *session);

/* Loads every session, and adopts those that were running. A damaged one is logged and left. */
void store_load_all(struct server *server);
