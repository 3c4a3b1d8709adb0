#include "pipeline/update/stored_ids.h"

#include "dataset/history.h"
#include "dataset/shard_list.h"
#include "read/shape/splits.h"

/* One worker's place in one split. No row before it is later than `asked`. */
typedef struct {
    size_t shard, end_shard, group, row;
    uint64_t asked;
    evt_shard file;
    evt_rows ids;
    const evt_group_entry *held;
} place;

struct evt_stored_ids {
    const evtok_dataset *dataset;
    size_t count;
    place places[]; /* For each worker, for each split. */
};

evtok_status evt_stored_ids_new(evt_context *ctx, evt_stored_ids **out,
                                const evtok_dataset *dataset, size_t n_workers) {
    size_t count = n_workers * dataset->manifest.n_splits;
    evt_stored_ids *self = *out = evt_alloc_zeroed(ctx, 1, sizeof *self + count * sizeof(place));
    if (!self) return EVTOK_NO_MEMORY;
    self->dataset = dataset;
    for (; self->count < count; self->count++)
        self->places[self->count].asked = UINT64_MAX;
    return EVTOK_OK;
}

void evt_stored_ids_free(const evt_context *ctx, evt_stored_ids *ids) {
    for (size_t i = 0; ids && i < ids->count; i++) {
        evt_shard_close(ctx, &ids->places[i].file);
        evt_rows_free(&ids->places[i].ids);
    }
    evt_free(ids);
}

static evtok_status hold(evt_context *ctx, place *at, const evtok_dataset *dataset) {
    const evt_shard_entry *shard = &dataset->manifest.shards[at->shard];
    if (at->held == &shard->groups[at->group]) return EVTOK_OK;
    at->held = NULL;
    if (at->file.entry != shard) {
        evt_shard_close(ctx, &at->file);
        EVT_TRY(evt_shard_open(ctx, &at->file, dataset, at->shard));
    }
    EVT_TRY(evt_shard_read_ids(ctx, &at->ids, &at->file, at->group));
    at->held = &shard->groups[at->group];
    return EVTOK_OK;
}

static evtok_status look_in_split(evt_context *ctx, bool *found, place *at,
                                  const evtok_dataset *dataset, size_t split, evt_entity entity) {
    const evt_manifest *manifest = &dataset->manifest;
    if (entity.hash <= at->asked) {
        evt_shards_of_split(manifest->shards, manifest->n_shards, split, &at->shard,
                            &at->end_shard);
        at->group = at->row = 0;
    }
    at->asked = entity.hash;
    for (; at->shard < at->end_shard; at->shard++, at->group = 0) {
        const evt_shard_entry *shard = &manifest->shards[at->shard];
        for (; at->group < shard->n_groups; at->group++, at->row = 0) {
            if (shard->groups[at->group].last_hash < entity.hash) continue;
            if (shard->groups[at->group].first_hash > entity.hash) return EVTOK_OK;
            EVT_TRY(hold(ctx, at, dataset));
            for (; at->row < at->ids.count; at->row++) {
                int order = evt_entity_compare(evt_history_entity(&at->ids, at->row), entity);
                *found = order == 0;
                if (order >= 0) return EVTOK_OK;
            }
        }
    }
    return EVTOK_OK;
}

evtok_status evt_stored_ids_find(evt_context *ctx, size_t *split, void *ids, size_t worker,
                                 evt_entity entity, size_t period) {
    evt_stored_ids *self = ids;
    const evt_manifest *manifest = &self->dataset->manifest;
    bool found = false;
    *split = EVT_NO_SPLIT;
    for (size_t i = 0; !found && i < manifest->n_splits; i++) {
        if (manifest->split_kind != EVT_BY_ENTITY && i != period) continue;
        place *at = &self->places[worker * manifest->n_splits + i];
        EVT_TRY(look_in_split(ctx, &found, at, self->dataset, i, entity));
        if (found) *split = i;
    }
    return EVTOK_OK;
}
