/* Counting the values of both sides in one table, so that they can be matched. */
#ifndef EVT_TOOLS_COMPARE_TALLY_H
#define EVT_TOOLS_COMPARE_TALLY_H

#include "dataset/dataset.h"
#include "tools/compare/comparison.h"
#include "tools/report/picks.h"
#include "tools/report/value_counts.h"

typedef struct {
    int64_t counts[EVT_SIDES];
    double low[EVT_SIDES], high[EVT_SIDES]; /* Of a bin or of numbers, where the side has any. */
} evt_value_tally;

typedef struct {
    evt_field_counts counts[EVT_SIDES];
    int64_t last_event; /* The last that had it, counting from 1. */
    uint32_t last_pair; /* Its latest entry among the pairs, plus 1; or 0. */
} evt_field_tally;

/* How many events of one kind have one field. */
typedef struct {
    uint32_t field, kind;
    int64_t events[EVT_SIDES];
} evt_pair_tally;

/* Zeroed means empty. */
typedef struct {
    evt_value_counts keys;
    EVT_BUFFER_OF(evt_field_tally) fields; /* For each of its fields, */
    EVT_BUFFER_OF(evt_value_tally) values; /* and for each of its values. */

    /* Some schemes give a missing cell no token. An event misses a field that others of its kind
     * have. The kind is its source or its type. */
    evt_table kinds, pair_keys;
    EVT_BUFFER_OF(int64_t) kind_events; /* For each kind, for each side. */
    EVT_BUFFER_OF(evt_pair_tally) pairs;
} evt_tally_table;

/* What to read of one side. */
typedef struct {
    const evtok_dataset *dataset;
    const evtok_backend *backend;
    evt_picks picks;
    bool all_splits;
    evt_side *side; /* It gives the period, and gets the counts. */
} evt_side_source;

evtok_status evt_tally_sides(evt_context *ctx, evt_tally_table *table,
                             const evt_side_source sources[EVT_SIDES],
                             const evtok_options *options);
void evt_tally_table_free(evt_tally_table *table);

#endif
