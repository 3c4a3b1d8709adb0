#include "loader/order.h"

#include "base/hash.h"
#include "dataset/history.h"

void evt_shuffle(void *items, size_t count, size_t size, uint64_t key) {
    size_t n_words = size / sizeof(size_t);
    for (size_t i = count; i > 1; i--) {
        size_t *last = (size_t *)items + (i - 1) * n_words;
        size_t *other = (size_t *)items + evt_mix(key + i) % i * n_words;
        for (size_t word = 0; word < n_words; word++) {
            size_t moved = last[word];
            last[word] = other[word];
            other[word] = moved;
        }
    }
}

size_t *evt_permutation(evt_context *ctx, size_t count, bool shuffled, uint64_t key) {
    size_t *order = evt_alloc(ctx, count, sizeof *order);
    for (size_t i = 0; order && i < count; i++)
        order[i] = i;
    if (order && shuffled) evt_shuffle(order, count, sizeof *order, key);
    return order;
}

uint64_t evt_epoch_key(const evtok_sampler *sampler, int64_t number) {
    return evt_mix(evt_mix(sampler->seed) + (uint64_t)number);
}

evtok_status evt_epoch_make(evt_context *ctx, evt_epoch *out, const evtok_sampler *sampler,
                            int64_t number) {
    *out = (evt_epoch){sampler, .key = evt_epoch_key(sampler, sampler->shuffled ? number : 0)};
    bool regroups = sampler->mode == EVT_FIXED;
    /* Rows that go by their hashes are in random order already. Neighbours then make as good a
     * block as any, and their sizes are read from one open file. */
    bool by_hash = sampler->dataset->manifest.n_views == 0;
    out->groups = evt_permutation(ctx, evt_sampler_groups(sampler),
                                  sampler->shuffled && (regroups || !by_hash),
                                  evt_mix(regroups ? out->key : evt_epoch_key(sampler, 0)));
    out->blocks = evt_permutation(ctx, evt_sampler_blocks(sampler), sampler->shuffled && !regroups,
                                  evt_mix(~out->key));
    return out->groups && out->blocks ? EVTOK_OK : EVTOK_NO_MEMORY;
}

void evt_epoch_free(evt_epoch *epoch) {
    evt_free(epoch->groups);
    evt_free(epoch->blocks);
    *epoch = (evt_epoch){0};
}

evt_shuffle_block evt_shuffle_block_of(const evt_epoch *epoch, size_t number) {
    const evtok_sampler *sampler = epoch->sampler;
    size_t first = number * sampler->shuffle_groups;
    return (evt_shuffle_block){
        sampler, epoch->key, number,
        evt_min(sampler->shuffle_groups, evt_sampler_groups(sampler) - first),
        .groups = epoch->groups + first};
}

uint64_t evt_history_draws(uint64_t key, const evt_rows *rows, size_t row) {
    key = evt_mix(key ^ evt_history_entity(rows, row).hash);
    evt_str run = evt_history_run(rows, row);
    return run.data ? evt_hash(run.data, run.size, key) : key;
}
