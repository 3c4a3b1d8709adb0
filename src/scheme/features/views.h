/* The rules by which a run's events become the histories of its views, and those become row groups.
 * A run gives the same files whether one worker holds it or many share it. */
#ifndef EVT_SCHEME_FEATURES_VIEWS_H
#define EVT_SCHEME_FEATURES_VIEWS_H

#include "scheme/features/code.h"

/* How many of its latest events make the history of an entity that has `count`, or 0 if it has no
 * history. Sets the history's split. */
size_t evt_history_length(const evt_run_worker *run, evt_str id, size_t count, size_t *split);

evt_str evt_chunk_id(size_t number, evt_short_text *room);

/* Decides where the row groups of one view end. Zeroed at its start. */
typedef struct {
    size_t sizes[EVT_MAX_SPLITS]; /* Of the open groups. The caller adds each history's bytes. */
    size_t lot_events, lot_split;
} evt_row_group_cutter;

/* Whether the view's next history starts a row group of its split. A chunk has `alone`. */
bool evt_starts_row_group(evt_row_group_cutter *cutter, size_t split, size_t length, bool alone);

/* The bytes of a row beside those of its events: two names, three numbers and the last offsets. */
static inline size_t evt_row_overhead(const evt_run_worker *run, evt_str id) {
    return run->name.size + id.size + (3 + EVT_FEATURE_GROUPS) * sizeof(int64_t);
}

/* Once each event of the worker's segment is placed: count those that are in no history. */
void evt_count_fates(const evt_run_worker *run);

/* Add an entity's line of the run's lookup. */
void evt_write_entity(evt_text *text, const evt_features_encoder *encoder, size_t code,
                      uint32_t kind, evt_str id);

#endif
