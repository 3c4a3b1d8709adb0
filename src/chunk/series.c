#include "chunk/series.h"

evtok_status evt_series_note(evt_context *ctx, evt_series *series, const evt_chunker *chunker,
                             size_t first, size_t count, uint64_t offset, size_t size) {
    if (size / 8 > UINT32_MAX) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "a thousand rows hold over 32 GiB of text; shorten the texts");
    }
    evt_index_entry entry = {offset, (uint32_t)(size / 8),
                             (uint16_t)evt_chunker_partition(chunker, first),
                             (uint16_t)evt_chunker_partition(chunker, first + count - 1)};
    return EVT_APPEND(ctx, series->index, entry);
}

size_t evt_series_find(const evt_index_entry **entries, const evt_series *series, evt_range range) {
    const evt_index_entry *all = series->index.data;
    size_t count = EVT_N_ITEMS(series->index), low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all[middle].last < range.first) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    while (high < count && all[high].first < range.end)
        high++;
    *entries = all + low;
    return high - low;
}

evtok_status evt_series_visit(evt_context *ctx, const evt_series *series, evt_range range,
                              evt_scratch *scratch, evt_buffer *room, evt_slice_visitor visit,
                              void *state) {
    const evt_index_entry *entries;
    size_t count = evt_series_find(&entries, series, range);
    for (const evt_index_entry *entry = entries; entry < entries + count; entry++) {
        EVT_TRY(evt_check_cancel(ctx));
        if (!series->data) {
            if (!evt_buffer_reuse(ctx, room, evt_entry_size(entry))) return EVTOK_NO_MEMORY;
            EVT_TRY(evt_scratch_read(ctx, scratch, entry->offset, room->data, room->size));
        }
        const void *chunk = series->data ? series->data + entry->offset : room->data;
        evt_slice rows = evt_chunk_rows(chunk, range);
        if (rows.count > 0) EVT_TRY(visit(ctx, state, rows));
    }
    return EVTOK_OK;
}

void evt_series_free(evt_series *series) {
    evt_buffer_free(&series->index.bytes);
    evt_buffer_free(&series->memory);
}

size_t evt_series_swelling(const evt_series *series, size_t count,
                           const uint64_t *partition_sizes) {
    uint64_t stored = 0, counted = 1;
    for (size_t i = 0; i < count; i++) {
        for (size_t entry = 0; entry < EVT_N_ITEMS(series[i].index); entry++)
            stored += evt_entry_size(&series[i].index.data[entry]);
    }
    for (size_t i = 0; i < EVT_PARTITIONS; i++)
        counted += partition_sizes[i];
    return stored / counted + 1;
}
