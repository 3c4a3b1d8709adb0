#include "stats/counter.h"

evtok_status evt_counter_add_indexed(evt_context *ctx, evt_counter *counter, evt_str string,
                                     int64_t count, uint32_t *index) {
    uint32_t known = counter->strings.count;
    EVT_TRY(evt_buffer_reserve(ctx, &counter->counts.bytes, sizeof count));
    EVT_TRY(evt_table_add(ctx, &counter->strings, string, index));
    if (*index == known) return EVT_APPEND(ctx, counter->counts, count);
    counter->counts.data[*index] += count;
    return EVTOK_OK;
}

evtok_status evt_counter_add(evt_context *ctx, evt_counter *counter, evt_str string,
                             int64_t count) {
    return evt_counter_add_indexed(ctx, counter, string, count, &(uint32_t){0});
}

evtok_status evt_counter_merge(evt_context *ctx, evt_counter *total, const evt_counter *part) {
    for (uint32_t i = 0; i < part->strings.count; i++) {
        evt_str string = evt_table_key(&part->strings, i);
        EVT_TRY(evt_counter_add(ctx, total, string, evt_counter_count(part, i)));
    }
    return EVTOK_OK;
}

void evt_counter_clear(evt_counter *counter) {
    evt_table_clear(&counter->strings);
    counter->counts.bytes.size = 0;
}

void evt_counter_free(evt_counter *counter) {
    evt_table_free(&counter->strings);
    evt_buffer_free(&counter->counts.bytes);
}
