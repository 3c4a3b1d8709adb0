#include "group/periods.h"

/* How many of the events are not after `time`. */
static uint32_t count_until(const evt_sorter *sorter, const uint32_t *events, uint32_t count,
                            int64_t time) {
    uint32_t low = 0, high = count;
    if (time == INT64_MAX) return count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (sorter->times[events[middle]] <= time) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static uint32_t without(uint32_t count, int64_t fewer) {
    return count > fewer ? count - (uint32_t)fewer : 0;
}

/* `min_events` is of the whole history, or else an entity could be tested and never trained on. */
static evt_cut cut_by_count(const evt_history_rules *rules, const evt_split_period *period,
                            uint32_t count, uint32_t n_static) {
    if (count < rules->min_events) {
        bool counts_here = period->last == 0;
        return (evt_cut){count, 0, counts_here ? EVT_CUT_TOO_SHORT : EVT_CUT_ELSEWHERE};
    }
    uint32_t timed = without(count - n_static, period->later);
    uint32_t context = period->last > 0 ? without(timed, period->last) : 0;
    bool kept = timed > 0 || (count == n_static && period->last == 0);
    return (evt_cut){n_static + timed, n_static + context, kept ? EVT_CUT_KEPT : EVT_CUT_ELSEWHERE};
}

static evt_split_period period_of(const evt_history_rules *rules) {
    return evt_splits_in_time(rules) ? rules->splits->list[rules->period].period : EVT_WHOLE_PERIOD;
}

evt_cut evt_cut_events(const evt_history_rules *rules, const evt_sorter *sorter,
                       const uint32_t *events, uint32_t count, bool has_profile) {
    const evt_limits *limits = &rules->layouts->spec->limits;
    evt_split_period period = period_of(rules);
    if (rules->fitting) period.until = limits->fit_until;
    uint32_t known = count_until(sorter, events, count, period.until);
    if (rules->splits && rules->splits->kind == EVT_BY_LAST) {
        evt_cut cut =
            cut_by_count(rules, &period, count, count_until(sorter, events, count, EVT_NO_TIME));
        if (known < cut.count) cut.count = known;
        if (cut.count == 0 && !has_profile) cut.verdict = EVT_CUT_ELSEWHERE;
        return cut;
    }

    if (known >= rules->min_events && (known > 0 || has_profile)) {
        uint32_t before =
            evt_period_has_context(&period) ? count_until(sorter, events, known, period.after) : 0;
        return (evt_cut){known, before >= rules->min_events ? before : 0, EVT_CUT_KEPT};
    }
    /* The first split in time accounts for an entity that none has. */
    bool in_none = count < rules->min_events && !evt_period_has_context(&period);
    return (evt_cut){known, 0, in_none ? EVT_CUT_TOO_SHORT : EVT_CUT_ELSEWHERE};
}

void evt_cut_profile(const evt_history_rules *rules, const evt_history *history) {
    const evt_row *profile = history->profile;
    if (!profile) return;
    evt_split_period period = period_of(rules);
    int64_t until = period.until;
    if ((period.later > 0 || rules->ends_at_last_event) && history->n_events > 0)
        until = evt_row_time(&history->events[history->n_events - 1]);
    const evt_layout *layout = &rules->layouts->sources[evt_row_source(profile)];
    for (const evt_slot *slot = layout->slots; slot < layout->slots + layout->n_slots; slot++) {
        if (slot->purpose == EVT_AS_TIME && evt_row_int(profile, slot->column) > until)
            ((int64_t *)profile->block->columns[slot->column])[profile->index] = EVT_NO_TIME;
    }
}

size_t evt_count_own_events(const evt_split_period *period, const evt_history *history) {
    size_t most =
        period->last > 0 ? evt_min((size_t)period->last, history->n_events) : history->n_events;
    size_t count = 0;
    while (count < most &&
           evt_row_time(&history->events[history->n_events - 1 - count]) > period->after)
        count++;
    return count;
}
