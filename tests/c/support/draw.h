/* Seeded random numbers for property tests. */
#ifndef TESTS_SUPPORT_DRAW_H
#define TESTS_SUPPORT_DRAW_H

#include <stdint.h>

static inline uint64_t draw_bits(uint64_t *seed) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return *seed ^ *seed >> 32;
}

/* From `least` to `most`, inclusive. */
static inline int64_t draw_between(uint64_t *seed, int64_t least, int64_t most) {
    return least + (int64_t)(draw_bits(seed) % (uint64_t)(most - least + 1));
}

#endif
