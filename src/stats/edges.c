/* A cut is a position among the clipped values at which the value rises. */
#include "stats/edges.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

typedef struct {
    evt_sorted kept;
    size_t *cuts; /* Rising. */
    size_t count;
} cutting;

static evt_sorted clipped(evt_sorted all, evt_clip clip) {
    size_t start = evt_rank_below(all, evt_quantile(all.values, all.count, clip.low));
    size_t end = evt_rank_through(all, evt_quantile(all.values, all.count, clip.high));
    return start < end ? (evt_sorted){all.values + start, end - start} : all;
}

static void insert_cut(cutting *self, size_t cut) {
    size_t at = self->count;
    while (at > 0 && self->cuts[at - 1] > cut)
        at--;
    if (at > 0 && self->cuts[at - 1] == cut) return;
    memmove(self->cuts + at + 1, self->cuts + at, (self->count++ - at) * sizeof cut);
    self->cuts[at] = cut;
}

/* The cut after the first value that reaches the quantile, so that a spike stays in one bin. */
static size_t cut_after(evt_sorted kept, double quantile) {
    size_t last = evt_rank_below(kept, kept.values[kept.count - 1]);
    size_t first = evt_rank_below(kept, quantile);
    return first < last ? evt_rank_through(kept, kept.values[first]) : last;
}

/* Evenly spaced, with NumPy's rounding. */
static double share_at(evt_clip clip, size_t i, size_t count) {
    if (i == 0) return clip.low;
    if (i == count - 1) return clip.high;
    return (double)i * ((clip.high - clip.low) / (double)(count - 1)) + clip.low;
}

/* The cut that is nearest to the middle of a run; of two, the left. */
static size_t halve(evt_sorted kept, size_t start, size_t end) {
    double middle = kept.values[start + (end - start) / 2];
    size_t left = evt_rank_below(kept, middle), right = evt_rank_through(kept, middle);
    if (left == start) return right;
    if (right == end) return left;
    return start + end - 2 * left <= 2 * right - start - end ? left : right;
}

/* False if no run has two distinct values. */
static bool split_largest_run(cutting *self) {
    size_t best_start = 0, best_end = 0;
    for (size_t i = 0, start = 0; i <= self->count; i++) {
        size_t end = i < self->count ? self->cuts[i] : self->kept.count;
        bool mixed = self->kept.values[start] < self->kept.values[end - 1];
        if (mixed && end - start >= best_end - best_start) {
            best_start = start;
            best_end = end;
        }
        start = end;
    }
    if (best_end > 0) insert_cut(self, halve(self->kept, best_start, best_end));
    return best_end > 0;
}

static double halfway(double low, double high) {
    double middle = isinf(low + high) ? low / 2 + high / 2 : (low + high) / 2;
    return middle > low ? middle : high; /* Between adjacent doubles, the lower must stay below. */
}

evtok_status evt_find_edges(evt_context *ctx, double *edges, size_t *n_edges, evt_sorted values,
                            size_t n_bins, evt_clip clip) {
    *n_edges = 0;
    if (n_bins < 2 || values.count == 0) return EVTOK_OK;
    cutting self = {.kept = clipped(values, clip)};
    if (self.kept.values[0] == self.kept.values[self.kept.count - 1]) return EVTOK_OK;
    self.cuts = evt_alloc(ctx, n_bins, sizeof *self.cuts);
    if (!self.cuts) return EVTOK_NO_MEMORY;

    for (size_t i = 0; i + 1 < n_bins; i++) {
        double quantile = evt_quantile(values.values, values.count, share_at(clip, i, n_bins - 1));
        insert_cut(&self, cut_after(self.kept, quantile));
    }
    while (self.count + 1 < n_bins && split_largest_run(&self))
        continue;
    for (size_t i = 0; i < self.count; i++)
        edges[i] = halfway(self.kept.values[self.cuts[i] - 1], self.kept.values[self.cuts[i]]);
    *n_edges = self.count;
    evt_free(self.cuts);
    return EVTOK_OK;
}
