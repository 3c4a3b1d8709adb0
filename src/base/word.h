/* Looking at the eight bytes of a 64-bit word at once. */
#ifndef EVT_BASE_WORD_H
#define EVT_BASE_WORD_H

#include <stdint.h>
#include <string.h>

/* For a function that the GPU's code shares with the CPU's. Its header must be valid C++ too. */
#ifdef __CUDACC__
#define EVT_SHARED __host__ __device__ static inline
#else
#define EVT_SHARED static inline
#endif

EVT_SHARED uint64_t evt_load_word(const void *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* Multiply a byte by this to have it in each place. */
#define EVT_EACH_BYTE UINT64_C(0x0101010101010101)

/* Sets the top bit of the lowest byte that is zero, and no bit below it. */
static inline uint64_t evt_mark_zero_byte(uint64_t word) {
    return (word - EVT_EACH_BYTE) & ~word & (EVT_EACH_BYTE * 0x80);
}

#endif
