#include "scheme/stream/closing.h"

#include <math.h>

size_t evt_spell_gap_between(const evtok_tokenizer *tokenizer, int64_t last, int64_t now,
                             int32_t *ids, double *value) {
    const evt_stream_model *model = tokenizer->model;
    const evt_zone *zone = tokenizer->spec->zone;
    *value = NAN;
    if (last == EVT_NO_TIME || now <= last) return 0;
    /* dbtoken reads the wall clock, which can go back. */
    int64_t gap = model->options->compat
                      ? evt_zone_to_local(zone, now) - evt_zone_to_local(zone, last)
                      : now - last;
    return gap > 0 ? evt_spell_gap(model, gap, ids, value) : 0;
}

static size_t gap_size(const evtok_tokenizer *tokenizer, int64_t last, int64_t now) {
    evt_closing_tokens tokens;
    return evt_spell_gap_between(tokenizer, last, now, tokens.gap, &tokens.value);
}

static evtok_status refuse_ages(evt_context *ctx) {
    return EVT_FAIL(ctx, EVTOK_USAGE,
                    "`close` states the age at a sample's time, which takes the date of birth; fit "
                    "with `tokenizer: {keep_birth: true}`, or set `close` to 'gap'");
}

/* Birth rows show only in the data, so evt_close_sample() looks out for those. */
static evtok_status check_ages(evt_context *ctx, const evtok_tokenizer *tokenizer) {
    const evt_stream_model *model = tokenizer->model;
    bool lacks_births =
        !model->options->keep_birth && evt_spec_has_role(tokenizer->spec, EVT_BIRTH);
    return lacks_births ? refuse_ages(ctx) : EVTOK_OK;
}

const evt_closing evt_stream_closing = {gap_size, check_ages};

evtok_status evt_close_sample(evt_context *ctx, evt_closing_tokens *out,
                              const evtok_tokenizer *tokenizer, const evt_sample *sample,
                              const evt_outline *outline, int32_t stated) {
    const evt_stream_model *model = tokenizer->model;
    const evt_zone *zone = tokenizer->spec->zone;
    evt_window window = sample->window;
    out->gap_size = evt_spell_gap_between(tokenizer, sample->last_event_time, window.now, out->gap,
                                          &out->value);
    out->age = EVT_NO_ID;
    if (window.close != EVTOK_CLOSE_GAP_AND_AGE) return EVTOK_OK;
    if (!model->options->keep_birth && stated != EVT_NO_ID) return refuse_ages(ctx);
    if (!window.knows_birth || !outline->birth || !evt_time_in_range(*outline->birth))
        return EVTOK_OK;
    int age = evt_age_at(model->options, evt_zone_to_local(zone, *outline->birth),
                         evt_zone_to_local(zone, window.now));
    if (age >= 0 && model->age_ids[age] != stated) out->age = model->age_ids[age];
    return EVTOK_OK;
}
