#include "loader/plan.h"

#include "base/keyed.h"
#include "bucketizer/rounding.h"
#include "dataset/history.h"
#include "loader/as_of.h"
#include "loader/packing.h"

/* A draw is one random plan of a block. The quota is the most units that any of the trial draws
 * needs. About four in five other draws then fit within it, so MOST_DRAWS is seldom reached. */
#define TRIAL_DRAWS 4
#define MOST_DRAWS 16

typedef struct {
    evt_context *ctx;
    evt_epoch epoch; /* With the key of the current draw. */
    size_t block;
    const evtok_sampler *sampler;
    evt_block_plan *plan;
    /* The row groups in memory. With random windows all of the block's are held, since each draw
     * cuts them again. Otherwise one at a time is. */
    evt_held_group *held;
    size_t n_held;
    bool has_samples;
    EVT_BUFFER_OF(evt_planned) found; /* In stored order. */
    size_t count;
    size_t *order; /* A permutation of `found`. */
    evt_buffer sizes, packed, keyed, spare;
    EVT_BUFFER_OF(size_t) ends;
} planner;

/* The Fisher-Yates shuffle, for items that are no larger than an evt_unit. */
static void shuffle(void *items, size_t count, size_t size, uint64_t key) {
    char room[sizeof(evt_unit)], *bytes = items;
    for (size_t i = count; i > 1; i--) {
        char *last = bytes + (i - 1) * size, *other = bytes + evt_mix(key + i) % i * size;
        memcpy(room, last, size);
        memmove(last, other, size);
        memcpy(other, room, size);
    }
}

/* The numbers 0 to count - 1. NULL means EVTOK_NO_MEMORY. */
static size_t *permutation(evt_context *ctx, size_t count, bool shuffled, uint64_t key) {
    size_t *order = evt_alloc(ctx, count, sizeof *order);
    for (size_t i = 0; order && i < count; i++)
        order[i] = i;
    if (order && shuffled) shuffle(order, count, sizeof *order, key);
    return order;
}

static uint64_t epoch_key(const evtok_sampler *sampler, int64_t number) {
    return evt_mix(evt_mix(sampler->seed) + (uint64_t)number);
}

evtok_status evt_epoch_make(evt_context *ctx, evt_epoch *out, const evtok_sampler *sampler,
                            int64_t number) {
    bool quotas = evt_sampler_has_quotas(sampler);
    *out = (evt_epoch){sampler, .key = epoch_key(sampler, sampler->shuffled ? number : 0)};
    out->order = permutation(ctx, evt_sampler_groups(sampler), sampler->shuffled,
                             evt_mix(quotas ? epoch_key(sampler, 0) : out->key));
    out->blocks = permutation(ctx, evt_sampler_blocks(sampler), quotas, evt_mix(~out->key));
    return out->order && out->blocks ? EVTOK_OK : EVTOK_NO_MEMORY;
}

void evt_epoch_free(evt_epoch *epoch) {
    evt_free(epoch->order);
    evt_free(epoch->blocks);
}

static size_t first_group(const evt_epoch *epoch, size_t block) {
    return epoch->blocks[block] * epoch->sampler->block_groups;
}

size_t evt_block_groups(const evt_epoch *epoch, size_t block) {
    const evtok_sampler *sampler = epoch->sampler;
    return evt_min(sampler->block_groups, evt_sampler_groups(sampler) - first_group(epoch, block));
}

const evt_group_place *evt_block_group(const evt_epoch *epoch, size_t block, size_t group) {
    const evt_group_place *places = epoch->sampler->groups.data;
    return &places[epoch->order[first_group(epoch, block) + group]];
}

uint64_t evt_history_draws(const evt_epoch *epoch, const evt_rows *rows, size_t row) {
    uint64_t key = evt_mix(epoch->key ^ evt_history_entity(rows, row).hash);
    evt_str run = evt_history_run(rows, row);
    return run.data ? evt_hash(run.data, run.size, key) : key;
}

/* ---- Samples ---- */

static const evt_rows *rows_of(const planner *self, uint32_t group) {
    return self->sampler->served ? self->sampler->served : &self->held[group % self->n_held].rows;
}

static evtok_status add_history(planner *self, const evt_window_rules *rules, evt_planned pattern) {
    const evt_rows *rows = rows_of(self, pattern.group);
    size_t before = self->found.bytes.size, row = pattern.window.row;
    if (row >= rows->count)
        return EVT_FAIL(self->ctx, EVTOK_INVALID, "a shard has changed while it was being read");
    evt_outline outline = evt_sampler_outline(self->sampler, rows, row);
    uint64_t key = rules->kind == EVTOK_RANDOM ? evt_history_draws(&self->epoch, rows, row) : 0;
    EVT_TRY(evt_cut_windows(self->ctx, &self->found.bytes, &outline, rules, pattern, key,
                            evt_profile_suffices(self->sampler)));
    self->plan->empty += self->found.bytes.size == before;
    return EVTOK_OK;
}

