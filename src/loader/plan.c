#include "loader/plan.h"

#include "base/keyed.h"
#include "bucketizer/rounding.h"
#include "dataset/history.h"
#include "loader/as_of.h"
#include "loader/bounds.h"
#include "loader/packing.h"

/* A draw is one random plan of a block. The trials' quota is the most units that any of them needs.
 * About four in five other draws then fit within it, so MOST_DRAWS is seldom reached. */
#define TRIAL_DRAWS 4
#define MOST_DRAWS 16

/* Where a quota is from bounds, either nearly all draws fit within it or nearly none. */
#define MOST_BOUNDED_DRAWS 3

/* In place of an item that a history's bounds allow for, but that it does not have. */
#define NO_ITEM SIZE_MAX

typedef struct {
    size_t first; /* Its first sample in `found`. */
    size_t size;  /* The room that it takes. */
} item;

typedef struct {
    evt_context *ctx;
    const evt_shuffle_block *block;
    const evtok_sampler *sampler;
    evt_plan *plan;
    uint64_t key; /* Of the current draw. */
    bool has_samples;
    EVT_BUFFER_OF(evt_planned) found; /* In stored order. */
    EVT_BUFFER_OF(item) items;
    evt_buffer sizes, packed, keyed, spare;
    EVT_BUFFER_OF(size_t) ends;
} planner;

static evtok_status fail_changed(evt_context *ctx) {
    return EVT_FAIL(ctx, EVTOK_INVALID,
                    "a shard has changed while it was being read, or is not as the manifest says; "
                    "verify the dataset");
}

/* ---- Samples ---- */

