/* Looking at the eight bytes of a 64-bit word at once. */
#ifndef EVT_BASE_WORD_H
#define EVT_BASE_WORD_H

#include <stdint.h>

/* Multiply a byte by this to have it in each place. */
#define EVT_EACH_BYTE UINT64_C(0x0101010101010101)

/* Sets the top bit of the lowest byte that is zero, and no bit below it. */
static inline uint64_t evt_mark_zero_byte(uint64_t word) {
    return (word - EVT_EACH_BYTE) & ~word & (EVT_EACH_BYTE * 0x80);
}

#endif
