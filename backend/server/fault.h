/*
 * When the server crashes or hangs in work on one session, it leaves a file in that session's
 * folder, so that the next server does not go the same way. kill -9 blames nobody.
 */
#pragma once

#define FAULT_FILE "fault-"

/* How much of a session is given up. Each fault goes at least one step further than the last. */
enum fault_level {
    FAULT_NONE,
    FAULT_OUTPUT,   /* the output that was being read */
    FAULT_SCREEN,   /* its screen and history */
    FAULT_TERMINAL, /* all its output from then on */
    FAULT_SESSION,  /* its record too */
};

struct suspect {
    char *folder; /* ends in a slash; NULL if it has none */
    enum fault_level level;
};

/* Installs the handlers, and a timer that counts only CPU time and so never wakes the server. */
void fault_watch(void);
/* Around the work. Of nested pairs the outermost counts. `least` is the cure for a fault in it. */
void fault_enter(const struct suspect *suspect, enum fault_level least);
void fault_leave(void);
