#include "stats/quantile.h"

#include <math.h>

double evt_quantile(const double *sorted, size_t count, double q) {
    double position = (double)(count - 1) * q;
    size_t below = (size_t)position;
    if (below + 1 >= count) return sorted[count - 1];
    double low = sorted[below], high = sorted[below + 1], share = position - (double)below;
    /* The gap between two finite values of opposite sign can overflow. */
    if (isinf(high - low)) return low * (1 - share) + high * share;
    return share < 0.5 ? low + (high - low) * share : high - (high - low) * (1 - share);
}
