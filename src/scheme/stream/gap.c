#include "scheme/stream/gap.h"

#include <math.h>

/* Units, largest first, and then the interval that holds what is left. */
static size_t spell_by_edges(const evt_stream_model *model, int64_t gap, int32_t *ids) {
    const evt_stream_options *options = model->options;
    size_t count = 0;
    while (gap > 0 && count < options->most_gap_tokens) {
        size_t band = evt_gap_band_of(options, gap);
        ids[count++] = model->gap_ids[band];
        gap = band < options->n_intervals ? 0 : gap - options->band_starts[band];
    }
    return count;
}

size_t evt_spell_gap(const evt_stream_model *model, int64_t gap, int32_t *ids, double *value) {
    const evt_stream_options *options = model->options;
    *value = NAN;
    if (options->n_intervals > 0) return spell_by_edges(model, gap, ids);
    double seconds = (double)gap / EVT_SECOND;
    size_t band = evt_stream_band_of(options, seconds);
    ids[0] = model->gap_ids[band];
    if (!model->gaps) return options->compat ? 0 : 1;
    const evt_coding *coding = &model->gaps[band];
    if (options->continuous) {
        *value = evtok_scale(&coding->scaling, seconds, options->clip_values);
        ids[1] = model->single_ids[EVT_TOKEN_NUM];
    } else {
        size_t bin = evt_coding_index(coding, options, seconds);
        if (options->fused) ids[0] = model->gap_bin_ids[band * ((size_t)options->n_bins + 1) + bin];
        ids[1] = model->bin_ids[bin];
    }
    return options->fused ? 1 : 2;
}
