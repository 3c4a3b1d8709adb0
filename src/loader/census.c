#include "loader/census.h"

#include "base/parallel.h"
#include "loader/bounds.h"
#include "loader/packing.h"

/* About as many row groups as a large shard has, so that few tasks open the same file. */
#define TASK_GROUPS 32

/* Bounds are used where they are likely to add at most one part of padding in this many, */
#define LOOSEST_SHARE 50
/* and not in a block of fewer units, whose outlines are quickly read. */
#define FEWEST_BOUNDED_UNITS 32
/* Random packing is a little less tight than the one that is counted, so it gets a spare row for
 * every so many. */
#define ROWS_PER_SPARE 256

/* ---- What the sampler keeps ---- */

/* Padded batches put other row groups together in each epoch, so there each group is counted. */
static bool counts_groups(const evtok_sampler *sampler) {
    return sampler->mode == EVT_FIXED;
}

static size_t n_entries(const evtok_sampler *sampler) {
    return counts_groups(sampler) ? evt_sampler_groups(sampler) : evt_sampler_blocks(sampler);
}

/* An entry is 0 until it is counted. */
static void keep(const evtok_sampler *sampler, size_t entry, evt_quota quota) {
    sampler->census[entry] = 1 + 2 * quota.units + quota.from_bounds;
}

static evt_quota kept(const evtok_sampler *sampler, size_t entry) {
    size_t stored = sampler->census[entry] - 1;
    return (evt_quota){stored / 2, stored % 2};
}

evt_quota evt_quota_of(const evt_shuffle_block *block) {
    if (!counts_groups(block->sampler)) return kept(block->sampler, block->number);
    evt_quota sum = {0};
    for (size_t i = 0; i < block->n_groups; i++)
        sum.units += kept(block->sampler, block->groups[i]).units;
    return sum;
}

size_t evt_epoch_units(const evtok_sampler *sampler) {
    size_t units = 0;
    for (size_t i = 0; i < n_entries(sampler); i++)
        units += kept(sampler, i).units;
    return units;
}

/* ---- Reading ---- */

/* Zeroed at first. */
typedef struct {
    evt_held_group *groups;
    const evt_held_group **pointers;
    size_t count;
    evt_shard shard; /* The last whose sizes were read. */
} reader;

static evtok_status open_reader(evt_context *ctx, reader *self, size_t n_groups) {
    self->groups = evt_alloc_zeroed(ctx, n_groups, sizeof *self->groups);
    self->pointers = (const evt_held_group **)evt_alloc(ctx, n_groups, sizeof(void *));
    if (!self->groups || !self->pointers) return EVTOK_NO_MEMORY;
    for (; self->count < n_groups; self->count++)
        self->pointers[self->count] = &self->groups[self->count];
    return EVTOK_OK;
}

static void close_reader(const evt_context *ctx, reader *self) {
    for (size_t i = 0; i < self->count; i++)
        evt_held_group_release(&self->groups[i], false);
    evt_free(self->groups);
    evt_free((void *)self->pointers);
    evt_shard_close(ctx, &self->shard);
}

static evtok_status read_outlines(evt_context *ctx, reader *self, evt_shuffle_block *block) {
    const evtok_sampler *sampler = block->sampler;
    for (size_t i = 0; i < block->n_groups; i++) {
        const evt_group_place *place = evt_shuffle_block_group(block, i);
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(evt_dataset_hold_group(ctx, &self->groups[i], sampler->dataset, &sampler->outlined,
                                       place->shard, place->group));
    }
    block->held = self->pointers;
    return EVTOK_OK;
}

static evtok_status read_sizes(evt_context *ctx, reader *self, evt_shuffle_block *block) {
    for (size_t i = 0; i < block->n_groups; i++) {
        const evt_group_place *place = evt_shuffle_block_group(block, i);
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(evt_dataset_hold_sizes(ctx, &self->groups[i], &self->shard, block->sampler->dataset,
                                       place->shard, place->group));
    }
    block->held = self->pointers;
    return EVTOK_OK;
}

/* ---- Counting from bounds ---- */

typedef struct {
    EVT_BUFFER_OF(uint32_t) sizes; /* Of the most items that there can be. */
    size_t fewest, tokens, likely_tokens;
} bounded_items;

