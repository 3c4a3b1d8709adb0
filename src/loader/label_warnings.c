#include "loader/label_warnings.h"

/* A label is far outside the years of the data if it misses them by more than this. */
#define MARGIN (92 * EVT_DAY)

/* With the hour that a day gains when the clocks go back. */
#define LONGEST_DAY (EVT_DAY + 3600 * EVT_SECOND)

static bool is_far(const evtok_sampler *sampler, int64_t time) {
    evt_time_span span = sampler->dataset->manifest.span;
    return span.known && (time < span.first - MARGIN || time > span.last + MARGIN);
}

int64_t evt_count_far_labels(const evtok_sampler *sampler) {
    int64_t count = 0;
    for (size_t i = 0; i < EVT_N_ITEMS(sampler->labels); i++)
        count += is_far(sampler, sampler->labels.data[i].time.microseconds);
    return count;
}

/* The earliest and the latest time that a sample is asked for at. */
static evt_time_span times_asked(const evtok_sampler *sampler) {
    if (!sampler->labelled)
        return (evt_time_span){
            .known = true, .first = sampler->windows.now, .last = sampler->windows.now};
    evt_time_span span = {.known = true, .first = INT64_MAX, .last = INT64_MIN};
    for (size_t i = 0; i < EVT_N_ITEMS(sampler->labels); i++) {
        int64_t time = sampler->labels.data[i].time.microseconds;
        if (time < span.first) span.first = time;
        if (time > span.last) span.last = time;
    }
    return span;
}

/* What messages call one of those. */
static const char *noun_of(const evtok_sampler *sampler) {
    return sampler->has_at ? "prediction time" : "label";
}

static bool has_event_within(const evt_outline *outline, int64_t after, int64_t until) {
    for (size_t i = outline->n_events; i-- > outline->n_static;) {
        double seconds = outline->times ? 0 : outline->seconds[i];
        if (outline->times ? outline->times[i] <= after : seconds <= (double)after / EVT_SECOND)
            return false;
        if (outline->times ? outline->times[i] <= until : seconds <= (double)until / EVT_SECOND)
            return true;
    }
    return false;
}

static evtok_status search_training(evt_context *ctx, bool *found, const evtok_sampler *sampler,
                                    int64_t after, int64_t until) {
    const evt_manifest *manifest = &sampler->dataset->manifest;
    evt_held_group held = {0};
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; i < manifest->n_shards; i++) {
        size_t n_groups = manifest->shards[i].split == 0 ? manifest->shards[i].n_groups : 0;
        for (size_t group = 0; status == EVTOK_OK && !*found && group < n_groups; group++) {
            status =
                evt_dataset_hold_group(ctx, &held, sampler->dataset, &sampler->outlined, i, group);
            for (size_t row = 0; status == EVTOK_OK && !*found && row < held.rows.count; row++) {
                evt_outline outline = evt_sampler_outline(sampler, &held.rows, row);
                *found = has_event_within(&outline, after, until);
            }
            evt_held_group_release(&held, true);
        }
    }
    evt_held_group_release(&held, false);
    return status;
}

static evtok_status warn_of_late_fit(evt_context *ctx, const evtok_sampler *sampler,
                                     const evtok_options *options) {
    const evt_manifest *manifest = &sampler->dataset->manifest;
    int64_t midnight = sampler->dataset->tokenizer->times.fitted_until;
    if (midnight == EVT_NO_TIME) return EVTOK_OK;
    int64_t earliest = times_asked(sampler).first;
    /* The last fitted event that the floor lets a tokenizer tell of is between these two. */
    int64_t sure = midnight - LONGEST_DAY;
    int64_t until = manifest->fit_until < midnight ? manifest->fit_until : midnight;
    /* Fitting on the period that is trained on is what a split in time is for. */
    bool trained_on = manifest->split_kind == EVT_BY_TIME && sampler->windows.period.until > sure &&
                      !sampler->all_splits &&
                      strcmp(manifest->splits[sampler->split].name, "train") == 0;
    if (earliest >= until || trained_on) return EVTOK_OK;
    bool found = earliest <= sure;
    if (!found) EVT_TRY(search_training(ctx, &found, sampler, earliest, until));
    if (found) {
        evt_warn(options,
                 "the tokenizer was fitted on events after the first %s, %s, so its vocabulary "
                 "and bins know some of the %s' future; fit it with `fit_until` at that time, "
                 "or split `by: time`",
                 noun_of(sampler), evt_time_text(earliest).text,
                 sampler->has_at ? "samples" : "labels");
    }
    return EVTOK_OK;
}

