/* Grouping a range of the pile into histories. One thread uses a grouper. */
#ifndef EVT_GROUP_GROUPER_H
#define EVT_GROUP_GROUPER_H

#include "group/history.h"
#include "group/order.h"
#include "group/pile.h"

/* Set the first three fields and zero the rest. */
typedef struct {
    const evt_pile *pile;
    const evt_history_rules *rules;
    evt_ledger *ledger;

    evt_buffer slices, room, records, histories;
    evt_sorter sorter;
} evt_grouper;

/* The histories are valid during the call. */
typedef evtok_status (*evt_history_visitor)(evt_context *ctx, void *state,
                                            const evt_history *histories, size_t count);

/* Visit the histories of a range in the order of their entities, a few at a time. */
evtok_status evt_group_range(evt_context *ctx, evt_grouper *grouper, evt_range range,
                             evt_history_visitor visit, void *state);

/* Let go of its memory. It can be used again. */
void evt_grouper_free(evt_grouper *grouper);

#endif
