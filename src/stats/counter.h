/* Counting strings. Zeroed means empty. */
#ifndef EVT_STATS_COUNTER_H
#define EVT_STATS_COUNTER_H

#include "base/table.h"

typedef struct {
    evt_table strings;
    EVT_BUFFER_OF(int64_t) counts; /* For each string. */
} evt_counter;

evtok_status evt_counter_add(evt_context *ctx, evt_counter *counter, evt_str string, int64_t count);

/* The same, giving the string's index. */
evtok_status evt_counter_add_indexed(evt_context *ctx, evt_counter *counter, evt_str string,
                                     int64_t count, uint32_t *index);

evtok_status evt_counter_merge(evt_context *ctx, evt_counter *total, const evt_counter *part);

static inline int64_t evt_counter_count(const evt_counter *counter, uint32_t index) {
    return counter->counts.data[index];
}

/* Forget the strings and keep the memory. */
void evt_counter_clear(evt_counter *counter);
void evt_counter_free(evt_counter *counter);

#endif
