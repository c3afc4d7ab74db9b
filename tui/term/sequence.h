/* The meaning of one whole escape sequence. Each leaves `input` alone when there is none. */
#pragma once

#include <stddef.h>

#include "tui/term/input.h"

/*
 * `body` is what follows the introducer, up to and including the final byte. The start of a paste
 * is INPUT_PASTE. Text that does not fit in a key is left in `text`, for sequence_more_text.
 */
void sequence_csi(const char *body, size_t len, struct input *input);
void sequence_ss3(const char *body, size_t len, struct input *input);
/* `body` is without its terminator, and `introducer` is the byte after ESC. */
void sequence_string(char introducer, const char *body, size_t len, struct input *input);
/* Numbers as they are sent: the position counts from 1. */
void sequence_mouse(uint32_t code, uint32_t x, uint32_t y, struct input *input);
/* Moves as much of `input->text` as fits into the text of its key. */
void sequence_more_text(struct input *input);
