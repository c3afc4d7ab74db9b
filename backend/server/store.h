/* Each session's folder: its record, and by way of archive.h its screen. */
#pragma once

#include "backend/server/session.h"

bool store_record(const struct session *session, struct err *err);
/* A failure goes to trouble.h, as the next one's does. */
void store_record_or_log(const struct session *session);
/* The record and the screen. They are safe from a crash at once, and from a power cut soon. */
void store_checkpoint(const struct session *session);
/* From here on a next server would only finish stopping it. */
void store_forget(const struct session *session);
void store_remove(const struct session *session);

/* Loads every session, and adopts those that were running. What is damaged is set aside. */
void store_load_all(struct server *server);
