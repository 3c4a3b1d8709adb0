/* Turning histories into rows, in the layout that a spec asks for. Building and serving both come
 * here, which is why they agree. */
#ifndef EVT_SCHEME_ENCODING_H
#define EVT_SCHEME_ENCODING_H

#include "scheme/scheme.h"

typedef struct {
    const evtok_tokenizer *tokenizer;
    const evt_survey *survey;
    evt_schema histories; /* Of the history layout. */
    evt_schema stored;    /* Of the spec's layout. */
    bool flat;
    size_t expansion; /* About the most bytes of stored rows for a byte of records. */

    void *encoder;
    evt_flattening flattening;
    int64_t *first_rows;
    evt_rows *single; /* For each worker: a history on its way to being flattened. */
    size_t n_workers;
} evt_encoding;

/* After the read, whose `survey` and `ledger` these are. `encoding` starts zeroed, and is freed
 * also after a failure. */
evtok_status evt_encoding_make(evt_context *ctx, evt_encoding *encoding,
                               const evtok_tokenizer *tokenizer, const evt_survey *survey,
                               const evt_ledger *ledger, size_t n_shards, size_t n_workers);
void evt_encoding_free(evt_encoding *encoding);

/* Append a history to rows that were begun with the `stored` schema. For a run, that is the
 * histories of its first view. */
evtok_status evt_encode_history(evt_context *ctx, const evt_encoding *encoding, size_t worker,
                                const evt_history *history, evt_rows *rows, evt_tally *tallies);

/* What the workers noted for the warnings, on its way to another process. */
void evt_encoding_save(evt_wire_out *out, const evt_encoding *encoding);
evtok_status evt_encoding_add_saved(evt_context *ctx, const evt_encoding *encoding,
                                    evt_wire_in *in);

/* Tell of what left no trace in the rows. `tallies` are those of all splits together. */
void evt_encoding_warn(const evt_encoding *encoding, const evt_tally *tallies,
                       const evtok_options *options);

#endif
