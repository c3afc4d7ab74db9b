/*
 * A rebase, or a series of cherry-picks or reverts, that is under way. git keeps each in a folder,
 * which is carried as a whole, so that either side can go on with it or abort it.
 */
#pragma once

#include "backend/base/js.h"

#define SEQUENCE_FOLDERS "rebase-merge", "sequencer"

/* `host` and `own` are the two git directories. False leaves some of it for the next time. */
bool sequence_sync(int host, int own, json_object *memory);
