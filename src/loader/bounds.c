#include "loader/bounds.h"

#include "dataset/history.h"

/* The start, the age and the end. */
#define FRAME_TOKENS 3

/* The most tokens of a window that are not its events'. */
static size_t overhead_of(const evtok_sampler *sampler, evt_peaks peaks) {
    return (size_t)peaks.profile + (sampler->sampling->framed ? FRAME_TOKENS : 0);
}

bool evt_has_bounds(const evtok_sampler *sampler, const evt_group_place *place) {
    const evt_window_rules *rules = &sampler->windows;
    evt_peaks peaks = evt_sampler_entry(sampler, place)->peaks;
    /* Only its times tell what a cut-off leaves of a history, or what it takes to close. */
    bool cut_off = sampler->listed || rules->close || rules->since.microseconds != INT64_MIN ||
                   rules->until.microseconds != INT64_MAX || evt_period_has_context(&rules->period);
    if (cut_off || !peaks.known) return false;
    bool has_one_item = rules->kind == EVTOK_LATEST || rules->kind == EVTOK_RANDOM;
    if (has_one_item && sampler->mode == EVT_FIXED) return true;
    return rules->stride == 0 && rules->crops == 0 && (size_t)peaks.event <= rules->event_tokens &&
           overhead_of(sampler, peaks) + (size_t)peaks.event <= rules->length;
}

/* Each window but the last is full: it has `max_events`, or no room for the next event. */
static evt_bounds slide(const evtok_sampler *sampler, evt_peaks peaks, evt_bounds one,
                        size_t events, size_t tokens) {
    const evt_window_rules *rules = &sampler->windows;
    size_t overhead = overhead_of(sampler, peaks), widest = evt_max((size_t)peaks.event, 1);
    size_t least_held = evt_max(rules->length - overhead + 1, widest + 1) - widest;
    size_t by_events = events > rules->events ? (events - 1) / rules->events : 0;
    bool tokens_bind = overhead + evt_min(events, rules->events) * widest > rules->length;
    size_t by_tokens = tokens_bind && tokens > 0 ? (tokens - 1) / least_held : 0;

    evt_bounds out = {1, 1 + by_events + by_tokens, one.size, one.size, tokens};
    if (by_events == 0)
        out.last_size = evt_min(one.size, tokens - by_tokens * least_held + overhead);
    /* Static events count in a framed history's length, but in no window's. */
    if (!sampler->sampling->framed) out.fewest += by_events;
    size_t of_events = tokens - evt_min(tokens, overhead);
    out.fewest = evt_max(out.fewest, (of_events + rules->length - 1) / rules->length);
    return out;
}

evt_bounds evt_bounds_of(const evtok_sampler *sampler, const evt_group_place *place,
                         const evt_rows *rows, size_t row) {
    const evt_window_rules *rules = &sampler->windows;
    size_t events = (size_t)evt_history_int(rows, EVT_LENGTH, row);
    size_t tokens = (size_t)evt_history_int(rows, EVT_N_TOKENS, row);
    size_t size = tokens, likely = tokens, count = 1;
    if (events > rules->events || tokens > rules->length) {
        evt_peaks peaks = evt_sampler_entry(sampler, place)->peaks;
        size_t kept = evt_min(events, rules->events);
        size = evt_min(evt_min(tokens + 1, rules->length),
                       overhead_of(sampler, peaks) + kept * (size_t)peaks.event);
        if (rules->kind == EVTOK_SLIDING)
            return slide(sampler, peaks, (evt_bounds){.size = size}, events, tokens);
        if (rules->kind == EVTOK_PROPORTIONAL)
            count = evt_proportional_windows(rules, events, tokens);
        likely = evt_min(size - evt_min(size, (size_t)peaks.event / 2),
                         events > 0 ? tokens * kept / events : tokens);
        /* A random window may overhang either end. */
        if (rules->kind != EVTOK_LATEST) likely = likely * tokens / evt_max(tokens + likely, 1);
    }
    return (evt_bounds){count, count, size, size, count * likely};
}
