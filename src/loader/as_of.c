#include "loader/as_of.h"

#include <math.h>

#include "base/hash.h"
#include "dataset/periods.h"
#include "text/duration.h"
#include "text/number.h"

static evtok_status refuse(evt_context *ctx, const char *fault) {
    return EVT_FAIL(ctx, EVTOK_USAGE, "%s", fault);
}

static double seconds_of(int64_t microseconds) {
    return (double)microseconds / EVT_SECOND;
}

static evt_moment just_before(evt_moment time) {
    return (evt_moment){time.microseconds - 1, nextafter(time.seconds, -INFINITY)};
}

static evt_moment earlier_by(evt_moment time, int64_t lag) {
    /* Subtracting doubles rounds, which could take an event at the very cut-off across it. */
    bool exact = time.seconds == seconds_of(time.microseconds);
    int64_t earlier = time.microseconds - lag;
    return (evt_moment){earlier, exact ? seconds_of(earlier) : time.seconds - seconds_of(lag)};
}

evt_window_rules evt_rules_as_of(evt_window_rules rules, evt_moment time) {
    evt_moment known = earlier_by(time, rules.lag);
    if (rules.exclusive) known = just_before(known);
    if (known.microseconds < rules.until.microseconds)
        rules.until.microseconds = known.microseconds;
    if (known.seconds < rules.until.seconds) rules.until.seconds = known.seconds;
    rules.open_ended = true;
    rules.now = time.microseconds;
    return rules;
}

/* ---- The options ---- */

static evtok_status read_moment(evt_context *ctx, evt_moment *out, const evtok_spec *spec,
                                const char *name, const char *text) {
    if (!text) return EVTOK_OK;
    if (!evt_parse_cutoff(ctx, &out->microseconds, evt_str_of(text), spec))
        return EVT_FAIL(ctx, EVTOK_USAGE, "`%s` is '%.80s', and must be " EVT_CUTOFF_FORM, name,
                        text);
    if (!evt_parse_double(evt_str_of(text), &out->seconds))
        out->seconds = seconds_of(out->microseconds);
    return EVTOK_OK;
}

static evtok_status check_combination(evt_context *ctx, const evtok_batching *given) {
    if ((given->labels != NULL) + (given->at != NULL) + (given->at_table != NULL) > 1)
        return refuse(ctx, "a sample has one time, so give only one of `labels` and `at`");
    if (given->entities && (given->labels || given->at_table))
        return refuse(ctx, "a table of labels or of `at` names its own entities; leave out "
                           "`entities`, and filter the table");
    if (given->lag && !evt_is_as_of(given))
        return refuse(ctx, "`lag` is counted back from a sample's time; set `at` or `labels` too");
    if (given->exclusive && !evt_is_as_of(given) && !given->until)
        return refuse(ctx, "there is no cut-off to exclude; set `at`, `labels` or `until`");
    return EVTOK_OK;
}

static evtok_status settle_span(evt_context *ctx, evtok_sampler *self,
                                const evtok_batching *given) {
    evt_window_rules *rules = &self->windows;
    const evtok_spec *spec = self->dataset->tokenizer->spec;
    const evt_manifest *manifest = &self->dataset->manifest;
    rules->since = (evt_moment){INT64_MIN, -INFINITY};
    rules->until = (evt_moment){INT64_MAX, INFINITY};
    EVT_TRY(read_moment(ctx, &rules->since, spec, "since", given->since));
    EVT_TRY(read_moment(ctx, &rules->until, spec, "until", given->until));
    if (rules->since.seconds > rules->until.seconds) return refuse(ctx, "`since` is after `until`");
    rules->open_ended = given->until != NULL;
    rules->enough_static = (size_t)spec->limits.min_events;
    /* A profile that is stored as an event does not count towards `min_events`. */
    if (rules->enough_static > 0) rules->enough_static += evt_spec_has_profile(spec);

    rules->period = evt_period_of(manifest, self->split);
    if (self->all_splits)
        rules->period = (evt_split_period){EVT_NO_TIME, rules->period.until, 0, 0};
    int64_t end = manifest->split_kind == EVT_BY_ENTITY ? manifest->until : rules->period.until;
    rules->now = given->until ? rules->until.microseconds : end;
    if (rules->now == INT64_MAX) rules->now = EVT_NO_TIME;
    rules->exclusive = given->exclusive != 0;
    if (given->until && rules->exclusive) rules->until = just_before(rules->until);
    return EVTOK_OK;
}

