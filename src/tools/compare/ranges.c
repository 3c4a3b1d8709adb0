#include "tools/compare/ranges.h"

#include <math.h>
#include <stdlib.h>

#include "tools/report/html.h"

/* Deciles. A value that is common enough to fill one gets a range of its own, so there may be more.
 */
#define RANGES 10

/* With fewer of a side's numbers to a range, the ranges would form around them and show drift. */
#define LEAST_PER_RANGE 10

/* A bin, or some numbers that are close together. */
typedef struct {
    int64_t counts[EVT_SIDES];
    double low, high; /* NaN if they are not known. */
    int64_t rank;
} piece;

static void add_piece(piece *sum, const piece *next) {
    for (size_t side = 0; side < EVT_SIDES; side++)
        sum->counts[side] += next->counts[side];
    sum->high = next->high;
}

static piece piece_of(const evt_paired_value *value) {
    const evt_value_tally *tally = &value->tally;
    size_t side = tally->counts[0] == 0;
    piece out = {{tally->counts[0], tally->counts[1]},
                 tally->low[side],
                 tally->high[side],
                 value->key->rank};
    if (tally->counts[1] > 0 && tally->low[1] < out.low) out.low = tally->low[1];
    if (tally->counts[1] > 0 && tally->high[1] > out.high) out.high = tally->high[1];
    return out;
}

/* ---- Where the sides have different cuts ---- */

static int compare_pieces(const void *first, const void *second) {
    const piece *a = first, *b = second;
    return a->high != b->high ? (a->high > b->high) - (a->high < b->high)
                              : (a->low > b->low) - (a->low < b->low);
}

/* One side's pieces, rising. They have only that side's counts. */
static size_t list_side(piece *out, const evt_paired_value *values, size_t count, size_t side) {
    size_t listed = 0;
    for (const evt_paired_value *at = values; at < values + count; at++) {
        if (at->tally.counts[side] == 0) continue;
        out[listed] = (piece){.low = at->tally.low[side], .high = at->tally.high[side]};
        out[listed++].counts[side] = at->tally.counts[side];
    }
    qsort(out, listed, sizeof *out, compare_pieces);
    return listed;
}

/* How many numbers lie below one of A's cuts. A piece of B may span the cut, so its are bounded. */
typedef struct {
    double of_a, least, most;
} cut_counts;

/* The next cut at which a straight line from `from`, at `height`, must bend to stay in bounds. */
static size_t next_bend(const cut_counts *cuts, size_t from, size_t end, double *height) {
    double floor_slope = -INFINITY, ceiling_slope = INFINITY;
    size_t at_floor = from + 1, at_ceiling = from + 1;
    for (size_t i = from + 1; i < end; i++) {
        double width = cuts[i].of_a - cuts[from].of_a;
        double low = (cuts[i].least - *height) / width, high = (cuts[i].most - *height) / width;
        if (high < floor_slope) {
            *height = cuts[at_floor].least;
            return at_floor;
        }
        if (low > ceiling_slope) break;
        if (low >= floor_slope) at_floor = i;
        if (high <= ceiling_slope) at_ceiling = i;
        floor_slope = fmax(floor_slope, low);
        ceiling_slope = fmin(ceiling_slope, high);
    }
    *height = cuts[at_ceiling].most;
    return at_ceiling;
}

/* Give A's pieces their counts of B. Of all ways through the bounds, the shortest, like a string
 * that is pulled taut, has the least index. So drift is never made up. */
static void share_out(piece *pieces, const cut_counts *cuts, size_t n_cuts) {
    double height = 0;
    int64_t given = 0;
    for (size_t from = 0, to; from + 1 < n_cuts; from = to) {
        double start = height;
        to = next_bend(cuts, from, n_cuts, &height);
        for (size_t i = from + 1; i <= to; i++) {
            double way = (cuts[i].of_a - cuts[from].of_a) / (cuts[to].of_a - cuts[from].of_a);
            pieces[i - 1].counts[1] = llround(start + way * (height - start)) - given;
            given += pieces[i - 1].counts[1];
        }
    }
}

/* Put both sides' numbers in A's pieces, and in one more if B has any beyond those. `pieces` has
 * room for twice the values, and *count becomes their number. */
