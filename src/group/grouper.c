#include "group/grouper.h"

#include "group/periods.h"
#include "group/trim.h"

/* A range is grouped and handed on in steps that fit the processor's cache. But each step pays for
 * every slice, so with many slices the steps are larger, up to the size of a full block. */
#define STEP_SIZE (512 * EVT_KIB)
#define STEP_ROWS_PER_SLICE 96

static size_t count_steps(const evt_context *ctx, const evt_grouper *self, evt_range range) {
    const evt_slice *slices = self->slices.data;
    size_t n_slices = EVT_N_ITEMS(self->slices), rows = 0, size = 0;
    for (size_t i = 0; i < n_slices; i++) {
        rows += slices[i].count;
        size += slices[i].count * self->rules->layouts->shapes[slices[i].chunk->source].row_size;
    }
    size_t steps = evt_min(size / STEP_SIZE, rows / STEP_ROWS_PER_SLICE / evt_max(n_slices, 1));
    return evt_min(evt_max(steps, size / evt_full_block_size(ctx) + 1), range.end - range.first);
}

/* Take the rows of the next partitions off every slice, group them, and hand them on. */
static evtok_status group_step(evt_context *ctx, evt_grouper *self, evt_range step,
                               evt_history_visitor visit, void *state) {
    evt_slice *slices = self->slices.data;
    evt_slice *taken = evt_buffer_reuse(ctx, &self->taken, self->slices.bytes.size);
    if (!taken) return EVTOK_NO_MEMORY;
    size_t count = 0;
    for (size_t i = 0; i < EVT_N_ITEMS(self->slices); i++) {
        taken[count] = evt_slice_take(&slices[i], step.end);
        count += taken[count].count > 0;
    }
    /* Splits in time share rows, and a block has each row once, so they take turns. */
    evt_history_rules rules = *self->rules;
    size_t n_periods = evt_splits_in_time(&rules) && !rules.fitting ? rules.splits->count : 1;
    for (; rules.period < n_periods; rules.period++) {
        EVT_TRY(
            evt_group_slices(ctx, &self->histories, taken, count, step, &rules, self->row_counter));
        if (rules.period > 0) self->histories.n_rows = 0;
        EVT_TRY(visit(ctx, state, &self->histories));
    }
    return EVTOK_OK;
}

/* How many of the rows that are left have partitions below `end`. */
static size_t count_rows(const evt_grouper *self, uint32_t end) {
    size_t rows = 0;
    for (size_t i = 0; i < EVT_N_ITEMS(self->slices); i++) {
        evt_slice rest = self->slices.data[i];
        rows += evt_slice_take(&rest, end).count;
    }
    return rows;
}

/* Another processor wants steps as large as it can hold. They aim a little lower, since partitions
 * differ in size, and one that turns out too large is halved. */
static evtok_status group_in_pieces(evt_context *ctx, evt_grouper *self, evt_range all,
                                    evt_history_visitor visit, void *state) {
    size_t most = self->rules->offload->most_rows;
    for (evt_range step = all; step.first < all.end; step = (evt_range){step.end, all.end}) {
        size_t left = count_rows(self, EVT_PARTITIONS);
        if (left > most) {
            size_t n_pieces = (left + left / 8) / most + 1;
            step.end = step.first + (uint32_t)evt_max((all.end - step.first) / n_pieces, 1);
            while (step.end - step.first > 1 && count_rows(self, step.end) > most)
                step.end -= (step.end - step.first) / 2;
        }
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(group_step(ctx, self, step, visit, state));
    }
    return EVTOK_OK;
}

evtok_status evt_group_range(evt_context *ctx, evt_grouper *grouper, const evt_shard_range *range,
                             evt_history_visitor visit, void *state) {
    evt_range all = range->partitions;
    if (evt_trims_on_loading(grouper->rules) && range->size > 2 * EVT_RANGE_SIZE) {
        EVT_TRY(evt_load_trimmed(ctx, grouper, range));
    } else {
        EVT_TRY(
            evt_chunk_store_load(ctx, grouper->store, all, &grouper->slices.bytes, &grouper->room));
    }
    if (grouper->rules->offload) return group_in_pieces(ctx, grouper, all, visit, state);
    size_t n_steps = count_steps(ctx, grouper, all);
    evt_range step = {all.first, all.first};
    for (size_t i = 1; i <= n_steps; i++) {
        step = (evt_range){step.end, all.first + (uint32_t)((all.end - all.first) * i / n_steps)};
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(group_step(ctx, grouper, step, visit, state));
    }
    return EVTOK_OK;
}

void evt_grouper_free(evt_grouper *grouper) {
    evt_buffer_free(&grouper->slices.bytes);
    evt_buffer_free(&grouper->room);
    evt_buffer_free(&grouper->taken);
    evt_histories_free(&grouper->histories);
}
