/* Checking the options of a sampler. */
#include <math.h>

#include "loader/as_of.h"
#include "scheme/scheme.h"

#define DEFAULT_ROWS 32
#define DEFAULT_MIN_LENGTH 16
#define MOST_CROPS 4096

static evtok_status check_ranges(evt_context *ctx, const evtok_batching *given) {
    const struct {
        const char *name;
        int64_t value, most;
    } numbers[] = {
        {"batch_size", given->batch_size, INT32_MAX},
        {"max_tokens", given->max_tokens, INT32_MAX},
        {"buckets", given->buckets, EVTOK_POWER_BUCKETS},
        {"min_length", given->min_length, INT32_MAX},
        {"window", given->window, EVTOK_PROPORTIONAL},
        {"stride", given->stride, INT32_MAX},
        {"max_length", given->max_length, INT32_MAX},
        {"max_events", given->max_events, INT32_MAX},
        {"max_event_tokens", given->max_event_tokens, INT32_MAX},
        {"max_profile_tokens", given->max_profile_tokens, INT32_MAX},
        {"max_milestones", given->max_milestones, INT32_MAX},
        {"targets", given->targets, EVTOK_TARGETS_MASKED},
        {"format", given->format, EVTOK_HF_KEYWORDS},
        {"close", given->close, EVTOK_CLOSE_GAP},
        {"shuffle_groups", given->shuffle_groups, INT32_MAX},
        {"crops", given->crops, MOST_CROPS},
        {"min_crop_events", given->min_crop_events, INT32_MAX},
        {"padding_side", given->padding_side, EVTOK_PAD_LEFT},
    };
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (numbers[i].value >= 0 && numbers[i].value <= numbers[i].most) continue;
        return EVT_FAIL(ctx, EVTOK_USAGE, "`%s` is %s, and cannot be negative or above %s",
                        numbers[i].name, evt_count(numbers[i].value).text,
                        evt_count(numbers[i].most).text);
    }
    return EVTOK_OK;
}

static evtok_status refuse(evt_context *ctx, const char *fault) {
    return EVT_FAIL(ctx, EVTOK_USAGE, "%s", fault);
}

static evtok_status settle_shapes(evt_context *ctx, evtok_sampler *self,
                                  const evtok_batching *given) {
    size_t rows = (size_t)given->batch_size, tokens = (size_t)given->max_tokens;
    self->bucketing = (evtok_bucketing)given->buckets;
    self->min_length = given->min_length > 0 ? (size_t)given->min_length : DEFAULT_MIN_LENGTH;
    self->mode = self->bucketing ? EVT_BUCKETED : tokens > 0 ? EVT_PACKED : EVT_FIXED;
    self->rows = rows > 0 || tokens > 0 ? rows : DEFAULT_ROWS;
    self->budget = tokens;
    if (given->min_length > 0 && self->mode != EVT_BUCKETED)
        return refuse(ctx, "`min_length` is that of a bucket; set `buckets` too");
    if (self->mode == EVT_BUCKETED && rows > 0 && tokens > 0)
        return refuse(ctx, "with `buckets`, give `batch_size` or `max_tokens`, but not both");
    if (self->mode != EVT_PACKED) return EVTOK_OK;
    self->rows = evt_max(rows, 1);
    self->budget = tokens / self->rows;
    return self->budget > 0
               ? EVTOK_OK
               : refuse(
                     ctx,
                     "`max_tokens` is for all rows of a batch together, and is below `batch_size`");
}

static uint32_t limit_of(int64_t given) {
    return given > 0 ? (uint32_t)given : EVT_NO_LIMIT;
}

/* The default window. `max_tokens` only says what fits on the device, so by itself it must not drop
 * events: long histories get sliding windows. */
static evtok_window window_of(const evtok_batching *given) {
    if (given->window != EVTOK_WINDOW_AUTO) return (evtok_window)given->window;
    if (given->crops > 0) return EVTOK_RANDOM;
    bool one_window = given->max_length > 0 || given->max_events > 0 || evt_is_as_of(given);
    return given->max_tokens > 0 && !one_window ? EVTOK_SLIDING : EVTOK_LATEST;
}

/* A history's crops share a packed row or a bucket, so each gets its part of the budget. */
static evtok_status settle_crops(evt_context *ctx, evtok_sampler *self,
                                 const evtok_batching *given) {
    evt_window_rules *rules = &self->windows;
    size_t crops = (size_t)given->crops;
    rules->crops = (uint32_t)crops;
    rules->min_crop_events = (uint32_t)given->min_crop_events;
    if (crops == 0)
        return given->min_crop_events > 0 ? refuse(ctx, "`min_crop_events` is for `crops`")
                                          : EVTOK_OK;
    if (rules->kind != EVTOK_RANDOM)
        return refuse(ctx, "`crops` are random windows; leave out `window`");
    if (rules->min_crop_events > rules->events)
        return refuse(ctx, "`min_crop_events` is above `max_events`");
    if (self->budget > 0 && self->budget < crops)
        return refuse(ctx,
                      "a history's `crops` share a row, which has no room; raise `max_tokens`");
    if (self->budget > 0) rules->length = (uint32_t)evt_min(rules->length, self->budget / crops);
    size_t whole = (self->rows + crops - 1) / crops * crops;
    if (self->mode == EVT_PACKED || whole == self->rows) return EVTOK_OK;
    self->rows = whole;
    if (given->batch_size == 0) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE,
                    "`batch_size` counts crops, and those of a history stay together; make it a "
                    "multiple of `crops`, such as %zu",
                    whole);
}

