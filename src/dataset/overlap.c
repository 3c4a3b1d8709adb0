/* Looking for an entity in two splits. Each split is in order, so merging them finds any. */
#include "dataset/dataset.h"
#include "dataset/history.h"

/* Walks through the ids of one split of a view. */
typedef struct {
    size_t split;
    size_t next_shard, next_group, next_row;
    evt_shard shard;
    evt_rows ids;
    evt_entity entity;
    bool ended;
} cursor;

typedef struct {
    const evtok_dataset *dataset;
    const char *view;
    cursor cursors[EVT_MAX_SPLITS];
} merger;

static evtok_status open_next_shard(evt_context *ctx, const merger *merge, cursor *at) {
    const evt_manifest *manifest = &merge->dataset->manifest;
    evt_shard_close(ctx, &at->shard);
    at->next_group = 0;
    while (at->next_shard < manifest->n_shards) {
        size_t index = at->next_shard++;
        const evt_shard_entry *entry = &manifest->shards[index];
        if (entry->split == at->split && strcmp(entry->view, merge->view) == 0) {
            return evt_shard_open(ctx, &at->shard, merge->dataset, index);
        }
    }
    at->ended = true;
    return EVTOK_OK;
}

static evtok_status advance(evt_context *ctx, const merger *merge, cursor *at) {
    if (at->next_row == at->ids.count) {
        if (!at->shard.entry || at->next_group == at->shard.entry->n_groups) {
            EVT_TRY(open_next_shard(ctx, merge, at));
        }
        if (at->ended) return EVTOK_OK;
        EVT_TRY(evt_shard_read_ids(ctx, &at->ids, &at->shard, at->next_group++));
        at->next_row = 0;
    }
    at->entity = evt_history_key(&at->ids, at->next_row++);
    return EVTOK_OK;
}

/* The cursor with the lowest entity, or NULL if fewer than two are left to compare. */
static evtok_status find_lowest(evt_context *ctx, cursor **out, merger *merge) {
    cursor *lowest = NULL;
    *out = NULL;
    for (size_t i = 0; i < merge->dataset->manifest.n_splits; i++) {
        cursor *at = &merge->cursors[i];
        if (at->ended) continue;
        if (!lowest) {
            lowest = at;
            continue;
        }
        int order = evt_entity_compare(at->entity, lowest->entity);
        if (order == 0) {
            evt_set_error(ctx, "is in two splits: in '%s' and in '%s'", lowest->shard.path,
                          at->shard.path);
            return evt_history_fail(ctx, EVTOK_INVALID, at->entity, ctx->error.message);
        }
        if (order < 0) lowest = at;
        *out = lowest;
    }
    return EVTOK_OK;
}

static evtok_status merge_splits(evt_context *ctx, merger *merge) {
    for (size_t i = 0; i < merge->dataset->manifest.n_splits; i++) {
        merge->cursors[i].split = i;
        EVT_TRY(advance(ctx, merge, &merge->cursors[i]));
    }
    for (;;) {
        cursor *lowest = NULL;
        EVT_TRY(find_lowest(ctx, &lowest, merge));
        if (!lowest) return EVTOK_OK;
        EVT_TRY(advance(ctx, merge, lowest));
    }
}

static evtok_status check_view(evt_context *ctx, const evtok_dataset *dataset, const char *view) {
    merger *merge = evt_alloc_zeroed(ctx, 1, sizeof *merge);
    if (!merge) return EVTOK_NO_MEMORY;
    merge->dataset = dataset;
    merge->view = view;
    evtok_status status = merge_splits(ctx, merge);
    for (size_t i = 0; i < dataset->manifest.n_splits; i++) {
        evt_rows_free(&merge->cursors[i].ids);
        evt_shard_close(ctx, &merge->cursors[i].shard);
    }
    evt_free(merge);
    return status;
}

/* `firsts` has the first shard of each run in `runs`. */
static evtok_status find_divided_run(evt_context *ctx, const evt_manifest *manifest,
                                     evt_table *runs, size_t *firsts) {
    for (size_t i = 0; i < manifest->n_shards; i++) {
        const evt_shard_entry *shard = &manifest->shards[i];
        uint32_t known = runs->count, index;
        EVT_TRY(evt_table_add(ctx, runs, evt_str_of(shard->run), &index));
        if (index == known) firsts[index] = i;
        const evt_shard_entry *first = &manifest->shards[firsts[index]];
        if (first->split == shard->split) continue;
        return EVT_FAIL(ctx, EVTOK_INVALID, "the run '%s' is in two splits: in '%s' and in '%s'",
                        shard->run, first->path, shard->path);
    }
    return EVTOK_OK;
}

static evtok_status check_runs(evt_context *ctx, const evt_manifest *manifest) {
    evt_table runs = {0};
    size_t *firsts = evt_alloc(ctx, manifest->n_shards, sizeof *firsts);
    evtok_status status = firsts ? find_divided_run(ctx, manifest, &runs, firsts) : EVTOK_NO_MEMORY;
    evt_free(firsts);
    evt_table_free(&runs);
    return status;
}

evtok_status evt_dataset_check_overlap(evt_context *ctx, const evtok_dataset *dataset) {
    const evt_manifest *manifest = &dataset->manifest;
    if (manifest->n_splits < 2 || manifest->split_kind != EVT_BY_ENTITY) return EVTOK_OK;
    if (manifest->n_views > 0 && !manifest->split_by_entity) return check_runs(ctx, manifest);
    for (size_t i = 0; i < manifest->n_shards; i++) {
        if (!evt_manifest_starts_view(manifest, i)) continue;
        EVT_TRY(check_view(ctx, dataset, manifest->shards[i].view));
    }
    return EVTOK_OK;
}
