/* What a scheme does to fit a tokenizer.
 *
 * Workers show it the training data at the same time, in any order. It gathers statistics that add
 * up to the same whoever saw what, and at the end writes the tokenizer from their sum.
 *
 * To read a row, take the layout of its source, `layouts->sources[evt_row_source(row)]`. That has a
 * slot for each declared column, which gives the `column` of the block. A category's cell is a code
 * in `layouts->dictionaries[slot->dictionary]`. Codes vary from run to run, so ids must come from
 * the values, such as by sorting them. */
#ifndef EVT_SCHEME_FITTING_H
#define EVT_SCHEME_FITTING_H

#include "group/history.h"
#include "scheme/tokenizer.h"
#include "stats/vocabulary_size.h"
#include "store/scratch.h"

typedef struct {
    const evt_layouts *layouts;
    evt_scratch *scratch;
    size_t n_workers;
    size_t memory; /* What statistics may hold before they spill. */
    const evtok_options *options;
    const evt_splits *splits;
    /* The privacy floor. Observe by the value that it has at first, and finish by the one that it
     * has then: the default falls to 1 once training turns out to have a single entity. */
    const evt_floor *floor;
    evt_vocabulary_size *vocabulary; /* For finishing to add to. */
    const evtok_tokenizer *parent;   /* The one to extend, or NULL. See extension.h. */
} evt_fit_setting;

/* Up to EVT_VECTOR training rows of a block. */
typedef struct {
    const evt_block *block;
    const uint32_t *rows; /* Their indices in it. */
    /* For each, random bits to sample by, which depend on neither the threads nor the files. In the
     * first pass they are the same for rows of one entity and time; in later passes they are not.
     */
    const uint64_t *seeds;
    size_t count;
} evt_training_rows;

typedef struct {
    /* `setting` lasts only for the call, but what it points to outlives the fit. `*fit` must be
     * set, and is destroyed also after a failure, unless it is NULL. */
    evtok_status (*create)(evt_context *ctx, void **fit, const evt_fit_setting *setting);
    void (*destroy)(void *fit);

    /* A scheme has one of these two. Rows are usually observed while they are being read, which
     * spares a grouping. The dictionaries are then still growing, and must not be looked at.
     * Histories are observed after the read. Either way, the scheme sees only the training split,
     * up to `fit_until`. `worker` is below `n_workers`, and is in one call at a time. */
    evtok_status (*observe_rows)(evt_context *ctx, void *fit, size_t worker,
                                 const evt_training_rows *rows);
    evtok_status (*observe_histories)(evt_context *ctx, void *fit, size_t worker,
                                      const evt_history *histories, size_t count);

    /* Optional. After a pass over all data: say whether another is needed. */
    evtok_status (*end_pass)(evt_context *ctx, void *fit, bool *again);

    /* After the last pass: write the scheme's entries of the stored tokenizer, into a map that the
     * caller opens and closes. The keys "format", "format_version" and "spec" are taken. The
     * dictionaries also hold the values of other splits, so write only what was observed. */
    evtok_status (*finish)(evt_context *ctx, void *fit, evt_json *json);

    /* Optional, as a pair: without them, a cluster needs a saved tokenizer.
     * On a cluster, each task saves what it observed, and another process adds all of that to a fit
     * of its own. Its dictionaries with `names` are the task's, unless that observed rows as it
     * read them. The others have other codes, and lack values once they are full. A fit that was
     * added to may be saved in its turn. */
    evtok_status (*save)(evt_context *ctx, void *fit, evt_serializer *out);
    evtok_status (*add_saved)(evt_context *ctx, void *fit, evt_deserializer *in);
} evt_scheme_fitting;

#endif
