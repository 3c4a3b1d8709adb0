/* Sorting pairs by their keys. */
#ifndef EVT_BASE_KEYED_H
#define EVT_BASE_KEYED_H

#include <string.h>

#include "base/buffer.h"

typedef struct {
    uint64_t key, value;
} evt_keyed;

/* Stable, and quick where the items are nearly in order. `spare` is working space. */
evtok_status evt_sort_keyed(evt_context *ctx, evt_keyed *items, size_t count, evt_buffer *spare);

/* The position of the first of some sorted items whose key is not below `key`, or else `count`. */
size_t evt_search_keyed(const evt_keyed *items, size_t count, uint64_t key);

/* A key that orders as the numbers do, with -0.0 just below 0.0. */
static inline uint64_t evt_key_of_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits ^ (-(bits >> 63) | UINT64_C(1) << 63);
}

#endif
