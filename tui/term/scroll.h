/* Finds parts of a frame that the terminal already shows higher or lower, and moves them there. */
#pragma once

#include "tui/term/writer.h"

/* Scrolls wherever that saves bytes, and updates what the frame holds as shown. */
void scroll_into_place(struct writer *writer);
