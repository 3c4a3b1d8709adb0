/* Noticing where a history's order or rows may not be what the user means, and naming the key of
 * the spec that settles it. Each history is judged alone, so the sums never depend on threads. */
#ifndef EVT_GROUP_DOUBTS_H
#define EVT_GROUP_DOUBTS_H

#include "group/histories.h"

/* Look for newest-first files, and for rows that repeat across files. Both show only where times
 * are tied, so other rows cost one comparison each. */
evtok_status evt_note_doubts(evt_context *ctx, const evt_histories *histories,
                             const evt_history_rules *rules, evt_row_counter *row_counter);

/* For an append, which has no `unique` and cannot be undone: refuse files that overlap. */
evtok_status evt_refuse_overlap(evt_context *ctx, const evt_row_counter *row_counter,
                                const evt_file_set *file_set);

/* Warn of the doubts, and of profiles that match no entity. An append has settled overlaps. */
void evt_warn_of_doubts(const evt_row_counter *row_counter, const evt_file_set *file_set,
                        bool appending, const evtok_options *options);

#endif
