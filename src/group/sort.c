/* One stable counting sort by the hash leaves most bins with a single entity. If the input was in
 * time order, such a bin is then finished, which takes one look at each row to confirm. */
#include "group/sort.h"

#include <stdlib.h>

#include "base/keyed.h"

#define MAX_BINS ((size_t)1 << 16)

static evtok_status reserve_keys(evt_context *ctx, evt_sorter *self, const evt_slice *slices,
                                 size_t n_slices) {
    size_t count = 0;
    bool has_ids = false;
    for (size_t i = 0; i < n_slices; i++) {
        count += slices[i].count;
        has_ids |= evt_slice_has_ids(slices[i]);
    }
    if (count >= UINT32_MAX)
        return EVT_FAIL(ctx, EVTOK_INVALID, "a history has over 2^32 events; set `max_events`");
    size_t each = 3 * sizeof(uint64_t) + sizeof(uint32_t) + sizeof(uint16_t);
    self->count = count;
    self->hashes = evt_buffer_reuse(ctx, &self->keys, count * (each + has_ids * sizeof(evt_str)));
    if (!self->hashes) return EVTOK_NO_MEMORY;
    self->origins = self->hashes + count;
    self->times = (int64_t *)(self->origins + count);
    self->ids = has_ids ? (evt_str *)(self->times + count) : NULL;
    self->order = has_ids ? (uint32_t *)(self->ids + count) : (uint32_t *)(self->times + count);
    self->sources = (uint16_t *)(self->order + count);
    return EVTOK_OK;
}

static void unpack_id_and_source(const evt_sorter *self, evt_slice slice, size_t first) {
    if (self->ids) evt_slice_unpack(self->ids + first, NULL, slice, EVT_ID_COLUMN, EVT_TEXTS);
    uint16_t source = (uint16_t)slice.chunk->source, *sources = self->sources + first;
    for (size_t row = 0; row < slice.count; row++)
        sources[row] = source;
}

static evtok_status unpack_keys(evt_context *ctx, evt_sorter *self, const evt_slice *slices,
                                size_t n_slices) {
    EVT_TRY(reserve_keys(ctx, self, slices, n_slices));
    for (size_t i = 0, first = 0; i < n_slices; first += slices[i++].count) {
        for (size_t key = 0; key <= EVT_ORIGIN_COLUMN && i + EVT_SLICES_AHEAD < n_slices; key++)
            evt_slice_prefetch(slices[i + EVT_SLICES_AHEAD], key);
        evt_slice_unpack(self->hashes + first, NULL, slices[i], EVT_HASH_COLUMN, EVT_WORDS);
        evt_slice_unpack(self->times + first, NULL, slices[i], EVT_TIME_COLUMN, EVT_WORDS);
        evt_slice_unpack(self->origins + first, NULL, slices[i], EVT_ORIGIN_COLUMN, EVT_WORDS);
        unpack_id_and_source(self, slices[i], first);
    }
    return EVTOK_OK;
}

evtok_status evt_sort_by(evt_context *ctx, evt_sorter *sorter, uint32_t *rows, size_t count,
                         const uint64_t *keys, uint64_t flip) {
    evt_keyed *pairs = evt_buffer_reuse(ctx, &sorter->pairs, count * sizeof *pairs);
    if (!pairs) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        pairs[i] = (evt_keyed){keys[rows[i]] ^ flip, rows[i]};
    EVT_TRY(evt_sort_keyed(ctx, pairs, count, &sorter->spare));
    for (size_t i = 0; i < count; i++)
        rows[i] = (uint32_t)pairs[i].value;
    return EVTOK_OK;
}

/* ---- One entity's rows ---- */

static bool is_in_order(const evt_sorter *self, const uint32_t *rows, size_t count) {
    const int64_t *times = self->times;
    for (size_t i = 1; i < count; i++) {
        if (times[rows[i - 1]] < times[rows[i]]) continue;
        if (times[rows[i - 1]] > times[rows[i]]) return false;
        if (self->origins[rows[i - 1]] > self->origins[rows[i]]) return false;
    }
    return true;
}

static evtok_status sort_by_time(evt_context *ctx, evt_sorter *self, uint32_t *rows, size_t count) {
    EVT_TRY(evt_sort_by(ctx, self, rows, count, (const uint64_t *)self->times, EVT_SIGN_BIT));
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && self->times[rows[end]] == self->times[rows[start]])
            end++;
        if (end - start > 1 && !is_in_order(self, rows + start, end - start))
            EVT_TRY(evt_sort_by(ctx, self, rows + start, end - start, self->origins, 0));
    }
    return EVTOK_OK;
}

static evtok_status add_entity(evt_context *ctx, evt_sorter *self, uint32_t *rows, size_t count) {
    if (!is_in_order(self, rows, count)) EVT_TRY(sort_by_time(ctx, self, rows, count));
    uint32_t end = (uint32_t)(rows + count - self->order);
    return EVT_APPEND(ctx, self->ends, end);
}

/* ---- Rows with one hash ---- */

typedef struct {
    evt_str id; /* First, for evt_str_order(). */
    uint32_t row;
} row_with_id;

