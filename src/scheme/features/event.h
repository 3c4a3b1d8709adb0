/* The parts of an event, within its row. */
#ifndef EVT_SCHEME_FEATURES_EVENT_H
#define EVT_SCHEME_FEATURES_EVENT_H

#include "read/convert/leaf.h"
#include "scheme/features/features.h"

/* Where a source's rows have them. A column of 0 means that it declares none. */
typedef struct {
    uint32_t run, seconds, type, seq, cause;
    uint32_t *references, *attributes; /* Slots of leaves. */
    size_t n_references, n_attributes;
} evt_event_plan;

/* One for each source. NULL means EVTOK_NO_MEMORY. */
evt_event_plan *evt_plan_events(evt_context *ctx, evt_arena *arena, const evt_layouts *layouts);

/* Goes through the leaves of some slots. Set the first three fields. */
typedef struct {
    const evt_row *row;
    const uint32_t *slots;
    size_t n_slots;
    evt_str rest;
} evt_leaf_walk;

static inline evt_leaf_walk evt_references_of(const evt_event_plan *plans, const evt_row *row) {
    return (evt_leaf_walk){
        row, plans[evt_row_source(row)].references, plans[evt_row_source(row)].n_references, {0}};
}

static inline evt_leaf_walk evt_attributes_of(const evt_event_plan *plans, const evt_row *row) {
    return (evt_leaf_walk){
        row, plans[evt_row_source(row)].attributes, plans[evt_row_source(row)].n_attributes, {0}};
}

static inline bool evt_leaf_walk_next(evt_leaf_walk *walk, evt_leaf *out) {
    while (!evt_leaf_next(&walk->rest, out)) {
        if (walk->n_slots == 0) return false;
        walk->rest = evt_row_text(walk->row, *walk->slots++);
        walk->n_slots--;
    }
    return true;
}

/* Where one run is split by its entities: the first split that has an entity of that kind which the
 * event names, or EVT_NO_SPLIT. */
size_t evt_split_of_event(const evt_splits *splits, evt_leaf_walk references, uint32_t kind);

#endif
