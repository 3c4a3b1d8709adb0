/* Hashes that are the same on every machine. Stored formats depend on them. */
#ifndef EVT_BASE_HASH_H
#define EVT_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

#include "base/word.h"

/* One step of SplitMix64. It is a bijection, so an integer id can be had back from its hash. */
EVT_SHARED uint64_t evt_mix(uint64_t x) {
    x += 0x9e3779b97f4a7c15U;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

/* Each step of evt_mix() backwards. The factors are the inverses of its own, modulo 2^64. */
static inline uint64_t evt_unmix(uint64_t x) {
    x = (x ^ (x >> 31) ^ (x >> 62)) * 0x319642b2d24d8ec3U;
    x = (x ^ (x >> 27) ^ (x >> 54)) * 0x96de1b173f119089U;
    return (x ^ (x >> 30) ^ (x >> 60)) - 0x9e3779b97f4a7c15U;
}

/* XXH64. */
uint64_t evt_hash(const void *data, size_t size, uint64_t seed);

/* XXH64 with seed 0, of data that comes in pieces. */
typedef struct {
    uint64_t lanes[4];
    uint64_t size;
    uint8_t pending[32];
} evt_checksum;

void evt_checksum_begin(evt_checksum *checksum);
void evt_checksum_add(evt_checksum *checksum, const void *data, size_t size);
uint64_t evt_checksum_value(const evt_checksum *checksum);

#endif
