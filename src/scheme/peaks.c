/* The most tokens of an event and of a profile in some rows. */
#include "scheme/scheme.h"

static int32_t longest_event(const evt_outline *outline) {
    int32_t longest = outline->offsets ? 0 : 1;
    for (size_t i = 0; outline->offsets && i < outline->n_events; i++) {
        int32_t size = outline->offsets[i + 1] - outline->offsets[i];
        longest = size > longest ? size : longest;
    }
    return longest;
}

evt_peaks evt_peaks_of(const evtok_tokenizer *tokenizer, const evt_rows *rows) {
    const evt_sampling *sampling = tokenizer->scheme->sampling;
    const int32_t *step = NULL;
    for (size_t i = 0; sampling && sampling->cuts_events && i < rows->schema->count; i++) {
        if (rows->schema->fields[i].shape == EVT_OFFSETS && rows->columns[i].form == EVT_STEPS)
            step = rows->columns[i].values.data;
    }
    evt_peaks peaks = {.known = sampling != NULL};
    for (size_t row = 0; peaks.known && row < rows->count; row++) {
        evt_outline outline = sampling->outline(tokenizer, rows, row);
        int64_t profile = (int64_t)(outline.profile_tokens + outline.n_milestones);
        int64_t event = outline.n_events == 0 ? 0 : step ? *step : longest_event(&outline);
        if (profile == 0 && outline.n_events == outline.n_static) return (evt_peaks){0};
        if (profile > peaks.profile) peaks.profile = profile;
        if (event > peaks.event) peaks.event = event;
    }
    return peaks;
}
