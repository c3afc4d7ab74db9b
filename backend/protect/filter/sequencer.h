/* The state of a rebase, "git am" or a series of picks, which the user may go on with. */
#pragma once

#include "backend/protect/access.h"
#include "vt/buf.h"

/* Appends the text of one such file, less all that would make git run a program or write a file. */
void sequencer_make_safe(enum access_form form, const char *text, struct buf *out);
