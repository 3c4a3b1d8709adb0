#include "tools/compare/ranges.h"

#include <math.h>
#include <stdlib.h>

#include "tools/report/html.h"

/* Deciles. A value that is common enough to fill one gets a range of its own, so there may be more.
 */
#define RANGES 10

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
static size_t list_side(piece *out, int64_t *total, const evt_paired_value *values, size_t count,
                        size_t side) {
    size_t listed = 0;
    for (const evt_paired_value *at = values; at < values + count; at++) {
        if (at->tally.counts[side] == 0) continue;
        out[listed] = (piece){.low = at->tally.low[side], .high = at->tally.high[side]};
        out[listed++].counts[side] = at->tally.counts[side];
        *total += at->tally.counts[side];
    }
    qsort(out, listed, sizeof *out, compare_pieces);
    return listed;
}

/* Share B's numbers out among A's pieces. Where a piece of B spans a cut of A, nothing says how it
 * divides, so it is divided as nearly like A as it can be. Drift is then never made up. `pieces`
 * has room for twice the values. */
static size_t align_sides(piece *pieces, const evt_paired_value *values, size_t count) {
    int64_t totals[EVT_SIDES] = {0}, of_a = 0, surely = 0, perhaps = 0, given = 0;
    size_t n_a = list_side(pieces, &totals[0], values, count, 0);
    piece *b = pieces + n_a;
    size_t n_b = list_side(b, &totals[1], values, count, 1), ended = 0, begun = 0;
    if (n_a == 0 || n_b == 0) return n_a + n_b;
    double lowest = b[0].low, highest = b[n_b - 1].high;
    for (piece *at = pieces; at < pieces + n_a; at++) {
        for (; ended < n_b && b[ended].high <= at->high; ended++)
            surely += b[ended].counts[1];
        for (; begun < n_b && (begun < ended || b[begun].low < at->high); begun++)
            perhaps += b[begun].counts[1];
        of_a += at->counts[0];
        double alike = round(evt_share(of_a, totals[0]) * (double)totals[1]);
        at->counts[1] = (int64_t)fmin(fmax(alike, (double)surely), (double)perhaps) - given;
        given += at->counts[1];
    }
    pieces[0].low = fmin(pieces[0].low, lowest);
    if (given == totals[1]) return n_a;
    pieces[n_a] = (piece){{0, totals[1] - given}, pieces[n_a - 1].high, highest, 0};
    return n_a + 1;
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

/* Each side weighs the same, so that numbers which only one side has get ranges too. */
static double weight_of(const piece *part, const piece *all) {
    size_t n_sides = (size_t)(all->counts[0] > 0) + (all->counts[1] > 0);
    return (evt_share(part->counts[0], all->counts[0]) +
            evt_share(part->counts[1], all->counts[1])) *
           RANGES / (double)n_sides;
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
    if (field->at_least && has_edges) {
        count = align_sides(pieces, values, count);
    } else if (field->at_least) {
        all.high = INFINITY;
        pieces[0] = all;
        count = 1;
    }
    evtok_status status = join_pieces(ctx, &field->ranges, arena, pieces, count);
    evt_free(pieces);
    return status;
}
