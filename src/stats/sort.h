/* Sorting numbers. */
#ifndef EVT_STATS_SORT_H
#define EVT_STATS_SORT_H

#include "base/context.h"

/* None is NaN. `spare` has room for as many. */
evtok_status evt_sort_doubles(evt_context *ctx, double *values, size_t count, void *spare);

#endif
