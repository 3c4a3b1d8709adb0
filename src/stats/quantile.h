/* Quantiles, and finding a value among them. */
#ifndef EVT_STATS_QUANTILE_H
#define EVT_STATS_QUANTILE_H

#include <stddef.h>

/* The quantile `q`, from 0 to 1, of finite rising values: bit for bit NumPy's linear method. */
double evt_quantile(const double *sorted, size_t count, double q);

/* How many of the rising `edges` are below `value`. It takes no branch that depends on the data. */
static inline size_t evt_count_below(const double *edges, size_t count, double value) {
    if (count == 0) return 0;
    size_t base = 0;
    while (count > 1) {
        size_t half = count / 2;
        base += edges[base + half - 1] < value ? half : 0;
        count -= half;
    }
    return base + (edges[base] < value);
}

#endif
