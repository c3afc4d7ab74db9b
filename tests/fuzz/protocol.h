/* The protocol target's script: a move, a byte of detail, a length byte and that many bytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum fuzz_move {
    FUZZ_CLIENT_BYTES,
    FUZZ_CLIENT_JSON,
    FUZZ_CLIENT_INPUT,
    FUZZ_INIT_BYTES,
    FUZZ_INIT_REPORT,
    FUZZ_INIT_START, /* with the right descriptors when the detail is even */
    FUZZ_OUTPUT,
    FUZZ_RING,
    FUZZ_DECODERS,
    FUZZ_MOVES,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
