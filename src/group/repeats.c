#include "group/repeats.h"

#include <stdlib.h>

#include "base/keyed.h"

#define DROPPED UINT32_MAX
#define LARGEST_PASS (256 * EVT_MIB)

typedef struct {
    uint64_t key[2];
    int64_t time;
    uint64_t origin;
    uint32_t position; /* In a sorter's order. */
    uint16_t source;
    bool repeats;
} keyed_row;

typedef struct {
    EVT_BUFFER_OF(keyed_row) rows;
    EVT_BUFFER_OF(evt_keyed) pairs;
    evt_buffer spare;
    evt_row_counter *row_counter;
    bool counted; /* An earlier grouping of the same rows has counted their repeats. */
} finder;

/* The earliest stays, so that a later version of a row never changes the past. */
static bool comes_before(const keyed_row *a, const keyed_row *b) {
    return a->time != b->time ? a->time < b->time : a->origin < b->origin;
}

/* Mark the repeats among `rows`, and count them. */
static evtok_status find_repeats(evt_context *ctx, finder *self) {
    keyed_row *rows = self->rows.data;
    size_t count = EVT_N_ITEMS(self->rows);
    evt_keyed *pairs = evt_buffer_reuse(ctx, &self->pairs.bytes, count * sizeof *pairs);
    if (!pairs) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        pairs[i] = (evt_keyed){rows[i].key[0], i};
    EVT_TRY(evt_sort_keyed(ctx, pairs, count, &self->spare));
    for (size_t start = 0, end = 0; start < count; start = end) {
        keyed_row *first = &rows[pairs[start].value];
        for (; end < count && pairs[end].key == pairs[start].key; end++) {
            if (comes_before(&rows[pairs[end].value], first)) first = &rows[pairs[end].value];
        }
        for (size_t i = start; i < end; i++) {
            keyed_row *row = &rows[pairs[i].value];
            row->repeats = row != first && row->key[1] == first->key[1];
            if (self->counted) continue;
            self->row_counter->sources[row->source].left_out[EVT_LEFT_REPEAT].count += row->repeats;
        }
    }
    return EVTOK_OK;
}

static void free_finder(finder *self) {
    evt_buffer_free(&self->rows.bytes);
    evt_buffer_free(&self->pairs.bytes);
    evt_buffer_free(&self->spare);
}

/* ---- Rows that are sorted ---- */

/* `keys` has the first halves of the rows' keys, by their numbers, and then the second halves. */
static evtok_status mark_repeats(evt_context *ctx, finder *self, evt_sorter *sorter,
                                 const uint64_t *keys) {
    for (uint32_t entity = 0, at = 0; entity < EVT_N_ITEMS(sorter->ends); entity++) {
        self->rows.bytes.size = 0;
        for (; at < sorter->ends.data[entity]; at++) {
            uint32_t row = sorter->order[at];
            if (keys[row] == 0) continue;
            keyed_row added = {{keys[row], keys[sorter->count + row]},
                               sorter->times[row],
                               sorter->origins[row],
                               at,
                               .source = sorter->sources[row]};
            EVT_TRY(EVT_APPEND(ctx, self->rows, added));
        }
        EVT_TRY(find_repeats(ctx, self));
        for (size_t i = 0; i < EVT_N_ITEMS(self->rows); i++) {
            if (self->rows.data[i].repeats) sorter->order[self->rows.data[i].position] = DROPPED;
        }
    }
    return EVTOK_OK;
}

static void close_gaps(evt_sorter *sorter) {
    for (uint32_t entity = 0, at = 0, kept = 0; entity < EVT_N_ITEMS(sorter->ends); entity++) {
        for (; at < sorter->ends.data[entity]; at++) {
            if (sorter->order[at] != DROPPED) sorter->order[kept++] = sorter->order[at];
        }
        sorter->ends.data[entity] = kept;
    }
}