static evtok_status add_label(planner *self, uint32_t group, size_t index) {
    const evt_label *label = self->sampler->labels.data + index;
    evt_window_rules rules = self->sampler->windows;
    if (self->sampler->labelled) rules = evt_rules_as_of(rules, label->time);
    return add_history(
        self, &rules, (evt_planned){.window = {.row = label->row}, .group = group, .label = index});
}

static evtok_status add_group(planner *self, const evt_group_place *place, uint32_t group) {
    const evtok_sampler *sampler = self->sampler;
    EVT_TRY(evt_check_cancel(self->ctx));
    evt_held_group *held = &self->held[group % self->n_held];
    if (!self->has_samples && !sampler->served)
        EVT_TRY(evt_dataset_hold_group(self->ctx, held, sampler->dataset, &sampler->outlined,
                                       place->shard, place->group));
    for (size_t i = place->first_label; i < place->end_label; i++)
        EVT_TRY(add_label(self, group, i));
    for (uint32_t row = 0; !sampler->listed && row < rows_of(self, group)->count; row++)
        EVT_TRY(add_history(self, &sampler->windows,
                            (evt_planned){.window = {.row = row}, .group = group}));
    return EVTOK_OK;
}

static evtok_status find_samples(planner *self) {
    if (self->has_samples && self->sampler->windows.kind != EVTOK_RANDOM) return EVTOK_OK;
    self->found.bytes.size = 0;
    self->plan->empty = 0;
    for (size_t group = 0; group < evt_block_groups(&self->epoch, self->block); group++)
        EVT_TRY(
            add_group(self, evt_block_group(&self->epoch, self->block, group), (uint32_t)group));
    self->count = EVT_N_ITEMS(self->found);
    self->has_samples = true;
    return EVTOK_OK;
}

/* ---- Units ---- */

static size_t size_at(const planner *self, size_t position) {
    return self->found.data[self->order[position]].size;
}

static evtok_status add_sample(planner *self, size_t position) {
    return evt_buffer_append(self->ctx, &self->plan->samples.bytes,
                             self->found.data + self->order[position], sizeof(evt_planned));
}

static evtok_status add_unit(planner *self, evt_unit unit) {
    return EVT_APPEND(self->ctx, self->plan->units, unit);
}

static evtok_status plan_singly(planner *self) {
    for (size_t i = 0; i < self->count; i++) {
        EVT_TRY(add_sample(self, i));
        EVT_TRY(add_unit(self, (evt_unit){i, .count = 1}));
    }
    return EVTOK_OK;
}

static evtok_status plan_rows(planner *self) {
    uint32_t *sizes = evt_buffer_reuse(self->ctx, &self->sizes, self->count * sizeof *sizes);
    size_t *packed = evt_buffer_reuse(self->ctx, &self->packed, self->count * sizeof *packed);
    if (!sizes || !packed) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < self->count; i++)
        sizes[i] = (uint32_t)evt_max(size_at(self, i), 1);
    self->ends.bytes.size = 0;
    EVT_TRY(
        evt_pack(self->ctx, packed, &self->ends.bytes, sizes, self->count, self->sampler->budget));
    for (size_t i = 0; i < self->count; i++)
        EVT_TRY(add_sample(self, packed[i]));
    const size_t *ends = self->ends.data;
    for (size_t i = 0, start = 0; i < EVT_N_ITEMS(self->ends); start = ends[i++])
        EVT_TRY(add_unit(self, (evt_unit){start, .count = ends[i] - start}));
    return EVTOK_OK;
}

evt_unit evt_bucket_for(const evtok_sampler *sampler, size_t size) {
    size_t length = (size_t)evt_round_to_two_bits((int64_t)evt_max(size, sampler->min_length));
    bool is_power = (length & (length - 1)) == 0;
    if (sampler->bucketing == EVTOK_POWER_BUCKETS && !is_power) length = length / 3 * 4;
    length = evt_min(length, sampler->windows.length);
    return (evt_unit){.rows = sampler->rows > 0 ? sampler->rows : sampler->budget / length,
                      .length = length};
}

static evtok_status plan_buckets(planner *self) {
    evt_keyed *keyed = evt_buffer_reuse(self->ctx, &self->keyed, self->count * sizeof *keyed);
    if (!keyed) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < self->count; i++)
        keyed[i] = (evt_keyed){evt_bucket_for(self->sampler, size_at(self, i)).length, i};
    EVT_TRY(evt_sort_keyed(self->ctx, keyed, self->count, &self->spare));
    for (size_t i = 0; i < self->count;) {
        evt_unit unit = evt_bucket_for(self->sampler, size_at(self, keyed[i].value));
        for (unit.first = i;
             i < self->count && keyed[i].key == unit.length && unit.count < unit.rows; unit.count++)
            EVT_TRY(add_sample(self, keyed[i++].value));
        EVT_TRY(add_unit(self, unit));
    }
    return EVTOK_OK;
}