static evtok_status align_sides(evt_context *ctx, piece *pieces, const evt_paired_value *values,
                                size_t *count) {
    size_t n_a = list_side(pieces, values, *count, 0);
    const piece *b = pieces + n_a;
    size_t n_b = list_side(pieces + n_a, values, *count, 1), ended = 0, begun = 0;
    *count = n_a + n_b;
    if (n_a == 0 || n_b == 0) return EVTOK_OK;
    cut_counts *cuts = evt_alloc_zeroed(ctx, n_a + 1, sizeof *cuts);
    if (!cuts) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < n_a; i++) {
        cut_counts *cut = &cuts[i + 1];
        *cut = cuts[i];
        cut->of_a += (double)pieces[i].counts[0];
        for (; ended < n_b && b[ended].high <= pieces[i].high; ended++)
            cut->least += (double)b[ended].counts[1];
        for (; begun < n_b && (begun < ended || b[begun].low < pieces[i].high); begun++)
            cut->most += (double)b[begun].counts[1];
    }
    cuts[n_a].least = cuts[n_a].most;
    share_out(pieces, cuts, n_a + 1);
    evt_free(cuts);
    pieces[0].low = fmin(pieces[0].low, b->low);
    piece beyond = {.low = pieces[n_a - 1].high};
    for (; begun < n_b; begun++)
        add_piece(&beyond, &b[begun]);
    pieces[n_a] = beyond;
    *count = n_a + (beyond.counts[1] > 0);
    return EVTOK_OK;
}

/* ---- Ranges ---- */

static evtok_status add_range(evt_context *ctx, evt_changes *ranges, evt_arena *arena,
                              const piece *range, int64_t last_rank) {
    evt_text label = {.ctx = ctx};
    evt_html_range(&label, range->low, range->high, range->rank, last_rank);
    evt_str text = evt_text_str(&label);
    text.data = label.status == EVTOK_OK ? evt_arena_copy(ctx, arena, text) : NULL;
    evt_text_free(&label);
    ranges->items[ranges->count++] = (evt_change){text, {range->counts[0], range->counts[1]}};
    ranges->total++;
    return text.data ? EVTOK_OK : EVTOK_NO_MEMORY;
}

/* How many ranges the numbers would fill. Each side weighs the same, so that numbers which only one
 * side has get ranges too. */
static double weight_of(const piece *part, const piece *all) {
    double shares = 0, n_sides = 0, n_ranges = RANGES;
    for (size_t side = 0; side < EVT_SIDES; side++) {
        if (all->counts[side] == 0) continue;
        shares += evt_share(part->counts[side], all->counts[side]);
        n_sides++;
        n_ranges = fmin(n_ranges, ceil((double)all->counts[side] / LEAST_PER_RANGE));
    }
    return shares / n_sides * n_ranges;
}

static evtok_status join_pieces(evt_context *ctx, evt_changes *ranges, evt_arena *arena,
                                const piece *pieces, size_t count) {
    const double slack = 1e-9;
    ranges->items =
        evt_arena_alloc(ctx, arena, evt_min(count, 2 * RANGES + 1), sizeof *ranges->items);
    if (!ranges->items) return EVTOK_NO_MEMORY;
    piece all = {0}, passed = {0};
    for (size_t i = 0; i < count; i++)
        add_piece(&all, &pieces[i]);
    for (size_t at = 0; at < count;) {
        double goal = floor(weight_of(&passed, &all) + slack) + 1;
        piece range = {.low = pieces[at].low, .rank = pieces[at].rank};
        do {
            add_piece(&range, &pieces[at]);
            add_piece(&passed, &pieces[at++]);
        } while (at < count && count > RANGES && weight_of(&passed, &all) + slack < goal &&
                 weight_of(&pieces[at], &all) < 1);
        EVT_TRY(add_range(ctx, ranges, arena, &range, pieces[at - 1].rank));
    }
    return EVTOK_OK;
}

evtok_status evt_make_ranges(evt_context *ctx, evt_field_drift *field, evt_arena *arena,
                             const evt_paired_value *values, size_t count, bool related) {
    if (count == 0) return EVTOK_OK;
    piece *pieces = evt_alloc(ctx, 2 * count, sizeof *pieces);
    if (!pieces) return EVTOK_NO_MEMORY;
    bool has_edges = true;
    piece all = {.low = -INFINITY};
    for (size_t i = 0; i < count; i++) {
        pieces[i] = piece_of(&values[i]);
        add_piece(&all, &pieces[i]);
        field->at_least |= !related && values[i].key->kind == EVT_VISIT_BIN;
        has_edges &= !isnan(values[i].tally.low[0]) && !isnan(values[i].tally.low[1]);
    }
    evtok_status status = EVTOK_OK;
    if (field->at_least && has_edges) {
        status = align_sides(ctx, pieces, values, &count);
    } else if (field->at_least) {
        all.high = INFINITY;
        pieces[0] = all;
        count = 1;
    }
    if (status == EVTOK_OK) status = join_pieces(ctx, &field->ranges, arena, pieces, count);
    evt_free(pieces);
    return status;
}
