/* Bin packing that leaves little room, while keeping the bins about as well shuffled as the
 * input. */
#ifndef EVT_LOADER_PACKING_H
#define EVT_LOADER_PACKING_H

#include "base/buffer.h"

/* Each size is from 1 to `capacity`. `order` gets the items' indices bin by bin, and `ends` a
 * size_t for each bin: where in `order` it ends. */
typedef evtok_status evt_packer(evt_context *ctx, size_t *order, evt_buffer *ends,
                                const uint32_t *sizes, size_t count, size_t capacity);

evt_packer evt_pack;

/* A bin takes the largest item that fits, again and again. That is many times as quick, and the
 * number of bins does not depend on the items' order. `order` may be NULL. It has a table of all
 * sizes, so the capacity is limited. */
evt_packer evt_pack_largest_first;
#define EVT_LARGEST_FIRST_CAPACITY ((size_t)1 << 20)

#endif