/* Two ids with the same 64-bit hash are rare enough for any sort to do. */
static evtok_status sort_by_id(evt_context *ctx, evt_sorter *self, uint32_t *rows, size_t count) {
    row_with_id *sorted = evt_buffer_reuse(ctx, &self->pairs, count * sizeof *sorted);
    if (!sorted) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        sorted[i] = (row_with_id){self->ids[rows[i]], rows[i]};
    qsort(sorted, count, sizeof *sorted, evt_str_order);
    for (size_t i = 0; i < count; i++)
        rows[i] = sorted[i].row;
    return EVTOK_OK;
}

static size_t count_same_id(const evt_sorter *self, const uint32_t *rows, size_t count) {
    size_t end = 1;
    while (end < count && evt_str_equal(self->ids[rows[end]], self->ids[rows[0]]))
        end++;
    return end;
}

static evtok_status add_hash(evt_context *ctx, evt_sorter *self, uint32_t *rows, size_t count) {
    if (!self->ids || count_same_id(self, rows, count) == count)
        return add_entity(ctx, self, rows, count);
    EVT_TRY(sort_by_id(ctx, self, rows, count));
    for (size_t start = 0, size = 0; start < count; start += size) {
        size = count_same_id(self, rows + start, count - start);
        EVT_TRY(add_entity(ctx, self, rows + start, size));
    }
    return EVTOK_OK;
}

/* ---- Bins ---- */

static size_t count_same_hash(const evt_sorter *self, const uint32_t *rows, size_t count) {
    size_t end = 1;
    while (end < count && self->hashes[rows[end]] == self->hashes[rows[0]])
        end++;
    return end;
}

static evtok_status add_bin(evt_context *ctx, evt_sorter *self, uint32_t *rows, size_t count) {
    if (count_same_hash(self, rows, count) == count) return add_hash(ctx, self, rows, count);
    EVT_TRY(evt_sort_by(ctx, self, rows, count, self->hashes, 0));
    for (size_t start = 0, size = 0; start < count; start += size) {
        size = count_same_hash(self, rows + start, count - start);
        EVT_TRY(add_hash(ctx, self, rows + start, size));
    }
    return EVTOK_OK;
}

evtok_status evt_sort_rows(evt_context *ctx, evt_sorter *sorter, const evt_slice *slices,
                           size_t n_slices, evt_range range) {
    EVT_TRY(unpack_keys(ctx, sorter, slices, n_slices));
    const uint64_t *hashes = sorter->hashes;
    uint32_t *order = sorter->order, count = (uint32_t)sorter->count;
    uint64_t lowest = (uint64_t)range.first << (64 - EVT_PARTITION_BITS);
    uint64_t span = ((uint64_t)(range.end - range.first) << (64 - EVT_PARTITION_BITS)) - 1;
    int shift = 63;
    while (span >> (shift - 1) < evt_min(count, MAX_BINS))
        shift--;
    size_t n_bins = (size_t)(span >> shift) + 1;

    sorter->ends.bytes.size = sorter->bins.size = 0;
    EVT_TRY(evt_buffer_pad(ctx, &sorter->bins, (n_bins + 1) * sizeof(uint32_t)));
    uint32_t *bins = sorter->bins.data;
    for (uint32_t row = 0; row < count; row++)
        bins[((hashes[row] - lowest) >> shift) + 1]++;
    for (size_t bin = 0; bin < n_bins; bin++)
        bins[bin + 1] += bins[bin];
    for (uint32_t row = 0; row < count; row++)
        order[bins[(hashes[row] - lowest) >> shift]++] = row;

    /* Each bin's start has now moved to its end. */
    for (uint32_t start = 0, end = 0; start < count; start = end) {
        end = bins[(hashes[order[start]] - lowest) >> shift];
        EVT_TRY(add_bin(ctx, sorter, order + start, end - start));
    }
    return EVTOK_OK;
}

/* ---- Rows that are sorted elsewhere ---- */

evtok_status evt_sorter_begin(evt_context *ctx, evt_sorter *sorter, const evt_slice *slices,
                              size_t n_slices) {
    EVT_TRY(reserve_keys(ctx, sorter, slices, n_slices));
    for (size_t i = 0, first = 0; i < n_slices; first += slices[i++].count)
        unpack_id_and_source(sorter, slices[i], first);
    sorter->ends.bytes.size = 0;
    return EVTOK_OK;
}

evtok_status evt_sorter_add_hashes(evt_context *ctx, evt_sorter *sorter, const uint32_t *ends,
                                   size_t count) {
    if (!sorter->ids)
        return evt_buffer_append(ctx, &sorter->ends.bytes, ends, count * sizeof *ends);
    for (size_t i = 0, start = 0; i < count; start = ends[i++]) {
        uint32_t *rows = sorter->order + start, end = ends[i];
        bool is_one_entity = count_same_id(sorter, rows, end - start) == end - start;
        EVT_TRY(is_one_entity ? EVT_APPEND(ctx, sorter->ends, end)
                              : add_hash(ctx, sorter, rows, end - start));
    }
    return EVTOK_OK;
}

void evt_sorter_free(evt_sorter *sorter) {
    evt_buffer_free(&sorter->ends.bytes);
    evt_buffer_free(&sorter->keys);
    evt_buffer_free(&sorter->bins);
    evt_buffer_free(&sorter->pairs);
    evt_buffer_free(&sorter->spare);
    evt_buffer_free(&sorter->extra);
}
