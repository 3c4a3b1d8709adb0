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

/* The cell of a profile's row that has the role `birth`, or else EVT_NO_TIME. */
int64_t evt_birth_in_profile(const evt_layouts *layouts, const evt_row *profile);

/* In an append: the histories that the dataset has already. */
typedef struct {
    /* Set *split to the one that has the entity, or to EVT_NO_SPLIT. Under splits in time, only
     * `period` is looked at. Each worker asks for entities mostly in their order. */
    evtok_status (*find)(evt_context *ctx, size_t *split, void *state, size_t worker,
                         evt_entity entity, size_t period);
    void *state;
    /* Profiles with a lower origin are from inputs that the dataset knows. They are read again for
     * the entities that had no event then, and replace nothing. */
    uint64_t first_new_profile;
    bool needs_profiles; /* New events need their entity's profile, for its date of birth. */
} evt_stored_histories;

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

    const evt_stored_histories *stored; /* NULL but in an append. */
    size_t worker;                      /* Who asks `stored`. */
    bool partial;                       /* An entity may have more rows than are being grouped. */

    struct evt_offload *offload; /* Where the worker's rows are sorted and moved. NULL: here. */
} evt_history_rules;

#endif
