#include "group/ties.h"

/* By each row's number. It stays NULL if no row has a `seq`. */
static evtok_status unpack_seqs(evt_context *ctx, uint64_t **seqs, evt_sorter *sorter,
                                const evt_slice *slices, size_t n_slices,
                                const evt_layouts *layouts) {
    for (size_t i = 0, first = 0; i < n_slices; first += slices[i++].count) {
        uint32_t column = layouts->sources[slices[i].chunk->source].seq_column;
        if (!column) continue;
        if (!*seqs) *seqs = evt_buffer_reuse(ctx, &sorter->extra, sorter->count * sizeof **seqs);
        if (!*seqs) return EVTOK_NO_MEMORY;
        evt_slice_unpack(*seqs + first, NULL, slices[i], column, EVT_WORDS);
    }
    return EVTOK_OK;
}

static bool are_tied(const evt_sorter *sorter, uint32_t a, uint32_t b) {
    return sorter->times[a] == sorter->times[b] && sorter->sources[a] == sorter->sources[b];
}

evtok_status evt_order_ties(evt_context *ctx, evt_sorter *sorter, const evt_slice *slices,
                            size_t n_slices, const evt_layouts *layouts) {
    uint64_t *seqs = NULL;
    EVT_TRY(unpack_seqs(ctx, &seqs, sorter, slices, n_slices, layouts));
    uint32_t *rows = sorter->order;
    for (size_t entity = 0, start = 0; seqs && entity < EVT_N_ITEMS(sorter->ends); entity++) {
        for (size_t last = sorter->ends.data[entity], end = start + 1; start < last;
             start = end++) {
            while (end < last && are_tied(sorter, rows[start], rows[end]))
                end++;
            if (end - start > 1 && layouts->sources[sorter->sources[rows[start]]].seq_column)
                EVT_TRY(evt_sort_by(ctx, sorter, rows + start, end - start, seqs, EVT_SIGN_BIT));
        }
    }
    return EVTOK_OK;
}

evtok_status evt_sort_ties(evt_context *ctx, evt_tie_sorter *sorter, const evt_history_rules *rules,
                           evt_row *rows, size_t count) {
    for (size_t start = 0, end = 1; start < count; start = end++) {
        int64_t time = evt_row_time(&rows[start]);
        while (end < count && evt_row_time(&rows[end]) == time)
            end++;
        if (end - start == 1) continue;
        if (!sorter->state) {
            sorter->order = rules->tie_order;
            evtok_status status =
                sorter->order->create(ctx, &sorter->state, rules->layouts, rules->options);
            if (status != EVTOK_OK) evt_tie_sorter_free(sorter);
            EVT_TRY(status);
        }
        EVT_TRY(sorter->order->sort(ctx, sorter->state, rows + start, end - start));
    }
    return EVTOK_OK;
}

void evt_tie_sorter_free(evt_tie_sorter *sorter) {
    if (sorter->state) sorter->order->destroy(sorter->state);
    sorter->state = NULL;
}
