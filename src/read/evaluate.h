/* The cells that a term stands for in a batch's current rows. */
#ifndef EVT_READ_EVALUATE_H
#define EVT_READ_EVALUATE_H

#include "read/batch.h"

/* The cells of a use. Strings stay valid until the batch moves on. Those of a category or a text
 * may still be of any type. */
evtok_status evt_batch_fetch(evt_context *ctx, evt_batch *batch, size_t use,
                             const evt_selection *selection, evt_vector *out);

/* The key (see read/key.h) of the terms in each selected row; empty if any of them is missing. */
evtok_status evt_batch_keys(evt_context *ctx, evt_batch *batch, const evt_term *terms,
                            size_t n_terms, const evt_selection *selection, evt_str *keys);

/* Match the well-formed current rows with the lookups' tables, and select those that `where` keeps.
 * This comes before anything else is fetched. */
evtok_status evt_batch_shape(evt_context *ctx, evt_batch *batch, evt_selection *kept);

/* For each current row that is well formed: its row in the lookup's table, or EVT_ABSENT. */
static inline uint32_t *evt_batch_matches(const evt_batch *batch, size_t lookup) {
    return (uint32_t *)batch->matches.data + lookup * EVT_VECTOR;
}

#endif
