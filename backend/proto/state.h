/* The states of a session, as commands and messages name them. */
#pragma once

enum state {
    STATE_STARTING,
    STATE_WORKING,
    STATE_BLOCKED,
    STATE_DONE,
    STATE_IDLE,
    STATE_EXITED,
    STATE_COUNT,
};

const char *state_name(enum state state);
/* STATE_COUNT when there is no such state. */
enum state state_parse(const char *name);
