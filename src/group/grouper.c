#include "group/grouper.h"

#include "group/ranges.h"

/* A span of lanes is sorted and handed on while its records are still in the core's own cache. */
#define SPAN_SIZE (384 * EVT_KIB)
#define SPAN_SIZE_PER_SLICE EVT_KIB
#define PREFETCH_AHEAD 2048
#define TAKEN_AT_ONCE 256

/* Point to the records of a slice that lie before the lane `end`, and move its start past them. */
static evtok_status take_records(evt_context *ctx, evt_buffer *records, evt_slice *slice,
                                 uint32_t end) {
    const evt_record *at = slice->start, *last = slice->end;
    while (at < last && evt_lane_of(at->hash) < end) {
        EVT_TRY(evt_buffer_reserve(ctx, records, TAKEN_AT_ONCE * sizeof(void *)));
        const evt_record **next = (const evt_record **)((char *)records->data + records->size);
        size_t count = 0;
        for (; count < TAKEN_AT_ONCE && at < last && evt_lane_of(at->hash) < end; count++) {
            __builtin_prefetch((const char *)at + PREFETCH_AHEAD);
            next[count] = at;
            at = evt_record_next(at);
        }
        records->size += count * sizeof(void *);
    }
    slice->start = at;
    return EVTOK_OK;
}

static evtok_status group_span(evt_context *ctx, evt_grouper *self, evt_slice *slices,
                               size_t n_slices, evt_range span) {
    EVT_TRY(evt_check_cancel(ctx));
    self->records.size = 0;
    for (size_t i = 0; i < n_slices; i++)
        EVT_TRY(take_records(ctx, &self->records, &slices[i], span.end));
    uint64_t first_hash = (uint64_t)span.first << (64 - EVT_LANE_BITS);
    uint64_t last_hash = ((uint64_t)span.end << (64 - EVT_LANE_BITS)) - 1;
    EVT_TRY(evt_sort_records(ctx, &self->sorter, &self->records, first_hash, last_hash,
                             self->rules->layouts));
    return evt_cut_histories(ctx, &self->histories, &self->records, self->rules, self->ledger);
}

/* Loading an oversized range while dropping what `max_events` will drop anyway. */
typedef struct {
    evt_grouper *grouper;
    evt_range range;
    size_t limit;
} trimmer;

static evtok_status copy_kept(evt_context *ctx, evt_buffer *kept, const evt_buffer *histories) {
    const evt_history *history = histories->data;
    for (size_t i = 0; i < histories->size / sizeof *history; i++) {
        const evt_record *profile = history[i].profile;
        if (profile) EVT_TRY(evt_buffer_append(ctx, kept, profile, profile->size));
        for (size_t j = 0; j < history[i].n_events; j++)
            EVT_TRY(evt_buffer_append(ctx, kept, history[i].events[j], history[i].events[j]->size));
    }
    return EVTOK_OK;
}

static evtok_status trim(evt_context *ctx, trimmer *self) {
    evt_grouper *grouper = self->grouper;
    /* A history that is short now may grow yet. One that was cut is long enough already. */
    const evt_history_rules *rules = grouper->rules;
    evt_history_rules partial = *rules;
    partial.min_events = 0;
    grouper->rules = &partial;
    evt_slice held = evt_slice_of(grouper->room.data, grouper->room.size);
    evtok_status status = group_span(ctx, grouper, &held, 1, self->range);
    grouper->rules = rules;

    evt_buffer kept = {0};
    if (status == EVTOK_OK) status = copy_kept(ctx, &kept, &grouper->histories);
    evt_buffer_free(&grouper->room);
    grouper->room = kept;
    self->limit = evt_max(EVT_RANGE_SIZE, 2 * kept.size);
    return status;
}

static evtok_status hold_trimmed(evt_context *ctx, void *state, evt_slice records) {
    trimmer *self = state;
    evt_buffer *room = &self->grouper->room;
    EVT_TRY(evt_buffer_append(ctx, room, records.start, evt_slice_size(records)));
    return room->size > self->limit ? trim(ctx, self) : EVTOK_OK;
}

static evtok_status load(evt_context *ctx, evt_grouper *self, evt_range range) {
    if (range.size <= 2 * EVT_RANGE_SIZE || self->rules->max_events == INT64_MAX) {
        return evt_pile_load(ctx, self->pile, range, &self->slices, &self->room);
    }
    trimmer state = {self, range, EVT_RANGE_SIZE};
    self->room.size = 0;
    EVT_TRY(evt_pile_walk(ctx, self->pile, range, hold_trimmed, &state));
    EVT_TRY(trim(ctx, &state)); /* Which leaves the records in order, as a slice must be. */
    evt_slice held = evt_slice_of(self->room.data, self->room.size);
    self->slices.size = 0;
    return evt_buffer_append(ctx, &self->slices, &held, sizeof held);
}

evtok_status evt_group_range(evt_context *ctx, evt_grouper *grouper, evt_range range,
                             evt_history_visitor visit, void *state) {
    EVT_TRY(load(ctx, grouper, range));
    const uint64_t *lane_sizes = evt_pile_lane_sizes(grouper->pile);
    size_t n_slices = grouper->slices.size / sizeof(evt_slice);
    size_t span_size = evt_max(SPAN_SIZE, n_slices * SPAN_SIZE_PER_SLICE);
    for (evt_range span = {range.first, range.first, 0}; span.end < range.end;) {
        span = (evt_range){span.end, span.end, 0};
        while (span.end < range.end && span.size < span_size)
            span.size += lane_sizes[span.end++];
        EVT_TRY(group_span(ctx, grouper, grouper->slices.data, n_slices, span));
        size_t count = grouper->histories.size / sizeof(evt_history);
        EVT_TRY(visit(ctx, state, grouper->histories.data, count));
    }
    return EVTOK_OK;
}

void evt_grouper_free(evt_grouper *grouper) {
    evt_buffer_free(&grouper->slices);
    evt_buffer_free(&grouper->room);
    evt_buffer_free(&grouper->records);
    evt_buffer_free(&grouper->histories);
    evt_sorter_free(&grouper->sorter);
}
