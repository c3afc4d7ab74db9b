/* What must hold for any body at all. The fuzzer and the property tests share it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Aborts when a property does not hold. The first byte picks the type and the encoding. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
