#pragma once

#include "backend/workspace/workspace.h"

/* Fails, and says what would be lost, if it holds work that the user's repository does not. */
bool discard_check(struct workspace *ws, struct err *err);
/* Removes the checkout, the branch if we made it, and the pins. Nothing may be running in it. */
bool discard_remove(struct workspace *ws, struct err *err);
