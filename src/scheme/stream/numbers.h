/* Fitting the levels, the bins or the scaling of groups, under the privacy floor. */
#ifndef EVT_SCHEME_STREAM_NUMBERS_H
#define EVT_SCHEME_STREAM_NUMBERS_H

#include "base/parallel.h"
#include "scheme/stream/coding.h"
#include "scheme/stream/fit.h"

/* Set the first four, and zero the rest. */
typedef struct {
    uint32_t group;
    evtok_distribution distribution; /* The identity, for a choice. */
    bool may_have_levels;
    bool only_mean; /* In place of a coding. */

    bool fitted; /* False if no number lies within what enough entities reach. */
    bool sound;  /* False if a parameter could not be computed. */
    evt_coding coding;
    double mean;
    int64_t n_held; /* Levels that the floor left out, and cuts that it moved in. */
} evt_number_fit;

/* Set `fit`, and zero the rest. The codings last until it is freed. */
typedef struct {
    evt_stream_fit *fit;
    evt_arena *arenas; /* For each worker. */
    evt_meter meter;
    evt_number_fit *tasks;
} evt_number_fitter;

/* Each group can be fitted once, after evt_groups_collect(). */
evtok_status evt_fit_numbers(evt_context *ctx, evt_number_fitter *fitter, evt_number_fit *tasks,
                             size_t count);

void evt_number_fitter_free(evt_number_fitter *fitter);

#endif
