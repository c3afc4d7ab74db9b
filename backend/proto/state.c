#include "backend/proto/state.h"

#include <strings.h>

static const char *const names[STATE_COUNT] = {"starting", "working", "blocked",
                                               "done",     "idle",    "exited"};

const char *state_name(enum state state)
{
    return names[state];
}

enum state state_parse(const char *name)
{
    enum state state = 0;
    while (state < STATE_COUNT && strcasecmp(names[state], name) != 0)
        state++;
    return state;
}