static bool has_bounds(const evt_shuffle_block *block) {
    const evtok_sampler *sampler = block->sampler;
    if (sampler->mode == EVT_PACKED && sampler->budget > EVT_LARGEST_FIRST_CAPACITY) return false;
    /* With one block, every rank reads everything in any case. */
    if (sampler->mode != EVT_FIXED && evt_sampler_blocks(sampler) == 1) return false;
    for (size_t i = 0; i < block->n_groups; i++) {
        if (!evt_has_bounds(sampler, evt_shuffle_block_group(block, i))) return false;
    }
    return true;
}

static evtok_status add_items(evt_context *ctx, bounded_items *items, evt_bounds bounds) {
    uint32_t *sizes = EVT_EXTEND(ctx, items->sizes, bounds.most);
    if (!sizes) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < bounds.most; i++) {
        sizes[i] = (uint32_t)evt_max(i + 1 < bounds.most ? bounds.size : bounds.last_size, 1);
        items->tokens += sizes[i];
    }
    items->fewest += bounds.fewest;
    items->likely_tokens += bounds.likely_tokens;
    return EVTOK_OK;
}

static evtok_status list_items(evt_context *ctx, bounded_items *items,
                               const evt_shuffle_block *block) {
    for (size_t i = 0; i < block->n_groups; i++) {
        const evt_rows *rows = &block->held[i]->rows;
        const evt_group_place *place = evt_shuffle_block_group(block, i);
        for (size_t row = 0; row < rows->count; row++)
            EVT_TRY(add_items(ctx, items, evt_bounds_of(block->sampler, place, rows, row)));
    }
    return EVTOK_OK;
}

static evtok_status count_rows(evt_context *ctx, size_t *out, const evtok_sampler *sampler,
                               const bounded_items *items) {
    evt_buffer ends = {0};
    evtok_status status = evt_pack_largest_first(ctx, NULL, &ends, items->sizes.data,
                                                 EVT_N_ITEMS(items->sizes), sampler->budget);
    *out = ends.size / sizeof(size_t);
    *out += *out / ROWS_PER_SPARE;
    evt_buffer_free(&ends);
    return status;
}

static size_t count_buckets(const evtok_sampler *sampler, const bounded_items *items) {
    /* There are two lengths for each bit, and the limit, which may lie between two of them. */
    size_t spare_rows[2 * 64 + 1] = {0}, units = 0;
    for (size_t i = 0; i < EVT_N_ITEMS(items->sizes); i++) {
        evt_unit shape = evt_bucket_for(sampler, items->sizes.data[i]);
        size_t bits = 63 - (size_t)__builtin_clzll(shape.length);
        size_t *spare = &spare_rows[shape.length == sampler->windows.length
                                        ? 0
                                        : 1 + 2 * bits + (shape.length != (size_t)1 << bits)];
        units += *spare == 0;
        *spare = (*spare == 0 ? shape.rows : *spare) - 1;
    }
    return units;
}

/* The quota is left as it is where the bounds are too loose. */
static evtok_status count_items(evt_context *ctx, evt_quota *out, const evtok_sampler *sampler,
                                const bounded_items *items) {
    size_t units = EVT_N_ITEMS(items->sizes);
    if (sampler->mode != EVT_FIXED) {
        if (items->tokens > items->likely_tokens + items->likely_tokens / LOOSEST_SHARE)
            return EVTOK_OK;
        if (sampler->mode == EVT_BUCKETED) units = count_buckets(sampler, items);
        if (sampler->mode == EVT_PACKED) EVT_TRY(count_rows(ctx, &units, sampler, items));
        if (units < FEWEST_BOUNDED_UNITS) return EVTOK_OK;
    }
    if (units <= items->fewest) *out = (evt_quota){units, .from_bounds = true};
    return EVTOK_OK;
}

static evtok_status count_from_bounds(evt_context *ctx, evt_quota *out,
                                      const evt_shuffle_block *block) {
    bounded_items items = {0};
    evtok_status status = list_items(ctx, &items, block);
    if (status == EVTOK_OK) status = count_items(ctx, out, block->sampler, &items);
    evt_buffer_free(&items.sizes.bytes);
    return status;
}

/* ---- Counting ---- */