/* ---- Blocks ---- */

/* Make one random plan of the block from `key`, ignoring the quota. */
static evtok_status draw(planner *self, uint64_t key) {
    EVT_TRY(evt_check_cancel(self->ctx));
    self->epoch.key = key;
    self->plan->samples.bytes.size = self->plan->units.bytes.size = 0;
    EVT_TRY(find_samples(self));
    evt_free(self->order);
    self->order = permutation(self->ctx, self->count, self->sampler->shuffled,
                              evt_mix(key + 1 + self->epoch.blocks[self->block]));
    if (!self->order) return EVTOK_NO_MEMORY;
    if (self->sampler->mode == EVT_FIXED) return plan_singly(self);
    return self->sampler->mode == EVT_PACKED ? plan_rows(self) : plan_buckets(self);
}

/* Trials use negative epoch numbers, so their keys differ from every real epoch's. */
static uint64_t trial_key(const planner *self, uint64_t trial) {
    return epoch_key(self->sampler, -1 - (int64_t)trial);
}

/* Reach the quota by splitting units in two, so that none is empty. There is always one to split:
 * every draw has the same number of samples, and the trial that set the quota had at least one in
 * each unit. */
static evtok_status spread(planner *self, size_t quota) {
    for (size_t i = 0; evt_block_plan_units(self->plan) < quota; i++) {
        evt_unit *unit = self->plan->units.data + i % evt_block_plan_units(self->plan);
        evt_unit half = *unit;
        half.count /= 2;
        if (half.count == 0) continue;
        unit->count -= half.count;
        half.first += unit->count;
        EVT_TRY(add_unit(self, half));
    }
    return EVTOK_OK;
}

static evtok_status draw_to_quota(planner *self, uint64_t key) {
    /* A sample's bucket depends only on its size, so without random windows every draw has the same
     * number of units. */
    if (self->sampler->mode == EVT_BUCKETED && self->sampler->windows.kind != EVTOK_RANDOM)
        return draw(self, key);
    size_t quota = 0;
    for (uint64_t trial = 0; trial < TRIAL_DRAWS; trial++) {
        EVT_TRY(draw(self, trial_key(self, trial)));
        quota = evt_max(quota, evt_block_plan_units(self->plan));
    }
    for (size_t n_draws = 0; n_draws < MOST_DRAWS; n_draws++, key = evt_mix(key)) {
        EVT_TRY(draw(self, key));
        if (evt_block_plan_units(self->plan) <= quota) return spread(self, quota);
    }
    EVT_TRY(draw(self, trial_key(self, key % TRIAL_DRAWS)));
    return spread(self, quota);
}

static evtok_status plan(planner *self) {
    uint64_t key = self->epoch.key;
    if (!evt_sampler_has_quotas(self->sampler)) return draw(self, key);
    EVT_TRY(draw_to_quota(self, key));
    shuffle(self->plan->units.data, evt_block_plan_units(self->plan), sizeof(evt_unit),
            evt_mix(evt_mix(key + 1 + self->epoch.blocks[self->block])));
    return EVTOK_OK;
}

evtok_status evt_plan_block(evt_context *ctx, evt_block_plan *out, const evt_epoch *epoch,
                            size_t block) {
    const evtok_sampler *sampler = epoch->sampler;
    bool cuts_again = evt_sampler_has_quotas(sampler) && sampler->windows.kind == EVTOK_RANDOM;
    planner self = {ctx,     *epoch, block,
                    sampler, out,    .n_held = cuts_again ? evt_block_groups(epoch, block) : 1};
    self.held = evt_alloc_zeroed(ctx, self.n_held, sizeof *self.held);
    if (!self.held) return EVTOK_NO_MEMORY;
    evtok_status status = plan(&self);
    for (size_t i = 0; i < self.n_held; i++)
        evt_held_group_release(&self.held[i], false);
    evt_free(self.held);
    evt_buffer *buffers[] = {&self.found.bytes, &self.sizes, &self.packed,
                             &self.ends.bytes,  &self.keyed, &self.spare};
    for (size_t i = 0; i < sizeof buffers / sizeof(void *); i++)
        evt_buffer_free(buffers[i]);
    evt_free(self.order);
    return status;
}

void evt_block_plan_free(evt_block_plan *plan) {
    evt_buffer_free(&plan->samples.bytes);
    evt_buffer_free(&plan->units.bytes);
}
