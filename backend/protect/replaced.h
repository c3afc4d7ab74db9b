/* What is held belongs to one folder, and not to a later one at the same path. */
#pragma once

#include "backend/protect/held.h"

/*
 * Moves what is kept for each project or repository that has been replaced to "held/discarded", and
 * appends a sentence about each to `warnings`.
 */
bool replaced_set_aside(const struct held *held, struct strv *warnings, struct err *err);
/* Notes which folders those are now. */
void replaced_note_folders(const struct held *held);
