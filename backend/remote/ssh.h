/* ssh's command line, and what its failures mean. */
#pragma once

#include "backend/base/child.h"
#include "backend/remote/dial.h"

/* The bridge's first line. What a login script prints comes before it. */
#define SSH_MARKER "\nabx-tui bridge 1\n"

void ssh_arguments(const struct dial_options *options, struct strv *argv);
/* The control socket of the user's shared connection, if one is open. The caller frees it. */
char *ssh_shared_path(const struct machine *machine);
/* Runs "ssh -O ORDER" on that socket, with `forward` for -L unless it is NULL. */
bool ssh_control(const char *path, const char *order, const char *forward, struct err *err);
/* For an ssh that has ended before the bridge spoke. */
void ssh_explain(const struct machine *machine, const struct child_result *result,
                 struct dial_failure *failure);
/*
 * Becomes ssh, with descriptor 3 as its input and output. It outlives neither its parent nor that
 * socket, and the signals that are meant for a command there do not end it. Returns on failure.
 */
bool ssh_become(char *const *arguments, struct err *err);
