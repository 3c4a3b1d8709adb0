/* Quantiles, and finding a value among them. */
#ifndef EVT_STATS_QUANTILE_H
#define EVT_STATS_QUANTILE_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    const double *values; /* Rising. */
    size_t count;
} evt_sorted;

/* Two shares, from 0 to 1. */
typedef struct {
    double low, high;
} evt_clip;

/* How many of the values are below `value`, and how many are not above it. */
size_t evt_rank_below(evt_sorted sorted, double value);
size_t evt_rank_through(evt_sorted sorted, double value);

/* The quantile `q`, from 0 to 1, of finite rising values: bit for bit NumPy's linear method. */
double evt_quantile(const double *sorted, size_t count, double q);

/* For each value, how many of the rising `edges` are below it; 0 for NaN. */
void evt_count_below(uint32_t *out, const double *values, size_t count, const double *edges,
                     size_t n_edges);
void evt_count_below_portably(uint32_t *out, const double *values, size_t count,
                              const double *edges, size_t n_edges);

#endif
