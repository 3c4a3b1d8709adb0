/* Looking for an entity in two splits. Each split is in order, so merging them finds any. */
#include "dataset/overlap.h"

#include "dataset/history.h"

/* In a search of two datasets. Rows go by their hashes, so these are a random sample. */
#define MOST_GROUPS_READ 32

/* Walks through the ids of one split of a view. */
typedef struct {
    const evtok_dataset *dataset;
    const char *view;
    size_t split;
    size_t next_shard, next_group, next_row;
    size_t groups_read;
    evt_shard shard;
    evt_rows ids;
    evt_entity entity;
    bool ended;
} cursor;

/* Row groups whose hashes are all below `least` are passed over. */
static evtok_status read_next_group(evt_context *ctx, cursor *at, uint64_t least) {
    const evt_manifest *manifest = &at->dataset->manifest;
    for (; at->next_shard < manifest->n_shards; at->next_shard++, at->next_group = 0) {
        const evt_shard_entry *entry = &manifest->shards[at->next_shard];
        if (entry->split != at->split || strcmp(entry->view, at->view) != 0) continue;
        while (at->next_group < entry->n_groups && entry->groups[at->next_group].last_hash < least)
            at->next_group++;
        if (at->next_group == entry->n_groups) continue;
        if (at->shard.entry != entry) {
            evt_shard_close(ctx, &at->shard);
            EVT_TRY(evt_shard_open(ctx, &at->shard, at->dataset, at->next_shard));
        }
        at->groups_read++;
        at->next_row = 0;
        return evt_shard_read_ids(ctx, &at->ids, &at->shard, at->next_group++);
    }
    at->ended = true;
    return EVTOK_OK;
}

static evtok_status advance(evt_context *ctx, cursor *at, uint64_t least) {
    if (at->next_row == at->ids.count) EVT_TRY(read_next_group(ctx, at, least));
    if (!at->ended) at->entity = evt_history_key(&at->ids, at->next_row++);
    return EVTOK_OK;
}

static void close_cursor(const evt_context *ctx, cursor *at) {
    evt_rows_free(&at->ids);
    evt_shard_close(ctx, &at->shard);
}

/* ---- Within a dataset ---- */

typedef struct {
    const evtok_dataset *dataset;
    const char *view;
    cursor cursors[EVT_MAX_SPLITS];
} merger;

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
        merge->cursors[i] = (cursor){merge->dataset, merge->view, .split = i};
        EVT_TRY(advance(ctx, &merge->cursors[i], 0));
    }
    for (;;) {
        cursor *lowest = NULL;
        EVT_TRY(find_lowest(ctx, &lowest, merge));
        if (!lowest) return EVTOK_OK;
        EVT_TRY(advance(ctx, lowest, 0));
    }
}

static evtok_status check_view(evt_context *ctx, const evtok_dataset *dataset, const char *view) {
    merger *merge = evt_alloc_zeroed(ctx, 1, sizeof *merge);
    if (!merge) return EVTOK_NO_MEMORY;
    merge->dataset = dataset;
    merge->view = view;
    evtok_status status = merge_splits(ctx, merge);
    for (size_t i = 0; i < dataset->manifest.n_splits; i++)
        close_cursor(ctx, &merge->cursors[i]);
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

/* ---- Between two datasets ---- */

static evtok_status find_shared_entity(evt_context *ctx, const char **out, evt_arena *arena,
                                       cursor *a, cursor *b) {
    EVT_TRY(advance(ctx, a, 0));
    if (!a->ended) EVT_TRY(advance(ctx, b, a->entity.hash));
    while (!a->ended && !b->ended && a->groups_read + b->groups_read <= MOST_GROUPS_READ) {
        int order = evt_entity_compare(a->entity, b->entity);
        if (order == 0) {
            evt_short_text room;
            *out = evt_arena_copy(ctx, arena, evt_entity_spell(a->entity, &room));
            return *out ? EVTOK_OK : EVTOK_NO_MEMORY;
        }
        EVT_TRY(order < 0 ? advance(ctx, a, b->entity.hash) : advance(ctx, b, a->entity.hash));
    }
    return EVTOK_OK;
}

static evtok_status find_shared_run(evt_context *ctx, const char **out, evt_dataset_split a,
                                    evt_dataset_split b, evt_table *runs) {
    const evt_manifest *first = &a.dataset->manifest, *second = &b.dataset->manifest;
    uint32_t index;
    for (size_t i = 0; i < first->n_shards; i++) {
        if (first->shards[i].split == a.split)
            EVT_TRY(evt_table_add(ctx, runs, evt_str_of(first->shards[i].run), &index));
    }
    for (size_t i = 0; !*out && i < second->n_shards; i++) {
        const evt_shard_entry *shard = &second->shards[i];
        if (shard->split == b.split && evt_table_find(runs, evt_str_of(shard->run)) != EVT_ABSENT)
            *out = shard->run;
    }
    return EVTOK_OK;
}

/* The rows of a divided run go by codes, which mean nothing in another dataset. */
static bool can_be_matched(const evt_manifest *manifest) {
    return manifest->n_shards > 0 && !manifest->split_by_entity &&
           (manifest->n_views > 0 || !manifest->foreign);
}

evtok_status evt_find_shared(evt_context *ctx, const char **out, evt_arena *arena,
                             evt_dataset_split a, evt_dataset_split b) {
    const evt_manifest *first = &a.dataset->manifest, *second = &b.dataset->manifest;
    *out = NULL;
    if (!can_be_matched(first) || !can_be_matched(second)) return EVTOK_OK;
    if (first->n_views > 0) {
        evt_table runs = {0};
        evtok_status status = find_shared_run(ctx, out, a, b, &runs);
        evt_table_free(&runs);
        return status;
    }
    cursor at_a = {a.dataset, first->shards->view, .split = a.split};
    cursor at_b = {b.dataset, second->shards->view, .split = b.split};
    evtok_status status = find_shared_entity(ctx, out, arena, &at_a, &at_b);
    close_cursor(ctx, &at_a);
    close_cursor(ctx, &at_b);
    return status;
}