evtok_status evt_drop_repeats(evt_context *ctx, evt_sorter *sorter, const evt_slice *slices,
                              size_t n_slices, evt_row_counter *row_counter, bool counted) {
    const evt_layouts *layouts = row_counter->layouts;
    if (!evt_spec_has_unique(layouts->spec)) return EVTOK_OK;
    sorter->extra.size = 0;
    EVT_TRY(evt_buffer_pad(ctx, &sorter->extra, 2 * sorter->count * sizeof(uint64_t)));
    uint64_t *keys = sorter->extra.data;
    for (size_t i = 0, first = 0; i < n_slices; first += slices[i++].count) {
        uint32_t column = layouts->sources[slices[i].chunk->source].key_column;
        for (size_t half = 0; column && half < 2; half++)
            evt_slice_unpack(keys + half * sorter->count + first, NULL, slices[i], column + half,
                             EVT_WORDS);
    }
    finder self = {.row_counter = row_counter, .counted = counted};
    evtok_status status = mark_repeats(ctx, &self, sorter, keys);
    free_finder(&self);
    close_gaps(sorter);
    return status;
}

/* ---- A large range ---- */

/* Each pass goes through the whole range, and takes just the keys of one remainder. */
typedef struct {
    finder finder;
    evt_block block;
    evt_buffer *origins;
    uint64_t pass, n_passes;
    size_t limit; /* Of the rows that are held before their repeats are set aside. */
} lister;

static evtok_status set_repeats_aside(evt_context *ctx, lister *self) {
    EVT_TRY(find_repeats(ctx, &self->finder));
    keyed_row *rows = self->finder.rows.data;
    size_t kept = 0;
    for (size_t i = 0; i < EVT_N_ITEMS(self->finder.rows); i++) {
        if (rows[i].repeats) {
            EVT_TRY(evt_buffer_append(ctx, self->origins, &rows[i].origin, sizeof rows[i].origin));
        } else {
            rows[kept++] = rows[i];
        }
    }
    self->finder.rows.bytes.size = kept * sizeof *rows;
    self->limit = evt_max(self->limit, 2 * kept);
    return EVTOK_OK;
}

static evtok_status take_keys(evt_context *ctx, void *state, evt_slice slice) {
    lister *self = state;
    const evt_layout *layout = &self->finder.row_counter->layouts->sources[slice.chunk->source];
    if (!layout->key_column) return EVTOK_OK;
    evt_block_reset(&self->block, layout->shape);
    EVT_TRY(evt_block_borrow(ctx, &self->block, slice));
    for (evt_row row = {&self->block, 0}; row.index < slice.count; row.index++) {
        uint64_t first = (uint64_t)evt_row_int(&row, layout->key_column);
        uint64_t second = (uint64_t)evt_row_int(&row, layout->key_column + 1);
        if (first == 0 || second % self->n_passes != self->pass) continue;
        evt_entity entity = evt_row_entity(&row);
        if (entity.text.size > 0) second = evt_hash(entity.text.data, entity.text.size, second);
        keyed_row added = {{(first ^ entity.hash) | 1, second ^ entity.hash},
                           evt_row_time(&row),
                           evt_row_origin(&row),
                           .source = layout->index};
        EVT_TRY(EVT_APPEND(ctx, self->finder.rows, added));
    }
    /* One key may repeat without end, so its repeats do not wait for the end of the pass. */
    return EVT_N_ITEMS(self->finder.rows) > self->limit ? set_repeats_aside(ctx, self)
                                                        : evt_check_cancel(ctx);
}

evtok_status evt_list_repeats(evt_context *ctx, evt_buffer *origins, const evt_chunk_store *store,
                              evt_range range, uint64_t size, evt_row_counter *row_counter) {
    origins->size = 0;
    if (!evt_spec_has_unique(row_counter->layouts->spec)) return EVTOK_OK;
    /* A row with a key counts for about as much as it and its pair take here, but buffers grow by
     * doubling, and sorting needs room. */
    size_t room = evt_min(evt_memory_cap(ctx) / 16, LARGEST_PASS);
    lister self = {
        .finder.row_counter = row_counter, .origins = origins, .n_passes = size / room + 1};
    evtok_status status = EVTOK_OK;
    for (; status == EVTOK_OK && self.pass < self.n_passes; self.pass++) {
        self.finder.rows.bytes.size = 0;
        self.limit = room / sizeof(keyed_row);
        status = evt_chunk_store_visit(ctx, store, range, take_keys, &self);
        if (status == EVTOK_OK) status = set_repeats_aside(ctx, &self);
    }
    free_finder(&self.finder);
    evt_block_free(&self.block);
    if (status == EVTOK_OK && origins->size > 0)
        qsort(origins->data, origins->size / sizeof(uint64_t), sizeof(uint64_t), evt_origin_order);
    return status;
}
