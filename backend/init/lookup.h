/* Finding the file that a path means to another process, and what running it would run. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "backend/base/strv.h"

/* As execveat would find it for `thread`. An O_PATH descriptor, or -1 and errno. */
int lookup_program(pid_t thread, int folder, const char *path, int flags);
/* The file's own name, or NULL. The caller frees it. */
char *lookup_name(int file);
/* For a script, appends the interpreter and its argument, if it has one. */
bool lookup_interpreter(int file, struct strv *words);
