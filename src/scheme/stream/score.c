/* The bits that a model spends on a sequence, in a form that compares across ways of tokenizing:
 * a bin's probability, or a scaled value's density, becomes a density in the number's own units. */
#include <math.h>

#include "scheme/stream/walk.h"

#define LN_2 0.6931471805599453
#define SQRT_2 1.4142135623730951
#define LN_SQRT_2_PI 0.9189385332046727
#define NARROWEST_BIN 1e-12

/* Targets are often float32, which may round a clipped value to just inside its bound. */
#define BOUND_SLACK 1e-5

/* One target, and what the model said of it. */
typedef struct {
    double bits, value, mean, deviation;
    bool censored;
} target;

/* EVTOK_BITS_GROUPS for a token that is not counted. */
static evtok_bits_group group_of(const evt_step *step) {
    evt_token_kind kind = step->token.kind;
    if (step->of_gap) return EVTOK_BITS_TIME;
    switch (kind) {
    case EVT_TOKEN_SOS:
    case EVT_TOKEN_PAD:
    case EVT_TOKEN_ROW:
        return EVTOK_BITS_GROUPS;
    case EVT_TOKEN_EOS:
        return EVTOK_BITS_EOS;
    case EVT_TOKEN_MILESTONE:
        return EVTOK_BITS_MILESTONE;
    case EVT_TOKEN_AGE:
        return EVTOK_BITS_AGE;
    case EVT_TOKEN_CLASS:
    case EVT_TOKEN_UNKNOWN_CLASS:
        return EVTOK_BITS_CLASS;
    case EVT_TOKEN_BIN:
    case EVT_TOKEN_NUM:
        return EVTOK_BITS_NUMERIC;
    case EVT_TOKEN_LEVEL:
        return EVTOK_BITS_LEVEL;
    default:
        return evt_token_has_bin(kind) || evt_token_has_level(kind) ? EVTOK_BITS_FUSED
                                                                    : EVTOK_BITS_TEXT;
    }
}

/* The open bins at the ends borrow their neighbours' widths. */
static double width_bits(evt_sorted edges, size_t bin, bool censored) {
    bool outer = bin == 0 || bin >= edges.count;
    if (edges.count < 2 || (outer && censored)) return 0;
    size_t upper = evt_min(evt_max(bin, 1), edges.count - 1);
    return log2(fmax(edges.values[upper] - edges.values[upper - 1], NARROWEST_BIN));
}

/* -log2 of the standard normal mass below `z`. Far out, erfc() underflows and a series takes over.
 */
static double mass_bits(double z) {
    if (z > -30) return -log2(erfc(-z / SQRT_2) / 2);
    double inverse = 1 / (z * z);
    return (z * z / 2 + log(-z) + LN_SQRT_2_PI - log1p(inverse * (3 * inverse - 1))) / LN_2;
}

static double density_bits(const target *at) {
    if (isnan(at->value) || isnan(at->mean)) return 0;
    double z = (at->value - at->mean) / at->deviation;
    return (z * z / 2 + log(at->deviation) + LN_SQRT_2_PI) / LN_2;
}

static double slack_at(double bound) {
    return BOUND_SLACK * fmax(1, fabs(bound));
}

static double scaled_bits(const evtok_scaling *scaling, const target *at) {
    if (at->censored && !isnan(at->mean)) {
        double low = evtok_scale(scaling, scaling->low, false);
        double high = evtok_scale(scaling, scaling->high, false);
        if (at->value <= low + slack_at(low)) return mass_bits((low - at->mean) / at->deviation);
        if (at->value >= high - slack_at(high)) return mass_bits((at->mean - high) / at->deviation);
    }
    return density_bits(at) + log2(evt_scaling_slope(scaling, at->value));
}

/* What the token's number costs, beside its id. */
static double number_bits(const evt_step *step, const target *at) {
    const evt_coding *coding = step->coding;
    evt_token_kind kind = step->token.kind;
    if (coding && coding->kind == EVT_BINS && evt_token_has_bin(kind))
        return density_bits(at) + width_bits(coding->points, step->token.index, at->censored);
    bool may_carry =
        kind == EVT_TOKEN_GAP || kind == EVT_TOKEN_CONCEPT || kind == EVT_TOKEN_CLASS_CONCEPT;
    bool carries = kind == EVT_TOKEN_NUM || (may_carry && !isnan(at->value));
    if (carries && coding && coding->kind == EVT_SCALING) return scaled_bits(&coding->scaling, at);
    return density_bits(at);
}

/* A unit is exact, like a level, and so has no width. */
static double interval_bits(const evt_stream_options *options, const evt_step *step) {
    if (step->fixed_band == 0 || step->fixed_band > options->n_intervals) return 0;
    const int64_t *end = &options->band_starts[step->fixed_band];
    return log2((double)(end[0] - end[-1]) / EVT_SECOND);
}

static void add_target(evtok_bits *totals, const evt_stream_options *options, const evt_step *step,
                       const target *at) {
    evtok_bits_group group = group_of(step);
    if (group == EVTOK_BITS_GROUPS) return;
    totals->raw += at->bits + density_bits(at);
    totals->adjusted[group] += at->bits + number_bits(step, at) + interval_bits(options, step);
    totals->rows += evt_token_opens_fact(step->token.kind);
    totals->tokens++;
}

static evtok_status score(evt_walk *walk, evtok_bits *totals, const evtok_sequence *sequence,
                          const evtok_predictions *said) {
    if (said->count < 0 || said->count > sequence->count || (said->count > 0 && !said->bits) ||
        !said->means != !said->deviations) {
        return EVT_FAIL(walk->ctx, EVTOK_USAGE, "the predictions do not fit the sequence");
    }
    int64_t first = sequence->count - said->count;
    for (int64_t i = 0; i < sequence->count; i++) {
        evt_step step;
        EVT_TRY(evt_walk_step(walk, &step, sequence->ids[i]));
        if (i < first || sequence->ids[i] < 0) continue;
        target at = {said->bits[i - first], sequence->values ? sequence->values[i] : NAN,
                     said->means ? said->means[i - first] : NAN,
                     said->deviations ? said->deviations[i - first] : NAN, said->censored != 0};
        add_target(totals, walk->model->options, &step, &at);
    }
    return EVTOK_OK;
}

evtok_status evtok_stream_score(evtok_bits *totals, const evtok_tokenizer *tokenizer,
                                const evtok_sequence *sequence,
                                const evtok_predictions *predictions, evtok_error *error) {
    evt_context ctx = {0};
    evt_walk walk;
    evtok_status status = evt_walk_begin(&walk, &ctx, tokenizer, sequence);
    if (status == EVTOK_OK) status = score(&walk, totals, sequence, predictions);
    evt_walk_free(&walk);
    return evt_context_end(&ctx, status, error);
}
