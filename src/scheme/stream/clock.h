/* Gaps, calendar milestones and ages. `local` times are on the wall clock of the spec's zone. */
#ifndef EVT_SCHEME_STREAM_CLOCK_H
#define EVT_SCHEME_STREAM_CLOCK_H

#include "scheme/stream/options.h"

#define EVT_MAX_AGE 120
#define EVT_MAX_MILESTONE 53

typedef struct {
    int index;     /* In its token: the week, the month, the weekday or the shift. */
    int64_t epoch; /* Equal for times within one period. */
} evt_milestone;

typedef struct {
    uint32_t first, last;
} evt_index_range;

/* The indices that a period's tokens have. */
evt_index_range evt_milestones_of(evt_period period);

evt_milestone evt_milestone_at(const evt_stream_options *options, evt_period period, int64_t local);

static inline int evt_top_age(const evt_stream_options *options) {
    return options->max_age >= 0 ? (int)options->max_age : EVT_MAX_AGE;
}

/* From 0 to the top age, or else -1. Under a `max_age`, that is also the age of anyone older. */
int evt_age_at(const evt_stream_options *options, int64_t local_birth, int64_t local);

#endif
