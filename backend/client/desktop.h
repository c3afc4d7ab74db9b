/* The clipboard tools of the desktop that we run on, if there is one. */
#pragma once

#include "backend/base/strv.h"

/* Appends a command that puts its input on the clipboard. False when there is none. */
bool desktop_copy_command(struct strv *argv);
/* The same, for one that prints the clipboard as this MIME type. */
bool desktop_paste_command(const char *type, struct strv *argv);
