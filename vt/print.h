/* Text into cells: wrapping, insertion, character sets and clusters. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "vt/term.h"

void vt_print(struct vt *vt, uint32_t code);
/* Prints the printable ASCII at the start, and returns its end. */
const uint8_t *vt_print_ascii(struct vt *vt, const uint8_t *at, const uint8_t *end);
/* Prints as much UTF-8 as needs no wrapping or joining, perhaps none, and returns its end. */
const uint8_t *vt_print_run(struct vt *vt, const uint8_t *at, const uint8_t *end);
/* REP. */
void vt_print_again(struct vt *vt, int count);
