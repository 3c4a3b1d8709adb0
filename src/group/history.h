/* One entity's records, in order: what a scheme fits on and encodes. */
#ifndef EVT_GROUP_HISTORY_H
#define EVT_GROUP_HISTORY_H

#include "read/ledger.h"
#include "read/splits.h"

typedef struct {
    evt_entity entity;
    const evt_record *profile; /* May be NULL. */
    const evt_record *const *events;
    size_t n_events;
    size_t split;
} evt_history;

/* Few enough that their records stay in the first level of cache. */
#define EVT_MAX_STRETCH 256

/* How many events from `start` on have one source, and so can be handled a column at a time. */
static inline size_t evt_stretch_size(const evt_history *history, size_t start) {
    size_t limit = evt_min(history->n_events, start + EVT_MAX_STRETCH), end = start + 1;
    while (end < limit && history->events[end]->source == history->events[start]->source)
        end++;
    return end - start;
}

typedef struct {
    const evt_layouts *layouts;
    const evt_survey *survey; /* To say where a repeated profile is. */
    int64_t min_events, max_events;
    const evt_splits *splits; /* NULL: every history is in the first. */
    /* Optional: the events that `max_events` neither counts nor drops. */
    bool (*is_pinned)(const evt_record *record, const evt_layouts *layouts, const void *options);
    const void *options;
} evt_history_rules;

/* Cut sorted records into histories, which replace the contents of `histories`. What the rules
 * leave out is counted in `ledger`. */
evtok_status evt_cut_histories(evt_context *ctx, evt_buffer *histories, const evt_buffer *records,
                               const evt_history_rules *rules, evt_ledger *ledger);

#endif