/* A block that has its outlines is not read again. */
static evtok_status count(evt_context *ctx, evt_quota *out, reader *files,
                          evt_shuffle_block block) {
    const evtok_sampler *sampler = block.sampler;
    bool has_outlines = block.held != NULL;
    *out = (evt_quota){0};
    if (has_bounds(&block)) {
        evtok_window kind = sampler->windows.kind;
        if (sampler->mode == EVT_FIXED && (kind == EVTOK_LATEST || kind == EVTOK_RANDOM)) {
            const evt_group_place *place = evt_shuffle_block_group(&block, 0);
            out->units = (size_t)evt_sampler_entry(sampler, place)->counts.entities;
            return EVTOK_OK;
        }
        if (!has_outlines) EVT_TRY(read_sizes(ctx, files, &block));
        EVT_TRY(count_from_bounds(ctx, out, &block));
        if (out->from_bounds) return EVTOK_OK;
    }
    if (!has_outlines) EVT_TRY(read_outlines(ctx, files, &block));
    return evt_plan_trials(ctx, out, &block);
}

static size_t groups_per_entry(const evtok_sampler *sampler) {
    return counts_groups(sampler) ? 1
                                  : evt_min(sampler->shuffle_groups, evt_sampler_groups(sampler));
}

static size_t entries_per_task(const evtok_sampler *sampler) {
    /* A small dataset gets shorter tasks, so that several threads have one. */
    size_t groups = evt_min(TASK_GROUPS, evt_sampler_groups(sampler) / 8);
    return evt_max(groups / evt_max(groups_per_entry(sampler), 1), 1);
}

size_t evt_census_tasks(const evtok_sampler *sampler) {
    return (n_entries(sampler) + entries_per_task(sampler) - 1) / entries_per_task(sampler);
}

static evtok_status count_entries(evt_context *ctx, reader *files, const evt_epoch *epoch,
                                  size_t first, size_t end) {
    const evtok_sampler *sampler = epoch->sampler;
    for (size_t entry = first; entry < end; entry++) {
        evt_shuffle_block block = {sampler, epoch->key, entry, 1, .groups = &entry};
        if (!counts_groups(sampler)) block = evt_shuffle_block_of(epoch, entry);
        evt_quota quota;
        EVT_TRY(count(ctx, &quota, files, block));
        keep(sampler, entry, quota);
    }
    return EVTOK_OK;
}

evtok_status evt_census_run(evt_context *ctx, const evtok_sampler *sampler, size_t task) {
    size_t first = task * entries_per_task(sampler);
    size_t end = evt_min(first + entries_per_task(sampler), n_entries(sampler));
    while (first < end && sampler->census[first] != 0)
        first++;
    if (first == end) return EVTOK_OK;

    reader files = {0};
    evt_epoch epoch = {sampler, .key = evt_epoch_key(sampler, 0)};
    evtok_status status = open_reader(ctx, &files, groups_per_entry(sampler));
    if (status == EVTOK_OK && !counts_groups(sampler))
        status = evt_epoch_make(ctx, &epoch, sampler, 0);
    if (status == EVTOK_OK) status = count_entries(ctx, &files, &epoch, first, end);
    evt_epoch_free(&epoch);
    close_reader(ctx, &files);
    return status;
}

static evtok_status run_task(evt_context *ctx, void *state, size_t task, size_t worker) {
    (void)worker;
    return evt_census_run(ctx, state, task);
}

evtok_status evt_census_take(evt_context *ctx, const evtok_sampler *sampler, size_t n_threads) {
    return evt_job_run(
        ctx, &(evt_job){evt_census_tasks(sampler), n_threads, run_task, .state = (void *)sampler});
}

static evtok_status read_and_plan(evt_context *ctx, evt_plan *out, reader *files,
                                  evt_shuffle_block block) {
    const evtok_sampler *sampler = block.sampler;
    EVT_TRY(open_reader(ctx, files, block.n_groups));
    EVT_TRY(read_outlines(ctx, files, &block));
    if (counts_groups(sampler)) return evt_plan_make(ctx, out, &block, NULL);
    evt_quota quota;
    if (sampler->census[block.number] == 0) {
        EVT_TRY(count(ctx, &quota, files, block));
        keep(sampler, block.number, quota);
    }
    quota = kept(sampler, block.number);
    return evt_plan_make(ctx, out, &block, &quota);
}

evtok_status evt_plan_from_outlines(evt_context *ctx, evt_plan *out, evt_shuffle_block block) {
    reader files = {0};
    evtok_status status = read_and_plan(ctx, out, &files, block);
    close_reader(ctx, &files);
    return status;
}
