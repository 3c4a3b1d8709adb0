#include "scheme/stream/gap_edges.h"

#include <inttypes.h>
#include <math.h>

#include "spec/keys.h"
#include "text/duration.h"

/* The longest duration has 18 digits in microseconds. */
#define MOST_MULTIPLES 18
#define MOST_EDGES (EVT_MAX_BANDS - MOST_MULTIPLES)

/* One token for an interval of months would misplace all that follows by weeks. So from this length
 * on, edges are units that a gap is counted out in. */
#define LONG_GAP EVT_DAY

static evtok_status check_others(evt_reading *reading, const evt_stream_options *options) {
    const evt_node *node = options->gap_edges;
    if (options->compat)
        return EVT_REFUSE(reading, node, "dbtoken has no 'gap_edges'; leave out that or 'compat'");
    if (!options->time_scales && !options->time_scale_names) return EVTOK_OK;
    return EVT_REFUSE(reading, node,
                      "'gap_edges' takes the place of 'time_scales' and 'time_scale_names'; leave "
                      "those out");
}

static evtok_status read_edges(evt_reading *reading, int64_t *lengths, const evt_node *edges,
                               size_t count) {
    for (size_t i = 0; i < count; i++) {
        const evt_node *edge = &edges[i];
        if (!evt_parse_duration(edge->text, &lengths[i])) {
            return EVT_REFUSE(
                reading, edge,
                "'gap_edges' has '%.*s', which is no length of time " EVT_DURATION_EXAMPLES,
                evt_str_shown(edge->text), edge->text.data);
        }
        if (lengths[i] > (i > 0 ? lengths[i - 1] : 0)) continue;
        return EVT_REFUSE(reading, edge, "'gap_edges' must rise, but %s is no longer than %s",
                          edge->text.data, i > 0 ? edges[i - 1].text.data : "0");
    }
    return EVTOK_OK;
}

/* A NULL name is one that could not be allocated. */
static evtok_status add_band(evt_stream_options *options, int64_t start, const char *name) {
    options->band_names[options->n_bands] = name;
    options->band_starts[options->n_bands++] = start;
    return name ? EVTOK_OK : EVTOK_NO_MEMORY;
}

/* An edge, and its powers of ten below `end`. */
static evtok_status add_units(const evt_reading *reading, evt_stream_options *options,
                              const char *name, int64_t length, int64_t end) {
    EVT_TRY(add_band(options, length, name));
    for (int64_t times = 10; times <= (end - 1) / length; times *= 10) {
        EVT_TRY(add_band(
            options, times * length,
            evt_arena_printf(reading->ctx, &reading->spec->arena, "%s_x%" PRId64, name, times)));
    }
    return EVTOK_OK;
}

static evtok_status add_bands(const evt_reading *reading, evt_stream_options *options,
                              const evt_node *edges, const int64_t *lengths, size_t count) {
    size_t first_unit = 0;
    while (first_unit + 1 < count && lengths[first_unit] < LONG_GAP)
        first_unit++;
    for (size_t i = 0; i <= first_unit; i++) {
        EVT_TRY(
            add_band(options, i > 0 ? lengths[i - 1] : 0,
                     evt_arena_printf(reading->ctx, &reading->spec->arena, "%s-%s",
                                      i > 0 ? edges[i - 1].text.data : "0", edges[i].text.data)));
    }
    options->n_intervals = options->n_bands;
    for (size_t i = first_unit; i < count; i++) {
        int64_t end = i + 1 < count ? lengths[i + 1] : EVT_LONGEST_DURATION + 1;
        EVT_TRY(add_units(reading, options, edges[i].text.data, lengths[i], end));
    }
    /* After a unit has come n times, which is at most nine, under 1 / (n + 1) of the gap is left.
     * So a gap takes at most nine tokens for each digit. */
    options->most_gap_tokens = 1;
    for (int64_t left = EVT_LONGEST_DURATION / lengths[first_unit]; left > 0; left /= 10)
        options->most_gap_tokens += 9;
    return EVTOK_OK;
}

evtok_status evt_read_gap_edges(evt_reading *reading, evt_stream_options *options) {
    const evt_node *edges;
    size_t count;
    EVT_TRY(check_others(reading, options));
    EVT_TRY(evt_take_list(reading, &edges, &count, options->gap_edges));
    if (count == 0 || count > MOST_EDGES) {
        return EVT_REFUSE(
            reading, options->gap_edges,
            "'gap_edges' must list from 1 to %d lengths of time, as in [5min, 1h, 1d]", MOST_EDGES);
    }
    int64_t lengths[MOST_EDGES] = {0};
    EVT_TRY(read_edges(reading, lengths, edges, count));
    options->band_starts = evt_spec_alloc(reading, count + MOST_MULTIPLES, sizeof(int64_t));
    options->band_names =
        (const char **)evt_spec_alloc(reading, count + MOST_MULTIPLES, sizeof(const char *));
    if (!options->band_starts || !options->band_names) return EVTOK_NO_MEMORY;
    return add_bands(reading, options, edges, lengths, count);
}

double evt_default_gap_length(const evt_stream_options *options, size_t band) {
    double low = (double)options->band_starts[band] / EVT_SECOND;
    if (band >= options->n_intervals) return low;
    double high = (double)options->band_starts[band + 1] / EVT_SECOND;
    return band == 0 ? high / 2 : sqrt(low * high);
}
