/*
 * Splits a private key that is shown with line numbers, indentation or diff marks into its lines.
 * As one secret it would be restored with those in it.
 */
#pragma once

#include "backend/egress/inspect/finder.h"

/* Appends a `struct hit` for each line of the key. Nothing, if it is plain or no PEM block. */
void pem_split(const char *text, const struct hit *key, struct buf *lines);