static evtok_status settle_windows(evt_context *ctx, evtok_sampler *self,
                                   const evtok_batching *given) {
    evt_window_rules *rules = &self->windows;
    const char *scheme = self->dataset->manifest.scheme;
    *rules = (evt_window_rules){window_of(given),
                                (uint32_t)given->stride,
                                limit_of(given->max_length),
                                limit_of(given->max_events),
                                limit_of(given->max_event_tokens),
                                limit_of(given->max_profile_tokens),
                                .milestones = limit_of(given->max_milestones)};
    if (self->budget > 0 && self->budget < rules->length) rules->length = (uint32_t)self->budget;
    EVT_TRY(settle_crops(ctx, self, given));
    if (given->stride > 0 && given->window != EVTOK_SLIDING)
        return refuse(ctx, "`stride` is for a sliding `window`");
    if (given->labels && rules->kind != EVTOK_LATEST && rules->crops == 0)
        return refuse(ctx, "a label has one sample, so its `window` is the latest");
    if (given->at_table && rules->kind != EVTOK_LATEST && rules->crops == 0)
        return refuse(ctx, "each row of `at` has one sample, so its `window` is the latest");
    if (rules->kind != EVTOK_LATEST && rules->crops == 0 && rules->length == EVT_NO_LIMIT &&
        rules->events == EVT_NO_LIMIT)
        return refuse(ctx, "that `window` needs a size; set `max_length` or `max_events`");
    if (!self->sampling->cuts_events &&
        given->max_event_tokens + given->max_profile_tokens + given->max_milestones > 0)
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "to the scheme '%s' each event is one token, and there is no profile; set "
                        "only `max_length` or `max_events`",
                        scheme);
    if (self->sampling->framed && rules->length < EVT_MIN_FRAMED_LENGTH)
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "a sample of the scheme '%s' needs room for %d tokens; raise `max_length` "
                        "or `max_tokens`",
                        scheme, EVT_MIN_FRAMED_LENGTH);
    return EVTOK_OK;
}

static evtok_status settle_targets(evt_context *ctx, evtok_sampler *self,
                                   const evtok_batching *given) {
    static const evtok_masking pragma = {0.15, 0.1, 0.1, 0.05};
    evtok_targets own = self->sampling->targets;
    self->targets = (evtok_targets)given->targets;
    if (self->targets == EVTOK_TARGETS_AUTO)
        self->targets = evt_is_as_of(given) ? EVTOK_TARGETS_NONE : own;
    if (self->targets != own && self->targets != EVTOK_TARGETS_NONE) {
        return EVT_FAIL(ctx, EVTOK_USAGE, "the scheme '%s' has only the `targets` '%s'",
                        self->dataset->manifest.scheme,
                        own == EVTOK_TARGETS_NEXT ? "next" : "masked");
    }
    if (given->masking && self->targets != EVTOK_TARGETS_MASKED)
        return refuse(ctx, "`masking` is for the `targets` 'masked'");
    self->masking = given->masking ? *given->masking : pragma;
    const double rates[] = {self->masking.token, self->masking.event, self->masking.key,
                            self->masking.unknown};
    for (size_t i = 0; i < sizeof rates / sizeof *rates; i++) {
        if (!(rates[i] >= 0 && rates[i] <= 1))
            return refuse(ctx, "each chance of `masking` must be from 0 to 1");
    }
    return EVTOK_OK;
}

static evtok_status settle_format(evt_context *ctx, evtok_sampler *self,
                                  const evtok_batching *given) {
    self->format = (evtok_batch_format)given->format;
    self->pads_left = given->padding_side == EVTOK_PAD_LEFT;
    if (self->pads_left && !self->sampling->has_lines)
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "the scheme '%s' puts a batch's events end to end, with no padding; leave "
                        "out `padding_side`",
                        self->dataset->manifest.scheme);
    if (self->format == EVTOK_OWN_ARRAYS) return EVTOK_OK;
    if (!self->dataset->tokenizer->only_ids) {
        return refuse(ctx,
                      "a Hugging Face model takes only ids, so the `format` 'hf' needs `scheme: "
                      "stream` with `num_type: discrete`");
    }
    if (given->labels && (self->mode != EVT_FIXED || self->targets != EVTOK_TARGETS_NONE)) {
        return refuse(ctx, "in the `format` 'hf', `labels` are those of a classifier, with one for "
                           "each row; leave out `max_tokens`, `buckets` and `targets`");
    }
    return EVTOK_OK;
}

evtok_status evt_settle_batching(evt_context *ctx, evtok_sampler *sampler,
                                 const evtok_batching *batching) {
    sampler->sampling = sampler->dataset->tokenizer->scheme->sampling;
    if (!sampler->sampling) {
        return EVT_FAIL(ctx, EVTOK_USAGE, "the scheme '%s' has no batches",
                        sampler->dataset->manifest.scheme);
    }
    EVT_TRY(check_ranges(ctx, batching));
    sampler->shuffled = !batching->unshuffled;
    sampler->seed = batching->seed;
    if (!(batching->event_dropout >= 0 && batching->event_dropout < 1))
        return refuse(ctx, "`event_dropout` is a chance, from 0 to below 1");
    sampler->event_dropout = fabs(batching->event_dropout); /* The checksum would tell -0 from 0. */
    EVT_TRY(settle_shapes(ctx, sampler, batching));
    EVT_TRY(settle_windows(ctx, sampler, batching));
    EVT_TRY(settle_targets(ctx, sampler, batching));
    EVT_TRY(evt_settle_times(ctx, sampler, batching));
    return settle_format(ctx, sampler, batching);
}
