/* From what a pane shows and says to the state of its agent. This is a pure function. */
#pragma once

#include "backend/status/rules.h"

enum {
    VERDICT_TEXT_MAX = 200
};

struct signals {
    const char *report;              /* the payload of the last OSC 7501, or "" */
    const char *texts[SOURCE_COUNT]; /* NULL for a source that says nothing */
};

/* Its text is clean, and on one line. */
struct judgement {
    enum state state;
    const char *source;                  /* "report", "title", "notification", "screen" or "none" */
    int rule;                            /* counted from 1; 0 when no rule decided */
    char detail[VERDICT_TEXT_MAX + 1];   /* what it waits for, or works on */
    char evidence[VERDICT_TEXT_MAX + 1]; /* what was read */
};

void status_judge(const struct status_rules *rules, const struct signals *signals,
                  struct judgement *verdict);
/* Whether the verdict is the program's own word. */
bool verdict_is_reported(const struct judgement *verdict);
/* Fills one of a verdict's texts. */
void verdict_set_text(char *field, const char *text, size_t len);
