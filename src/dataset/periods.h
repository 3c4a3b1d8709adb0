/* The periods of a dataset whose splits are in time. */
#ifndef EVT_DATASET_PERIODS_H
#define EVT_DATASET_PERIODS_H

#include "dataset/manifest.h"
#include "scheme/samples.h"

/* The split's period. Where splits go by entity, it is the whole history. */
static inline evt_split_period evt_period_of(const evt_manifest *manifest, size_t split) {
    return manifest->split_kind == EVT_BY_ENTITY ? EVT_WHOLE_PERIOD
                                                 : manifest->splits[split].period;
}

static inline bool evt_period_ends_later(evt_split_period period, evt_split_period other) {
    return period.after > other.after || period.later < other.later;
}

/* The first of a stored history's events that is in the period. Those before it are context. */
size_t evt_first_own_event(const evt_split_period *period, const evt_outline *outline);

/* Refuse a history that holds anything later than the period, and add up the events in it. */
evtok_status evt_check_period(evt_context *ctx, int64_t *own_events, const evt_split_period *period,
                              const evtok_tokenizer *tokenizer, const evt_rows *rows);

/* For people, such as "after 2024-01-01T00:00:00Z, until 2025-01-01T00:00:00Z". */
typedef struct {
    char text[2 * sizeof(evt_short_text) + sizeof "all but the last , before the last "];
} evt_period_words;
evt_period_words evt_describe_period(const evt_split_period *period);

#endif
