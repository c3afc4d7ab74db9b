/* What the panes print. The text is the same in every run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "backend/base/strv.h"

enum work_kind {
    WORK_PLAIN,
    WORK_SGR,
    WORK_CJK,
    WORK_AGENT,
    WORK_KINDS
};

/* In seconds: a replay shortens every longer pause to this. */
#define WORK_GAP_MAX 0.05

/* Each writes a scratch file, and gives its path for the caller to free. */
char *work_stream(enum work_kind kind, size_t *size);
/* Lines of exactly 80 columns, made of words, paths and numbers. */
char *work_lines(int count);

/* Appends the paths of the recordings. */
void work_recordings(struct strv *paths);
/* Calls `output` for each piece of an asciicast, with the seconds since the one before. */
bool work_play(const char *path,
               void (*output)(void *context, double gap, const char *bytes, size_t len),
               void *context);
