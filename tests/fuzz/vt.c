/* The emulator under libFuzzer: writes, resizes, checkpoints and the row reader. */
#include "tests/unit/vt_exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    vt_exercise(data, size);
    return 0;
}