static evtok_status add_history(planner *self, const evt_window_rules *rules, evt_planned pattern) {
    const evt_rows *rows = &self->block->held[pattern.group]->rows;
    size_t before = self->found.bytes.size, row = pattern.window.row;
    if (row >= rows->count) return fail_changed(self->ctx);
    evt_outline outline = evt_sampler_outline(self->sampler, rows, row);
    uint64_t key = evt_windows_are_random(rules) ? evt_history_draws(self->key, rows, row) : 0;
    /* By the row in the table, since its place in `labels` depends on what other entities there
     * are. */
    if (self->sampler->labelled) key += (uint64_t)self->sampler->labels.data[pattern.label].number;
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

static evtok_status add_group(planner *self, uint32_t group) {
    const evtok_sampler *sampler = self->sampler;
    const evt_group_place *place = evt_shuffle_block_group(self->block, group);
    EVT_TRY(evt_check_cancel(self->ctx));
    for (size_t i = place->first_label; i < place->end_label; i++)
        EVT_TRY(add_label(self, group, i));
    for (uint32_t row = 0; !sampler->listed && row < self->block->held[group]->rows.count; row++)
        EVT_TRY(add_history(self, &sampler->windows,
                            (evt_planned){.window = {.row = row}, .group = group}));
    return EVTOK_OK;
}

static evtok_status find_samples(planner *self) {
    if (self->has_samples && !evt_windows_are_random(&self->sampler->windows)) return EVTOK_OK;
    self->found.bytes.size = 0;
    self->plan->empty = 0;
    for (uint32_t group = 0; group < self->block->n_groups; group++)
        EVT_TRY(add_group(self, group));
    self->has_samples = true;
    return EVTOK_OK;
}

/* ---- Items ---- */

/* Crops lie side by side in a packed row, and in rows of their own in a bucket. */
static size_t room_of(const planner *self, size_t first) {
    size_t sum = 0, most = 0;
    for (size_t i = 0; i < evt_samples_per_item(self->sampler); i++) {
        sum += self->found.data[first + i].size;
        most = evt_max(most, self->found.data[first + i].size);
    }
    return self->sampler->mode == EVT_PACKED ? sum : most;
}

static evtok_status list_items(planner *self) {
    size_t step = evt_samples_per_item(self->sampler), count = EVT_N_ITEMS(self->found) / step;
    item *items = evt_buffer_reuse(self->ctx, &self->items.bytes, count * sizeof *items);
    if (!items) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        items[i] = (item){i * step, room_of(self, i * step)};
    return EVTOK_OK;
}

/* The items of one history, with the room that its bounds give them. `next` is its first sample. */
static evtok_status list_bounded_history(planner *self, uint32_t group, uint32_t row,
                                         size_t *next) {
    evt_bounds bounds = evt_bounds_of(self->sampler, evt_shuffle_block_group(self->block, group),
                                      &self->block->held[group]->rows, row);
    for (size_t i = 1; i <= bounds.most; i++) {
        item own = {NO_ITEM, i < bounds.most ? bounds.size : bounds.last_size};
        const evt_planned *sample = self->found.data + *next;
        if (*next < EVT_N_ITEMS(self->found) && sample->group == group &&
            sample->window.row == row) {
            if (room_of(self, *next) > own.size) return fail_changed(self->ctx);
            own.first = *next;
            ++*next;
        }
        EVT_TRY(EVT_APPEND(self->ctx, self->items, own));
    }
    return EVTOK_OK;
}

static evtok_status list_bounded_items(planner *self) {
    size_t next = 0;
    self->items.bytes.size = 0;
    for (uint32_t group = 0; group < self->block->n_groups; group++) {
        for (uint32_t row = 0; row < self->block->held[group]->rows.count; row++)
            EVT_TRY(list_bounded_history(self, group, row, &next));
    }
    return next == EVT_N_ITEMS(self->found) ? EVTOK_OK : fail_changed(self->ctx);
}

/* ---- Units ---- */

static evtok_status add_item(planner *self, size_t index) {
    size_t first = self->items.data[index].first;
    if (first == NO_ITEM) return EVTOK_OK;
    return evt_buffer_append(self->ctx, &self->plan->samples.bytes, self->found.data + first,
                             evt_samples_per_item(self->sampler) * sizeof(evt_planned));
}

/* Make a unit of the samples that were added since the last, if there are any. */
static evtok_status end_unit(planner *self, evt_unit unit) {
    const evt_plan *plan = self->plan;
    size_t n_units = evt_plan_units(plan);
    unit.first =
        n_units > 0 ? plan->units.data[n_units - 1].first + plan->units.data[n_units - 1].count : 0;
    unit.count = EVT_N_ITEMS(plan->samples) - unit.first;
    return unit.count > 0 ? EVT_APPEND(self->ctx, self->plan->units, unit) : EVTOK_OK;
}

static evtok_status plan_singly(planner *self) {
    for (size_t i = 0; i < EVT_N_ITEMS(self->items); i++) {
        EVT_TRY(add_item(self, i));
        EVT_TRY(end_unit(self, (evt_unit){0}));
    }
    return EVTOK_OK;
}

static evtok_status plan_rows(planner *self, evt_packer *pack) {
    size_t count = EVT_N_ITEMS(self->items);
    uint32_t *sizes = evt_buffer_reuse(self->ctx, &self->sizes, count * sizeof *sizes);
    size_t *packed = evt_buffer_reuse(self->ctx, &self->packed, count * sizeof *packed);
    if (!sizes || !packed) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        sizes[i] = (uint32_t)evt_max(self->items.data[i].size, 1);
    self->ends.bytes.size = 0;
    EVT_TRY(pack(self->ctx, packed, &self->ends.bytes, sizes, count, self->sampler->budget));
    for (size_t row = 0, at = 0; row < EVT_N_ITEMS(self->ends); row++) {
        for (; at < self->ends.data[row]; at++)
            EVT_TRY(add_item(self, packed[at]));
        EVT_TRY(end_unit(self, (evt_unit){0}));
    }
    return EVTOK_OK;
}

evt_unit evt_bucket_for(const evtok_sampler *sampler, size_t size) {
    size_t length = (size_t)evt_round_to_two_bits((int64_t)evt_max(size, sampler->min_length));
    bool is_power = (length & (length - 1)) == 0;
    if (sampler->bucketing == EVTOK_POWER_BUCKETS && !is_power) length = length / 3 * 4;
    length = evt_min(length, sampler->windows.length);
    size_t rows = sampler->rows > 0 ? sampler->rows : sampler->budget / length;
    return (evt_unit){.rows = rows - rows % evt_samples_per_item(sampler), .length = length};
}

static evtok_status plan_buckets(planner *self) {
    size_t count = EVT_N_ITEMS(self->items), step = evt_samples_per_item(self->sampler);
    evt_keyed *keyed = evt_buffer_reuse(self->ctx, &self->keyed, count * sizeof *keyed);
    if (!keyed) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        keyed[i] = (evt_keyed){evt_bucket_for(self->sampler, self->items.data[i].size).length, i};
    EVT_TRY(evt_sort_keyed(self->ctx, keyed, count, &self->spare));
    for (size_t i = 0; i < count;) {
        evt_unit shape = evt_bucket_for(self->sampler, self->items.data[keyed[i].value].size);
        for (size_t rows = 0; i < count && keyed[i].key == shape.length && rows < shape.rows;
             rows += step)
            EVT_TRY(add_item(self, keyed[i++].value));
        EVT_TRY(end_unit(self, shape));
    }
    return EVTOK_OK;
}

/* ---- Blocks ---- */

/* Make one random plan of the block from `key`, ignoring any quota. By the bounds, it has no more
 * units than census.c counts from them. */
static evtok_status draw(planner *self, uint64_t key, bool by_bounds) {
    self->key = key;
    self->plan->samples.bytes.size = self->plan->units.bytes.size = 0;
    EVT_TRY(evt_check_cancel(self->ctx));
    EVT_TRY(find_samples(self));
    EVT_TRY(by_bounds ? list_bounded_items(self) : list_items(self));
    if (self->sampler->shuffled)
        evt_shuffle(self->items.data, EVT_N_ITEMS(self->items), sizeof(item),
                    evt_mix(key + 1 + self->block->number));
    if (self->sampler->mode == EVT_FIXED) return plan_singly(self);
    if (self->sampler->mode == EVT_BUCKETED) return plan_buckets(self);
    return plan_rows(self, by_bounds ? evt_pack_largest_first : evt_pack);
}

/* Whether a block's number of units would differ between epochs. A sample's bucket depends only on
 * its size. */
static bool varies(const evtok_sampler *sampler) {
    if (!sampler->shuffled || sampler->mode == EVT_FIXED) return false;
    return sampler->mode == EVT_PACKED || evt_windows_are_random(&sampler->windows);
}

/* Trials use negative epoch numbers, so their keys differ from every real epoch's. */
static uint64_t trial_key(const planner *self, uint64_t trial) {
    return varies(self->sampler) ? evt_epoch_key(self->sampler, -1 - (int64_t)trial)
                                 : self->block->key;
}

/* Reach the quota by splitting units in two, so that none is empty. No quota is above the number of
 * items, which is the same in every draw. */
static evtok_status spread(planner *self, size_t quota) {
    size_t step = evt_samples_per_item(self->sampler);
    if (evt_plan_units(self->plan) > quota || EVT_N_ITEMS(self->plan->samples) / step < quota)
        return fail_changed(self->ctx);
    for (size_t i = 0; evt_plan_units(self->plan) < quota; i++) {
        evt_unit *unit = self->plan->units.data + i % evt_plan_units(self->plan);
        evt_unit half = *unit;
        half.count = unit->count / step / 2 * step;
        if (half.count == 0) continue;
        unit->count -= half.count;
        half.first += unit->count;
        EVT_TRY(EVT_APPEND(self->ctx, self->plan->units, half));
    }
    return EVTOK_OK;
}

static evtok_status draw_within(planner *self, evt_quota quota) {
    uint64_t key = self->block->key;
    size_t n_draws = quota.from_bounds ? MOST_BOUNDED_DRAWS : MOST_DRAWS;
    for (size_t i = 0; i < (varies(self->sampler) ? n_draws : 1); i++, key = evt_mix(key)) {
        EVT_TRY(draw(self, key, false));
        if (evt_plan_units(self->plan) <= quota.units) return EVTOK_OK;
    }
    return quota.from_bounds ? draw(self, self->block->key, true)
                             : draw(self, trial_key(self, key % TRIAL_DRAWS), false);
}

static evtok_status plan(planner *self, const evt_quota *quota) {
    const evt_shuffle_block *block = self->block;
    EVT_TRY(quota ? draw_within(self, *quota) : draw(self, block->key, false));
    if (quota) EVT_TRY(spread(self, quota->units));
    if (self->sampler->shuffled && self->sampler->mode != EVT_FIXED)
        evt_shuffle(self->plan->units.data, evt_plan_units(self->plan), sizeof(evt_unit),
                    evt_mix(evt_mix(block->key + 1 + block->number)));
    return EVTOK_OK;
}

static void free_planner(planner *self) {
    evt_buffer *buffers[] = {&self->found.bytes, &self->items.bytes, &self->sizes, &self->packed,
                             &self->ends.bytes,  &self->keyed,       &self->spare};
    for (size_t i = 0; i < sizeof buffers / sizeof(void *); i++)
        evt_buffer_free(buffers[i]);
}

evtok_status evt_plan_trials(evt_context *ctx, evt_quota *out, const evt_shuffle_block *block) {
    evt_plan trial = {0};
    planner self = {ctx, block, block->sampler, .plan = &trial};
    evtok_status status = EVTOK_OK;
    *out = (evt_quota){0};
    for (uint64_t i = 0; status == EVTOK_OK && i < (varies(self.sampler) ? TRIAL_DRAWS : 1); i++) {
        status = draw(&self, trial_key(&self, i), false);
        out->units = evt_max(out->units, evt_plan_units(&trial));
    }
    free_planner(&self);
    evt_plan_free(&trial);
    return status;
}

evtok_status evt_plan_make(evt_context *ctx, evt_plan *out, const evt_shuffle_block *block,
                           const evt_quota *quota) {
    planner self = {ctx, block, block->sampler, .plan = out};
    evtok_status status = plan(&self, quota);
    free_planner(&self);
    return status;
}

void evt_plan_free(evt_plan *plan) {
    evt_buffer_free(&plan->samples.bytes);
    evt_buffer_free(&plan->units.bytes);
}
