/* From the counts of both sides to each field's index and changes. */
#ifndef EVT_TOOLS_COMPARE_DRIFT_H
#define EVT_TOOLS_COMPARE_DRIFT_H

#include "tools/compare/tally.h"

/* Fill in the comparison's fields, which are the table's in its order, and have their counts. */
evtok_status evt_measure_drift(evt_context *ctx, evtok_comparison *comparison,
                               const evt_tally_table *table);

#endif
