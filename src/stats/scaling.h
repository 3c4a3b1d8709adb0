/* Fitting a distribution to numbers, to bring them near a standard normal one. */
#ifndef EVT_STATS_SCALING_H
#define EVT_STATS_SCALING_H

#include <stdbool.h>

#include "evtok.h"
#include "stats/quantile.h"

#define EVT_DISTRIBUTIONS (EVTOK_MINMAX + 1)

/* Each one's name, and then those of its two parameters. The identity has none. */
const char *const *evt_distribution_names(evtok_distribution distribution);

/* The one that suits these finite values. */
evtok_distribution evt_choose_distribution(evt_sorted values, evt_clip clip);

/* One that needs positive values gives way to the normal if any is negative. False if a parameter
 * could not be computed, and is 1 instead. */
bool evt_fit_scaling(evtok_scaling *out, evt_sorted values, evt_clip clip,
                     evtok_distribution distribution);

/* How fast the number changes with its scaled value, at `scaled`. That may be NaN, for unknown. */
double evt_scaling_slope(const evtok_scaling *scaling, double scaled);

#endif
