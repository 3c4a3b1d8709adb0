#include "scheme/stream/elapsed.h"

#include <math.h>

#include "text/duration.h"

int64_t evt_time_of_step(const evt_stream_model *model, const evt_step *step, double value) {
    if (!step->of_gap) return 0;
    double seconds = step->fixed_band > 0 ? model->gap_lengths[step->fixed_band - 1]
                                          : evt_number_of_step(model, step, value);
    double gap = nearbyint(seconds * EVT_SECOND);
    if (!(gap > 0)) return 0;
    return gap < (double)EVT_LONGEST_DURATION ? (int64_t)gap : EVT_LONGEST_DURATION;
}

evtok_status evt_need_gaps_in_ids(evt_context *ctx, const evt_stream_model *model) {
    if (!model->options->continuous || model->gap_lengths) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE,
                    "this continuous tokenizer keeps the length of a gap in a value, and not in an "
                    "id; give the values too, or fit one with `gap_edges`");
}

static evtok_status add_up(evt_walk *walk, int64_t *elapsed, const evtok_sequence *sequence) {
    if (!sequence->values && sequence->count > 0)
        EVT_TRY(evt_need_gaps_in_ids(walk->ctx, walk->model));
    int64_t clock = 0;
    bool ended = false;
    for (int64_t i = 0; i < sequence->count; i++) {
        evt_step step;
        evt_walk_time_step(walk, &step, sequence->ids[i]);
        evt_token_kind kind = step.token.kind;
        ended = (ended || kind == EVT_TOKEN_EOS) && kind != EVT_TOKEN_SOS;
        if (kind == EVT_TOKEN_SOS) clock = 0;
        if (step.of_gap && !ended) {
            clock +=
                evt_time_of_step(walk->model, &step, sequence->values ? sequence->values[i] : NAN);
            if (clock > EVT_LONGEST_DURATION) clock = EVT_LONGEST_DURATION;
        }
        elapsed[i] = clock;
    }
    return EVTOK_OK;
}

evtok_status evtok_stream_elapsed(int64_t *elapsed, const evtok_tokenizer *tokenizer,
                                  const evtok_sequence *sequence, evtok_error *error) {
    evt_context ctx = {0};
    evt_walk walk;
    evtok_status status = evt_walk_begin(&walk, &ctx, tokenizer, sequence);
    if (status == EVTOK_OK) status = add_up(&walk, elapsed, sequence);
    evt_walk_free(&walk);
    return evt_context_end(&ctx, status, error);
}
