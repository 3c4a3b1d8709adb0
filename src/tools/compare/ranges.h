/* Putting a field's bins or numbers into a few ranges that both sides share. */
#ifndef EVT_TOOLS_COMPARE_RANGES_H
#define EVT_TOOLS_COMPARE_RANGES_H

#include "tools/compare/tally.h"

/* A value of the table, with its counts on both sides. */
typedef struct {
    const evt_counted_value *key;
    evt_value_tally tally;
} evt_paired_value;

/* Set the field's `ranges` and `at_least`. `values` are its bins and numbers in the order of their
 * ranks. Between `related` tokenizers, a bin is the same on both sides. */
evtok_status evt_make_ranges(evt_context *ctx, evt_field_drift *field, evt_arena *arena,
                             const evt_paired_value *values, size_t count, bool related);

#endif
