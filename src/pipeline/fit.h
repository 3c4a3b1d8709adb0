/* Fitting: showing the scheme the training data, in one pass or more, and making the tokenizer. */
#ifndef EVT_PIPELINE_FIT_H
#define EVT_PIPELINE_FIT_H

#include "pipeline/partitions.h"
#include "stats/reach.h"

/* Enough to say why there is nothing to fit on. */
enum {
    EVT_ROWS_IN_NO_SPLIT,
    EVT_ROWS_IN_SPLITS,
    EVT_TRAINING_ROWS,
    EVT_TRAINING_EVENTS,
    EVT_FITTED_EVENTS, /* Those up to `fit_until`. */
    EVT_FIT_COUNTS
};

/* Zeroed means that it has not begun. */
typedef struct {
    const evt_inputs *inputs;
    const evt_scheme_fitting *scheme;
    void *fit;
    size_t n_workers;
    size_t passes;               /* That have ended. */
    evt_row_counter row_counter; /* Only for messages. Encoding does the counting that is kept. */
    evt_floor floor;
    evt_entity_sets *entities; /* For each worker: one set, to tell whether there are two. */
    _Atomic int64_t counts[EVT_FIT_COUNTS];
    evt_draw *latest; /* For each worker: the leaders among the times that the scheme was shown. */
    size_t n_latest;  /* In each list. It is the floor before a single entity could lower it. */
    evt_vocabulary_size vocabulary;
} evt_fitter;

/* Refuse a spec that has no split to fit on. */
evtok_status evt_check_can_fit(evt_context *ctx, const evt_inputs *inputs);

/* Whether the first pass can be made during the read. Otherwise it takes a grouping of its own. */
bool evt_can_fit_while_reading(const evt_inputs *inputs);

/* The fitter is freed also after a failure. */
evtok_status evt_fitter_begin(evt_context *ctx, evt_fitter *fitter, const evt_inputs *inputs,
                              evt_scratch *scratch);
void evt_fitter_free(evt_fitter *fitter);

/* A pass is either of these: the rows of each block, from `first` on, as they are read; or all
 * histories. */
evtok_status evt_fitter_observe_rows(evt_context *ctx, evt_fitter *fitter, size_t worker,
                                     const evt_block *block, size_t first);
evtok_status evt_fitter_scan(evt_context *ctx, evt_fitter *fitter,
                             const evt_partitions *partitions);

/* Write what was observed, which ends the fitter's use; or add what another wrote. */
evtok_status evt_fitter_save(evt_context *ctx, evt_fitter *fitter, evt_serializer *out);
evtok_status evt_fitter_add(evt_context *ctx, evt_fitter *fitter, evt_deserializer *in);

/* Once all data has been seen: refuse an empty fit, and say whether another pass is needed. */
evtok_status evt_fitter_end_pass(evt_context *ctx, evt_fitter *fitter, bool *again);

/* After the last pass. This may spill the partitions, if they have a store. */
evtok_status evt_fitter_finish(evt_context *ctx, evtok_tokenizer **out, evt_fitter *fitter,
                               const evt_partitions *partitions);

#endif
