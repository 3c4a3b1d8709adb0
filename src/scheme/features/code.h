/* Turning a row into ids and typed entries. */
#ifndef EVT_SCHEME_FEATURES_CODE_H
#define EVT_SCHEME_FEATURES_CODE_H

#include "scheme/features/encoder.h"

/* One worker, at work on one run. */
typedef struct {
    const evt_features_encoder *encoder;
    evt_writer *writer;
    evt_features_worker *own;
    evt_str name;
    size_t split;
} evt_run_worker;

static inline evt_field_counts *evt_counts_in(const evt_run_worker *run, size_t split) {
    return run->writer->field_counts + split * run->encoder->n_counted_fields;
}

/* Append the run's event at that index to the records of the worker's segment, and leave the leaves
 * that it names entities with in the worker's `references`. */
evtok_status evt_code_event(evt_context *ctx, const evt_run_worker *run, const evt_row *row,
                            uint32_t index, evt_coded_event **out);

evtok_status evt_refuse_repeated_seq(evt_context *ctx, const evt_features_encoder *encoder,
                                     int64_t seq, uint64_t first_origin, uint64_t second_origin);

#endif
