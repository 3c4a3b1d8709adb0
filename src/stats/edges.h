/* Bin edges that follow the quantiles, repaired where repeated values would collapse them. */
#ifndef EVT_STATS_EDGES_H
#define EVT_STATS_EDGES_H

#include "base/context.h"
#include "stats/quantile.h"

/* Write at most `n_bins` - 1 rising edges, each halfway between two neighbours among the finite
 * rising values. The outermost are near the two quantiles of `clip`. */
evtok_status evt_find_edges(evt_context *ctx, double *edges, size_t *n_edges, evt_sorted values,
                            size_t n_bins, evt_clip clip);

#endif
