#include "dataset/periods.h"

#include <stdio.h>

#include "dataset/history.h"
#include "scheme/scheme.h"

size_t evt_first_own_event(const evt_split_period *period, const evt_outline *outline) {
    size_t low = outline->n_static, high = outline->n_events;
    if (period->last > 0) return high - evt_min(high - low, (size_t)period->last);
    while (period->after != EVT_NO_TIME && outline->times && low < high) {
        size_t middle = low + (high - low) / 2;
        if (outline->times[middle] <= period->after) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

evtok_status evt_check_period(evt_context *ctx, int64_t *own_events, const evt_split_period *period,
                              const evtok_tokenizer *tokenizer, const evt_rows *rows) {
    const evt_sampling *sampling = tokenizer->scheme->sampling;
    for (size_t row = 0; sampling && row < rows->count; row++) {
        evt_outline outline = sampling->outline(tokenizer, rows, row);
        *own_events += (int64_t)(outline.n_events - evt_first_own_event(period, &outline));
        bool timed = outline.times && outline.n_events > outline.n_static;
        int64_t last = timed ? outline.times[outline.n_events - 1] : EVT_NO_TIME;
        int64_t until = timed && period->later > 0 ? last : period->until;
        if (last > until ||
            (outline.n_milestones > 0 && outline.milestones[outline.n_milestones - 1] > until)) {
            return evt_history_fail(ctx, EVTOK_INVALID, evt_history_entity(rows, row),
                                    "has a time after the end of its split");
        }
    }
    return EVTOK_OK;
}

evt_period_words evt_describe_period(const evt_split_period *period) {
    evt_period_words words = {"all of the time"};
    char *text = words.text;
    size_t size = sizeof words.text;
    evt_short_text last = evt_count(period->last), later = evt_count(period->later);
    evt_short_text after = evt_time_text(period->after), until = evt_time_text(period->until);
    if (period->last > 0 && period->later > 0) {
        (void)snprintf(text, size, "the %s before the last %s", last.text, later.text);
    } else if (period->last > 0) {
        (void)snprintf(text, size, "the last %s", last.text);
    } else if (period->later > 0) {
        (void)snprintf(text, size, "all but the last %s", later.text);
    } else if (period->after != EVT_NO_TIME && period->until != INT64_MAX) {
        (void)snprintf(text, size, "after %s, until %s", after.text, until.text);
    } else if (period->after != EVT_NO_TIME) {
        (void)snprintf(text, size, "after %s", after.text);
    } else if (period->until != INT64_MAX) {
        (void)snprintf(text, size, "until %s", until.text);
    }
    return words;
}
