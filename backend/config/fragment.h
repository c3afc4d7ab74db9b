/* A Dockerfile fragment: instructions that are added to an image and can bring no file in. */
#pragma once

#include "backend/base/err.h"
#include "backend/base/strv.h"

/*
 * Appends the instructions, each joined into one line and without comments. podman builds from
 * these, so it cannot read the file differently from the way that it was checked.
 */
bool fragment_read(const char *path, const struct strv *lines, struct buf *out, struct err *err);
/* The same for a whole Dockerfile, which may name images and copy from its context. */
bool fragment_read_dockerfile(const char *path, const struct strv *lines, struct buf *out,
                              struct err *err);
