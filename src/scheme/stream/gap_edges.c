#include "scheme/stream/gap_edges.h"

#include <inttypes.h>
#include <math.h>

#include "text/duration.h"

/* The longest duration has 18 digits in microseconds. */
#define MOST_MULTIPLES 18
#define MOST_EDGES (EVT_MAX_BANDS - MOST_MULTIPLES)

static evtok_status check_others(evt_reading *reading, const evt_stream_options *options) {
    const evt_node *node = options->gap_edges;
    if (options->compat)
        return EVT_REFUSE(reading, node, "dbtoken has no 'gap_edges'; leave out that or 'compat'");
    if (!options->time_scales && !options->time_scale_names) return EVTOK_OK;
    return EVT_REFUSE(reading, node,
                      "'gap_edges' takes the place of 'time_scales' and 'time_scale_names'; leave "
                      "those out");
}

/* The edge ends the interval `band`, and starts the next band. */
static evtok_status read_edge(evt_reading *reading, evt_stream_options *options, size_t band,
                              const evt_node *edge, const char *before) {
    int64_t *starts = options->band_starts;
    if (!evt_parse_duration(edge->text, &starts[band + 1])) {
        return EVT_REFUSE(
            reading, edge,
            "'gap_edges' has '%.*s', which is no length of time " EVT_DURATION_EXAMPLES,
            evt_str_shown(edge->text), edge->text.data);
    }
    if (starts[band + 1] <= starts[band]) {
        return EVT_REFUSE(reading, edge, "'gap_edges' must rise, but %s is no longer than %s",
                          edge->text.data, before);
    }
    options->band_names[band] =
        evt_arena_printf(reading->ctx, &reading->spec->arena, "%s-%s", before, edge->text.data);
    return options->band_names[band] ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static evtok_status add_multiples(evt_reading *reading, evt_stream_options *options,
                                  const char *last) {
    int64_t length = options->band_starts[options->n_intervals];
    options->n_bands = options->n_intervals;
    options->most_gap_tokens = 1;
    for (int64_t times = 1; times <= EVT_LONGEST_DURATION / length; times *= 10) {
        const char *name = times == 1 ? last
                                      : evt_arena_printf(reading->ctx, &reading->spec->arena,
                                                         "%s_x%" PRId64, last, times);
        if (!name) return EVTOK_NO_MEMORY;
        options->band_names[options->n_bands] = name;
        options->band_starts[options->n_bands++] = times * length;
        options->most_gap_tokens += 9;
    }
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
    options->n_intervals = count;
    options->band_starts = evt_spec_alloc(reading, count + MOST_MULTIPLES, sizeof(int64_t));
    options->band_names =
        (const char **)evt_spec_alloc(reading, count + MOST_MULTIPLES, sizeof(const char *));
    if (!options->band_starts || !options->band_names) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        EVT_TRY(read_edge(reading, options, i, &edges[i], i > 0 ? edges[i - 1].text.data : "0"));
    return add_multiples(reading, options, edges[count - 1].text.data);
}

double evt_default_gap_length(const evt_stream_options *options, size_t band) {
    double low = (double)options->band_starts[band] / EVT_SECOND;
    if (band >= options->n_intervals) return low;
    double high = (double)options->band_starts[band + 1] / EVT_SECOND;
    return band == 0 ? high / 2 : sqrt(low * high);
}
