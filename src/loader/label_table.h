/* Reading a table of labels, of `at` or of `entities`. */
#ifndef EVT_LOADER_LABEL_TABLE_H
#define EVT_LOADER_LABEL_TABLE_H

#include "base/table.h"
#include "loader/sampler.h"

/* The distinct histories that a table names. */
typedef struct {
    evt_table keys;  /* Of evt_key_extend(): the entity, and then any run. */
    bool names_runs; /* The table has a column of runs. */
} evt_label_keys;

/* `out` is zeroed, and its keys are freed after a failure too. If the table has times, each of its
 * rows is appended to the sampler's labels, with the index of its key as its `group`. */
evtok_status evt_read_label_table(evt_context *ctx, evt_label_keys *out, evtok_sampler *sampler,
                                  struct ArrowArrayStream *table);

#endif
