#include "base/hash.h"

#include <string.h>

#include "base/str.h"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "evtok needs a little-endian machine"
#endif

#define PRIME1 UINT64_C(0x9e3779b185ebca87)
#define PRIME2 UINT64_C(0xc2b2ae3d27d4eb4f)
#define PRIME3 UINT64_C(0x165667b19e3779f9)
#define PRIME4 UINT64_C(0x85ebca77c2b2ae63)
#define PRIME5 UINT64_C(0x27d4eb2f165667c5)
#define STRIPE 32

static uint64_t rotate(uint64_t x, int bits) {
    return x << bits | x >> (64 - bits);
}

static uint64_t stir(uint64_t lane, uint64_t word) {
    return rotate(lane + word * PRIME2, 31) * PRIME1;
}

static void start_lanes(uint64_t *lanes, uint64_t seed) {
    lanes[0] = seed + PRIME1 + PRIME2;
    lanes[1] = seed + PRIME2;
    lanes[2] = seed;
    lanes[3] = seed - PRIME1;
}

static void add_stripes(uint64_t *lanes, const uint8_t *bytes, size_t n_stripes) {
    uint64_t a = lanes[0], b = lanes[1], c = lanes[2], d = lanes[3];
    for (size_t i = 0; i < n_stripes; i++, bytes += STRIPE) {
        a = stir(a, evt_load_word(bytes));
        b = stir(b, evt_load_word(bytes + 8));
        c = stir(c, evt_load_word(bytes + 16));
        d = stir(d, evt_load_word(bytes + 24));
    }
    lanes[0] = a;
    lanes[1] = b;
    lanes[2] = c;
    lanes[3] = d;
}

static uint64_t join_lanes(const uint64_t *lanes) {
    uint64_t hash =
        rotate(lanes[0], 1) + rotate(lanes[1], 7) + rotate(lanes[2], 12) + rotate(lanes[3], 18);
    for (size_t i = 0; i < 4; i++)
        hash = (hash ^ stir(0, lanes[i])) * PRIME1 + PRIME4;
    return hash;
}

static uint64_t add_tail(uint64_t hash, const uint8_t *bytes, size_t size) {
    size_t at = 0;
    for (; at + 8 <= size; at += 8)
        hash = rotate(hash ^ stir(0, evt_load_word(bytes + at)), 27) * PRIME1 + PRIME4;
    if (at + 4 <= size) {
        uint32_t word;
        memcpy(&word, bytes + at, sizeof word);
        hash = rotate(hash ^ (word * PRIME1), 23) * PRIME2 + PRIME3;
        at += 4;
    }
    for (; at < size; at++)
        hash = rotate(hash ^ (bytes[at] * PRIME5), 11) * PRIME1;
    hash = (hash ^ (hash >> 33)) * PRIME2;
    hash = (hash ^ (hash >> 29)) * PRIME3;
    return hash ^ (hash >> 32);
}

uint64_t evt_hash(const void *data, size_t size, uint64_t seed) {
    const uint8_t *bytes = data;
    if (size < STRIPE) return add_tail(seed + PRIME5 + size, bytes, size);
    uint64_t lanes[4];
    start_lanes(lanes, seed);
    add_stripes(lanes, bytes, size / STRIPE);
    return add_tail(join_lanes(lanes) + size, bytes + size / STRIPE * STRIPE, size % STRIPE);
}

void evt_checksum_begin(evt_checksum *checksum) {
    *checksum = (evt_checksum){0};
    start_lanes(checksum->lanes, 0);
}

void evt_checksum_add(evt_checksum *checksum, const void *data, size_t size) {
    if (size == 0) return;
    const uint8_t *bytes = data;
    size_t pending = checksum->size % STRIPE;
    checksum->size += size;
    if (pending > 0) {
        size_t taken = size < STRIPE - pending ? size : STRIPE - pending;
        memcpy(checksum->pending + pending, bytes, taken);
        if (pending + taken < STRIPE) return;
        add_stripes(checksum->lanes, checksum->pending, 1);
        bytes += taken;
        size -= taken;
    }
    add_stripes(checksum->lanes, bytes, size / STRIPE);
    memcpy(checksum->pending, bytes + size / STRIPE * STRIPE, size % STRIPE);
}

uint64_t evt_checksum_value(const evt_checksum *checksum) {
    uint64_t hash = checksum->size < STRIPE ? PRIME5 : join_lanes(checksum->lanes);
    return add_tail(hash + checksum->size, checksum->pending, checksum->size % STRIPE);
}