static evtok_status settle_lag(evt_context *ctx, evt_window_rules *rules, const char *text) {
    if (!text || evt_parse_duration(evt_str_of(text), &rules->lag)) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE,
                    "`lag` is '%.80s', and must be a length of time such as 90min, 12h or 2d, or "
                    "seconds",
                    text);
}

static evtok_status settle_at(evt_context *ctx, evtok_sampler *self, const char *text) {
    evt_window_rules *rules = &self->windows;
    evt_moment at = {0};
    EVT_TRY(read_moment(ctx, &at, self->dataset->tokenizer->spec, "at", text));
    if (rules->since.seconds > at.seconds) return refuse(ctx, "`since` is after `at`");
    if (at.microseconds <= rules->period.after || at.microseconds > rules->period.until) {
        return EVT_FAIL(
            ctx, EVTOK_USAGE, "`at` is %s, but %s %s", evt_time_text(at.microseconds).text,
            self->all_splits ? "the dataset has only what happened" : "this split is of the time",
            evt_describe_period(&rules->period).text);
    }
    /* Without targets, it makes no difference which events are the period's own. */
    if (self->targets == EVTOK_TARGETS_NONE) rules->period.after = EVT_NO_TIME;
    *rules = evt_rules_as_of(*rules, at);
    return EVTOK_OK;
}

static evtok_status settle_closing(evt_context *ctx, evtok_sampler *self,
                                   const evtok_batching *given) {
    evt_window_rules *rules = &self->windows;
    if (given->close == EVTOK_CLOSE_NONE) return EVTOK_OK;
    const evt_closing *closing = self->sampling->closing;
    if (!closing) {
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "the scheme '%s' has no tokens to `close` a sample with; give the model "
                        "the array `time_since_last_event`",
                        self->dataset->manifest.scheme);
    }
    if (rules->now == EVT_NO_TIME && !self->labelled)
        return refuse(ctx,
                      "`close` states the gap up to a sample's time; set `at` or `labels` too");
    rules->close = (evtok_closing)given->close;
    rules->tokenizer = self->dataset->tokenizer;
    rules->open_ended = true;
    return rules->close == EVTOK_CLOSE_GAP ? EVTOK_OK : closing->check_ages(ctx, rules->tokenizer);
}

evtok_status evt_settle_times(evt_context *ctx, evtok_sampler *sampler,
                              const evtok_batching *batching) {
    EVT_TRY(check_combination(ctx, batching));
    sampler->has_at = batching->at || batching->at_table;
    sampler->listed = evt_table_of(batching) != NULL;
    sampler->labelled = batching->labels || batching->at_table;
    sampler->event_timestamps = batching->event_timestamps != 0;
    if (evt_is_as_of(batching) && !sampler->all_splits &&
        sampler->dataset->manifest.split_kind == EVT_BY_LAST) {
        return refuse(ctx, "a sample's split follows from its entity or its time, and this dataset "
                           "is split `by: last`; take the split 'all', or build it with `by: "
                           "time`, or with shares");
    }
    EVT_TRY(settle_span(ctx, sampler, batching));
    EVT_TRY(settle_lag(ctx, &sampler->windows, batching->lag));
    if (batching->at) EVT_TRY(settle_at(ctx, sampler, batching->at));
    return settle_closing(ctx, sampler, batching);
}

uint64_t evt_hash_as_of(const evtok_sampler *sampler, uint64_t hash) {
    static const int64_t unset[8] = {0};
    const evt_window_rules *rules = &sampler->windows;
    const int64_t options[EVT_COUNT_OF(unset)] = {sampler->all_splits,
                                                  sampler->has_at,
                                                  sampler->has_at ? rules->now : 0,
                                                  sampler->listed && !sampler->labelled,
                                                  sampler->event_timestamps,
                                                  rules->lag,
                                                  rules->exclusive,
                                                  rules->close};
    return memcmp(options, unset, sizeof unset) ? evt_hash(options, sizeof options, hash) : hash;
}
