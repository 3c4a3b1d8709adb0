/* Merging two rows of one entity. An event's tokens depend on no other event. */
#include "base/hash.h"
#include "scheme/kvt/kvt.h"

static uint64_t hash_tokens(const void *row, size_t event) {
    const evt_row_at *at = row;
    size_t count, first = evt_offset_at(*at, EVT_KVT_EVENT_OFFSETS, event),
                  end = evt_offset_at(*at, EVT_KVT_EVENT_OFFSETS, event + 1);
    const int32_t *ids = evt_rows_cell(at->rows, EVT_KVT_VAL_IDS, at->row, &count);
    return evt_hash(ids + first, (end - first) * sizeof *ids, 0);
}

static evt_row_events timeline_of(const evt_row_at *at) {
    evt_row_events line = {.hash_tokens = hash_tokens, .row = at};
    line.times = evt_rows_cell(at->rows, EVT_KVT_TIMES, at->row, &line.end);
    line.sources = evt_rows_cell(at->rows, EVT_KVT_SOURCES, at->row, &line.end);
    size_t profile_tokens;
    evt_rows_cell(at->rows, EVT_KVT_PROFILE_KEY_IDS, at->row, &profile_tokens);
    line.has_profile = profile_tokens > 0;
    return line;
}

static evtok_status list_events(evt_context *ctx, evt_row_events *out, evt_buffer *room,
                                const evtok_tokenizer *tokenizer, const evt_row_at *at) {
    (void)ctx;
    (void)room;
    (void)tokenizer;
    *out = timeline_of(at);
    return EVTOK_OK;
}

static evtok_status merge_rows(evt_context *ctx, evt_rows *rows, evt_row_merge *merge) {
    evt_row_events stored = timeline_of(&merge->stored);
    merge->had_profile = stored.has_profile;
    EVT_TRY(evt_merge_events(ctx, merge, stored, timeline_of(&merge->added)));
    for (size_t i = 0; i < EVT_N_ITEMS(merge->spans); i++) {
        evt_event_span span = merge->spans.data[i];
        EVT_TRY(evt_splice_events(ctx, rows, span.added ? merge->added : merge->stored, span.first,
                                  span.end));
    }
    return evt_splice_end(ctx, rows, evt_takes_added_profile(merge) ? merge->added : merge->stored);
}

const evt_scheme_merging evt_kvt_merging = {.merge = merge_rows, .list_events = list_events};
