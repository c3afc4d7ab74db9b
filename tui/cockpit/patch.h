/* git's unified diff, as files and numbered lines. The text in it is an agent's. */
#pragma once

#include <stdbool.h>

#include "vt/buf.h"

/* The line with which "merge" ends a conflict, and by which the review knows one. */
#define PATCH_HAND_BACK "With --hand-back, the agent is asked to resolve it."

enum line_kind {
    LINE_FILE,
    LINE_NOTE, /* a mode, a rename, "Binary files differ" */
    LINE_HUNK,
    LINE_ADDED,
    LINE_REMOVED,
    LINE_SAME
};

/* All zeros is the start. The numbers are those of the next line. */
struct patch_reader {
    bool in_hunk;
    int old_number, new_number;
};

/* `line` ends with a newline or a NUL. */
enum line_kind patch_read_line(struct patch_reader *reader, const char *line);

struct patch_line {
    const char *text; /* raw */
    enum line_kind kind;
    int file;
    int number; /* in the new file; for a removed line, in the old */
};

struct patch_file {
    char *path; /* clean */
    int first_line, added, removed;
    char status; /* A, D, M or R */
};

struct patch {
    struct buf text;
    struct patch_line *lines;
    struct patch_file *files;
    int line_count, file_count;
};

/* Splits `patch->text`, and leaves out the header lines that say nothing new. */
void patch_parse(struct patch *patch);
void patch_free(struct patch *patch);
/* The prompt that puts a comment on this line to the agent. The caller frees it. */
char *patch_prompt(const struct patch *patch, int line, const char *comment);
