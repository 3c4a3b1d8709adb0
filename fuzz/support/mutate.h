/* Changing bytes at random seldom leaves JSON or YAML well formed, and so seldom reaches the code
 * that gives it a meaning. A target for those has libFuzzer change whole values as well. */
#ifndef FUZZ_SUPPORT_MUTATE_H
#define FUZZ_SUPPORT_MUTATE_H

#include "fuzz.h"

/* Optional in a target. It changes `data` in place, and returns the new size. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

/* Half of the time, replace the value of a key by an awkward one or by that of another key.
 * Otherwise leave the choice to libFuzzer. */
size_t mutate_values(uint8_t *data, size_t size, size_t room, unsigned seed);

#endif
