/* Which shards an append rewrites, and into how many files and row groups. It follows from the
 * counts alone, so that threads and the cap change no byte. */
#include <stdlib.h>

#include "pipeline/update/adding.h"

/* No shard is divided into files of less. */
#define SMALLEST_FILE ((int64_t)EVT_RANGE_SIZE / 2)

typedef struct {
    evt_rewrite *rewrite;
    size_t split;
    int64_t split_size;
    size_t n_shards; /* That a build of all the rows would have, or 0 if none is to be divided. */
    size_t next_number;
} planner;

/* How much of the new rows lies between two hashes, taking each row group to be spread evenly.
 * *any is whether one may lie up to `reach`. */
static int64_t size_between(const planner *self, bool *any, uint64_t lowest, uint64_t highest,
                            uint64_t reach) {
    double size = 0;
    *any = false;
    for (size_t i = 0; i < EVT_N_ITEMS(self->rewrite->added); i++) {
        const evt_shard_entry *shard = &self->rewrite->added.data[i];
        if (shard->split != self->split || shard->groups[0].first_hash > reach) continue;
        for (size_t left = shard->n_groups; left > 0; left--) {
            const evt_group_entry *at = &shard->groups[left - 1];
            if (at->last_hash < lowest) break;
            *any |= at->first_hash <= reach;
            uint64_t first = evt_max(at->first_hash, lowest),
                     last = evt_min(at->last_hash, highest);
            if (first > last) continue;
            size += (double)evt_weight_of(at->counts) * ((double)(last - first) + 1) /
                    ((double)(at->last_hash - at->first_hash) + 1);
        }
    }
    return (int64_t)size;
}

static evtok_status add_job(evt_context *ctx, planner *self, size_t shard, int64_t size) {
    int64_t share = (int64_t)((double)self->n_shards * evt_share(size, self->split_size));
    int64_t n_files = share < size / SMALLEST_FILE ? share : size / SMALLEST_FILE;
    if (n_files < 1) n_files = 1;
    int64_t file_size = size / n_files + 1, n_groups = file_size / (int64_t)EVT_RANGE_SIZE + 1;
    /* With some slack, since the size is an estimate and a small remainder would be a group. */
    evt_shard_job job = {shard,     self->split,     (file_size + file_size / 16) / n_groups,
                         file_size, (size_t)n_files, .first_number = self->next_number};
    if (n_groups == 1) job.group_size = 2 * (int64_t)EVT_RANGE_SIZE;
    self->next_number += job.n_files - (shard != EVT_NO_SHARD);
    return EVT_APPEND(ctx, self->rewrite->jobs, job);
}

/* A shard takes the new rows from its first entity up to the next shard's. */
static evtok_status plan_split(evt_context *ctx, planner *self) {
    const evtok_dataset *stored = self->rewrite->stored;
    const evt_manifest *manifest = &stored->manifest;
    size_t first, end;
    evt_shards_of_split(manifest->shards, manifest->n_shards, self->split, &first, &end);
    bool any, gains_column = stored->stored_schema.count != self->rewrite->schema.count;
    self->split_size = size_between(self, &any, 0, UINT64_MAX, UINT64_MAX) +
                       evt_weight_of(manifest->splits[self->split].counts);
    self->next_number = evt_next_shard_number(manifest->shards + first, end - first);
    if (first == end) return any ? add_job(ctx, self, EVT_NO_SHARD, self->split_size) : EVTOK_OK;
    for (size_t i = first; i < end; i++) {
        const evt_shard_entry *shard = &manifest->shards[i];
        const evt_group_entry *next = i + 1 < end ? shard[1].groups : NULL;
        uint64_t highest = shard->groups[shard->n_groups - 1].last_hash;
        int64_t size = size_between(self, &any, i > first ? shard->groups->first_hash : 0,
                                    next ? evt_max(highest, next->first_hash) : UINT64_MAX,
                                    next ? next->last_hash : UINT64_MAX);
        if (any || gains_column)
            EVT_TRY(add_job(ctx, self, i, size + evt_weight_of(evt_shard_counts(shard))));
    }
    return EVTOK_OK;
}

evtok_status evt_plan_adding(evt_context *ctx, evt_rewrite *rewrite,
                             const evt_encode_result *result, const char *folder, bool may_divide) {
    const evt_manifest *manifest = &rewrite->stored->manifest;
    rewrite->added_folder = folder;
    EVT_TRY(evt_buffer_append(ctx, &rewrite->added.bytes, result->shards.data,
                              result->shards.bytes.size));
    evt_sort_shards(rewrite->added.data, EVT_N_ITEMS(rewrite->added));
    EVT_TRY(evt_patterns_meet(ctx, &rewrite->patterns, &rewrite->arena, &result->patterns));
    int64_t events = 0;
    for (size_t split = 0; split < manifest->n_splits; split++) {
        if (evt_split_accounts(manifest, split))
            events += manifest->splits[split].counts.events + result->splits[split].counts.events;
    }
    planner self = {rewrite, .n_shards = may_divide ? evt_default_shards(events) : 0};
    for (; self.split < manifest->n_splits; self.split++)
        EVT_TRY(plan_split(ctx, &self));
    return EVTOK_OK;
}
