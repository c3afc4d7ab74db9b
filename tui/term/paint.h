/* The painter: a frame in, and out come the bytes that make a terminal show it. */
#pragma once

#include "tui/term/caps.h"
#include "tui/term/frame.h"
#include "tui/term/writer.h"

/* Appends what changed since the last paint of `frame`. `writer` lasts from one to the next. */
void paint(struct writer *writer, const struct caps *caps, struct frame *frame, struct buf *out);
/* Makes the next paint assume nothing about the terminal's screen. */
void paint_forget(struct frame *frame);
