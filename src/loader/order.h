/* The order of an epoch's row groups. They are cut into shuffle blocks, within which samples are
 * mixed. It depends on no rank.
 *
 * Training frameworks ask for an epoch's length once, so all epochs must have the same number of
 * units. With packing or buckets that number depends on which samples meet. So there a block keeps
 * its row groups in every epoch, and the blocks are shuffled instead. */
#ifndef EVT_LOADER_ORDER_H
#define EVT_LOADER_ORDER_H

#include "loader/sampler.h"

typedef struct {
    const evtok_sampler *sampler;
    uint64_t key;   /* Hashed from the seed and, if the sampler shuffles, the epoch. */
    size_t *groups; /* A permutation of the sampler's row groups, which is cut into blocks. */
    size_t *blocks; /* A permutation of the blocks. */
} evt_epoch;

uint64_t evt_epoch_key(const evtok_sampler *sampler, int64_t number);

/* It must be freed after a failure too. */
evtok_status evt_epoch_make(evt_context *ctx, evt_epoch *out, const evtok_sampler *sampler,
                            int64_t number);
void evt_epoch_free(evt_epoch *epoch);

typedef struct {
    const evtok_sampler *sampler;
    uint64_t key;  /* The epoch's. */
    size_t number; /* Its place before the blocks are shuffled. */
    size_t n_groups;
    const size_t *groups;              /* Indices in the sampler's. */
    const evt_held_group *const *held; /* Their rows. Whoever reads them sets this. */
    size_t part;                       /* In a mix: which of its parts `sampler` is. */
} evt_shuffle_block;

/* The block of that number, and the one that comes at that place. They borrow from the epoch. */
evt_shuffle_block evt_shuffle_block_of(const evt_epoch *epoch, size_t number);
static inline evt_shuffle_block evt_shuffle_block_at(const evt_epoch *epoch, size_t place) {
    return evt_shuffle_block_of(epoch, epoch->blocks[place]);
}

static inline const evt_group_place *evt_shuffle_block_group(const evt_shuffle_block *block,
                                                             size_t group) {
    return block->sampler->groups.data + block->groups[group];
}

/* The seed for the random choices about one history and its samples. */
uint64_t evt_history_draws(uint64_t key, const evt_rows *rows, size_t row);

/* The Fisher-Yates shuffle, of items that consist of size_t. */
void evt_shuffle(void *items, size_t count, size_t size, uint64_t key);

/* The numbers 0 to count - 1. NULL means EVTOK_NO_MEMORY. */
size_t *evt_permutation(evt_context *ctx, size_t count, bool shuffled, uint64_t key);

#endif