static bool left_any_out(const evt_manifest *manifest, evt_reason reason) {
    for (size_t i = 0; i < manifest->n_sources; i++) {
        if (manifest->sources[i].left_out[reason] > 0) return true;
    }
    return false;
}

static void warn_of_absent(const evtok_sampler *sampler, const evtok_options *options) {
    const evt_manifest *manifest = &sampler->dataset->manifest;
    /* A split in time lacks those that start later, and no row of theirs counts as left out. */
    bool by_time = manifest->split_kind == EVT_BY_TIME;
    bool too_few = left_any_out(manifest, EVT_LEFT_MIN_EVENTS) ||
                   (by_time && sampler->dataset->tokenizer->spec->limits.min_events > 0);
    const char *rows = sampler->has_at ? "rows of `at` are of" : "labels are of";
    evt_warn(options, "%s of %s %s entities that %s%s", evt_count(sampler->no_entity).text,
             evt_count(sampler->n_labels).text, sampler->labelled ? rows : "`entities` are",
             by_time ? "have no history by the end of this split" : "the dataset lacks",
             too_few ? "; `min_events` left some out for having few events, later ones too, so "
                       "build with `min_events: 0`"
                     : "");
}

static void warn_of_far_times(const evtok_sampler *sampler, const evtok_options *options) {
    const evt_manifest *manifest = &sampler->dataset->manifest;
    int64_t far = sampler->labelled ? sampler->far : is_far(sampler, sampler->windows.now);
    int64_t latest = times_asked(sampler).last;
    if (far > 0) {
        evt_warn(options,
                 "%s of %s %ss lie far outside the events, which are of the years %d to %d; check "
                 "their times, and the build's `until` and `fit_until`",
                 evt_count(far).text, evt_count(sampler->labelled ? sampler->n_labels : 1).text,
                 noun_of(sampler), (int)evt_year_of(manifest->span.first),
                 (int)evt_year_of(manifest->span.last));
    } else if (sampler->has_at && latest > manifest->until &&
               latest - sampler->windows.lag > manifest->until) {
        evt_warn(options,
                 "`at` reaches %s, but the dataset was cut off at %s, so its entities seem to have "
                 "been idle since; build it with a later `until`",
                 evt_time_text(latest).text, evt_time_text(manifest->until).text);
    }
}

evtok_status evt_warn_of_labels(evt_context *ctx, const evtok_sampler *sampler,
                                const evtok_options *options) {
    const evt_manifest *manifest = &sampler->dataset->manifest;
    bool as_of = sampler->labelled || sampler->has_at;
    /* A build keeps the latest events of the whole history, so which ones it dropped depends on
     * events after a label. */
    if (as_of && left_any_out(manifest, EVT_LEFT_MAX_EVENTS)) {
        evt_warn(options,
                 "`max_events` dropped early events by how many came later, which tells of the "
                 "time after a %s; build without it, and set it for batches",
                 noun_of(sampler));
    }
    if (sampler->no_entity > 0) warn_of_absent(sampler, options);
    if (!as_of) return EVTOK_OK;
    warn_of_far_times(sampler, options);
    return warn_of_late_fit(ctx, sampler, options);
}
