/* The lines of a text file, however an editor has saved it. */
#pragma once

#include "backend/base/err.h"
#include "backend/base/strv.h"

enum {
    LINES_FILE_MAX = 256 << 10
};

/* Drops a byte order mark, and takes LF, CRLF or CR as a line's end. Item i is line i + 1. */
bool lines_split(const char *path, const char *bytes, size_t len, struct strv *lines,
                 struct err *err);
bool lines_load(const char *path, struct strv *lines, struct err *err);
