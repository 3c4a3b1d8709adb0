#include "stats/quantile.h"

#include <math.h>

#include "base/vectors.h"

#define SEARCHES 6

/* Up to here, looking at all is quicker than a search whose every load waits for the last. */
#define FEW 16

size_t evt_rank_below(evt_sorted sorted, double value) {
    size_t rank = 0;
    if (sorted.count <= FEW) {
        for (size_t i = 0; i < sorted.count; i++)
            rank += sorted.values[i] < value;
        return rank;
    }
    for (size_t left = sorted.count; left > 1; left -= left / 2)
        rank += left / 2 & -(size_t)(sorted.values[rank + left / 2 - 1] < value);
    return rank + (sorted.values[rank] < value);
}

size_t evt_rank_through(evt_sorted sorted, double value) {
    size_t rank = 0;
    if (sorted.count <= FEW) {
        for (size_t i = 0; i < sorted.count; i++)
            rank += sorted.values[i] <= value;
        return rank;
    }
    for (size_t left = sorted.count; left > 1; left -= left / 2)
        rank += left / 2 & -(size_t)(sorted.values[rank + left / 2 - 1] <= value);
    return rank + (sorted.values[rank] <= value);
}

double evt_quantile(const double *sorted, size_t count, double q) {
    double position = (double)(count - 1) * q;
    size_t below = (size_t)position;
    if (below + 1 >= count) return sorted[count - 1];
    double low = sorted[below], high = sorted[below + 1], share = position - (double)below;
    /* The gap between two finite values of opposite sign can overflow. */
    if (isinf(high - low)) return low * (1 - share) + high * share;
    return share < 0.5 ? low + (high - low) * share : high - (high - low) * (1 - share);
}

/* Several binary searches advance in step, with no branch on the data, so that none waits for its
 * own last load. */
static inline void search(uint32_t *out, const double *values, size_t count, const double *edges,
                          size_t n_edges) {
    size_t below[SEARCHES] = {0};
    for (size_t left = n_edges; left > 1; left -= left / 2) {
        size_t half = left / 2;
        for (size_t i = 0; i < count; i++)
            below[i] += half & -(size_t)(edges[below[i] + half - 1] < values[i]);
    }
    for (size_t i = 0; i < count; i++)
        out[i] = (uint32_t)below[i] + (n_edges > 0 && edges[below[i]] < values[i]);
}

void evt_count_below_portably(uint32_t *out, const double *values, size_t count,
                              const double *edges, size_t n_edges) {
    size_t i = 0;
    for (; i + SEARCHES <= count; i += SEARCHES)
        search(out + i, values + i, SEARCHES, edges, n_edges);
    for (; i < count; i++)
        search(out + i, values + i, 1, edges, n_edges);
}

#ifdef EVT_WITH_AVX2
#define BLOCK 8
#define PIVOTS 16

/* How many of a block of edges are below the value, which is in every lane. */
EVT_WITH_AVX2 static inline size_t count_in_block(const double *edges, __m256d value) {
    int low = _mm256_movemask_pd(_mm256_cmp_pd(_mm256_loadu_pd(edges), value, _CMP_LT_OQ));
    int high = _mm256_movemask_pd(_mm256_cmp_pd(_mm256_loadu_pd(edges + 4), value, _CMP_LT_OQ));
    return (size_t)__builtin_popcount((unsigned)(low | high << 4));
}

/* The last edge of each block tells which block to look at. The last block may overlap. */
EVT_WITH_AVX2 static void count_by_blocks(uint32_t *out, const double *values, size_t count,
                                          const double *edges, size_t n_edges) {
    double pivots[PIVOTS];
    for (size_t i = 0; i < PIVOTS; i++)
        pivots[i] = (i + 1) * BLOCK < n_edges ? edges[(i + 1) * BLOCK - 1] : INFINITY;
    for (size_t i = 0; i < count; i++) {
        __m256d value = _mm256_set1_pd(values[i]);
        size_t start =
            BLOCK * (count_in_block(pivots, value) + count_in_block(pivots + BLOCK, value));
        start = start < n_edges - BLOCK ? start : n_edges - BLOCK;
        out[i] = (uint32_t)(start + count_in_block(edges + start, value));
    }
}
#endif

void evt_count_below(uint32_t *out, const double *values, size_t count, const double *edges,
                     size_t n_edges) {
#ifdef EVT_WITH_AVX2
    if (count > 2 && n_edges >= BLOCK && n_edges <= (size_t)BLOCK * (PIVOTS + 1) &&
        evt_has_avx2()) {
        count_by_blocks(out, values, count, edges, n_edges);
        return;
    }
#endif
    evt_count_below_portably(out, values, count, edges, n_edges);
}
