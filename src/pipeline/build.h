/* A build, and its steps. Each step leaves immutable results here for the later ones. */
#ifndef EVT_PIPELINE_BUILD_H
#define EVT_PIPELINE_BUILD_H

#include "group/grouper.h"
#include "group/ranges.h"
#include "scheme/scheme.h"

#define EVT_MIN_MEMORY (64 * EVT_MIB)

/* Set the first two fields and zero the rest. */
typedef struct {
    const evtok_spec *spec;
    const evtok_options *options;
    bool needs_training;
    bool serving; /* Only tables that are given are read, and nothing is spilled. */

    /* From scattering. */
    evt_scratch *scratch;
    evt_layouts layouts;
    evt_survey survey;
    evt_splits splits;
    evt_ledger ledger;
    evt_pile *pile;
    evt_history_rules rules;
    size_t n_shards;
    evt_buffer ranges; /* evt_shard_range[] */

    /* From fitting, or else the caller's. */
    const evtok_tokenizer *tokenizer;
    evtok_tokenizer *fitted, *frozen, *adapted;
} evt_build;

/* Begin a public call whose memory is counted in `memory`. */
evtok_status evt_build_context(evt_context *ctx, evt_memory *memory, evtok_options *options,
                               const evtok_options *given);

/* Read every source once, into the pile. NULL for the folder means the system's. */
evtok_status evt_scatter(evt_context *ctx, evt_build *build, const char *scratch_folder);

/* Gather statistics from the training histories, and merge them into the tokenizer. */
evtok_status evt_fit(evt_context *ctx, evt_build *build);

/* Write the shards and the rest of the dataset into `folder`. */
evtok_status evt_encode(evt_context *ctx, evt_build *build, const char *folder);

/* The same for a scheme that goes by run. */
evtok_status evt_encode_runs(evt_context *ctx, evt_build *build, const char *folder);

/* Encode the tables that `options` gives into `rows`, whose columns are put in `schema`. The
 * context counts no memory. */
evtok_status evt_collect(evt_context *ctx, evt_rows *rows, evt_schema *schema,
                         const evtok_tokenizer *tokenizer, const evtok_spec *spec,
                         const evtok_options *options);

/* Free the build and pass `status` on. If a category has eaten the cap, the message names it. */
evtok_status evt_build_end(evt_context *ctx, evt_build *build, evtok_status status);

/* All five steps, in the caller's context. */
evtok_status evt_build_dataset(evt_context *ctx, const evtok_spec *spec, const char *path,
                               const evtok_options *options);

/* Fail because no row is left for `purpose`, saying where they went. */
evtok_status evt_fail_empty(evt_context *ctx, const evt_ledger *ledger, const char *purpose,
                            const char *cause);

#endif
