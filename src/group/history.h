/* One entity's rows, in order: what a scheme fits on and encodes. */
#ifndef EVT_GROUP_HISTORY_H
#define EVT_GROUP_HISTORY_H

#include "read/convert/row_counter.h"
#include "read/shape/splits.h"

/* Histories that are handed over together lie in one block for each source. Those blocks are in the
 * order of the histories, with nothing between them, so a scheme can work through many histories a
 * column at a time. */
typedef struct {
    evt_entity entity;
    const evt_row *profile; /* May be NULL. */
    const evt_row *events;  /* By time, source, `seq` and origin. */
    size_t n_events;
    size_t split;
} evt_history;

/* A scheme's own order for the rows that share an entity and a time. Each worker has a state. */
typedef struct {
    /* The dictionaries are complete. `*state` is destroyed also after a failure, unless NULL. */
    evtok_status (*create)(evt_context *ctx, void **state, const evt_layouts *layouts,
                           const void *options);
    void (*destroy)(void *state);
    /* A stable sort of two or more. Rows of the profile must stay together. */
    evtok_status (*sort)(evt_context *ctx, void *state, evt_row *rows, size_t count);
} evt_tie_order;

/* Which rows make a history. */
typedef struct {
    const evt_layouts *layouts;
    const evt_file_set *file_set; /* To say where a repeated profile is. */
    int64_t min_events, max_events;
    bool
        matches_profiles; /* Count the profiles with no events, and the entities with no profile. */
    bool ends_at_last_event;  /* A profile keeps no time after its history's last event. */
    const evt_splits *splits; /* NULL: every history is in the first. */
    /* Optional: the events that `max_events` neither counts nor drops. */
    bool (*is_pinned)(const evt_row *event, const evt_layouts *layouts, const void *options);
    /* Optional. The events of a history are then not in the order of their blocks. */
    const evt_tie_order *tie_order;
    const void *options;

    /* Fitting sees the first split's histories as they were at `fit_until`, so that `min_events`
     * and `max_events` tell it nothing of later events. */
    bool fitting;
    size_t period; /* Under splits in time: the split whose histories are made. */
} evt_history_rules;

#endif
