/* A work tree's ".git" file, which names a git directory by a path that differs between the sides.
 */
#pragma once

#include "backend/config/spec.h"

/*
 * The git directory on the host that `text` leads to from the file at `path`, with the text that
 * the host is to have. It is NULL unless that is a submodule's or a worktree's in `repository`,
 * where the filter sees to the settings. The caller frees it.
 */
char *pointer_to_host(const struct spec *spec, const char *repository, const char *path,
                      const char *text, struct buf *host_text);
/* Appends the text for the sandbox. */
void pointer_to_sandbox(const struct spec *spec, const char *text, struct buf *out);
