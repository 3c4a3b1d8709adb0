/* What is known of a build's sources. It is settled before any row is read, but for the
 * dictionaries and the row counts, which grow during the read. */
#ifndef EVT_PIPELINE_INPUTS_H
#define EVT_PIPELINE_INPUTS_H

#include "dataset/manifest.h"
#include "read/inspect/handover.h"
#include "scheme/scheme.h"

/* Set the first six fields and zero the rest. */
typedef struct {
    const evtok_spec *spec;
    const evtok_options *options;
    bool serving; /* Only tables that are given are read, and there are no splits. */
    const evt_handover *handover;  /* For a task of a cluster, in place of inspecting. Else NULL. */
    const evtok_tokenizer *parent; /* The one that the fit extends, or NULL. */
    const evt_manifest *stored;    /* Of the dataset that an append adds to. Else NULL. */

    evtok_spec settled; /* The spec with its final cut-offs. Opening points `spec` to this. */
    evt_layouts layouts;
    evt_file_set file_set;
    evt_splits splits;
    evt_history_rules rules;
    evt_row_counter row_counter;
    evt_input_digest *digests; /* For each file, once they are taken. Else NULL. */
    evt_hashed_spans spans;    /* Of the files whose digests take a step of their own. */
    bool all_known;            /* An append has found no input that is new. */
    bool blamed;               /* A step that ran out of memory has said why itself. */
} evt_inputs;

/* Find and inspect every file. `tokenizer` is NULL if one is yet to be fitted. The inputs are freed
 * also after a failure. */
evtok_status evt_inputs_open(evt_context *ctx, evt_inputs *inputs, const evtok_tokenizer *tokenizer,
                             evt_scratch *scratch);
void evt_inputs_free(evt_inputs *inputs);

/* Decide which columns of times are dates, from their cells. */
evtok_status evt_inputs_probe_dates(evt_context *ctx, evt_inputs *inputs);

/* Begin the digests of the files. The read takes those of tables in memory. */
evtok_status evt_inputs_digest(evt_context *ctx, evt_inputs *inputs);

/* After the read: put the spec's rules in `provenance`, and add the digests that are not empty. */
evtok_status evt_inputs_record(evt_context *ctx, evt_provenance *provenance, evt_arena *arena,
                               const evt_inputs *inputs);

/* Whether the scheme's unit has files of its own, for each view. Otherwise units share shards. */
static inline bool evt_units_have_files(const evt_inputs *inputs) {
    return inputs->spec->scheme->unit->names_folders;
}

/* Serving a few rows is quicker without a thread. */
static inline bool evt_runs_on_caller(const evt_inputs *inputs) {
    return inputs->serving && inputs->options->threads <= 1;
}

/* How many workers of that size run at once. They get at most half of what the cap leaves. */
size_t evt_count_workers(const evt_context *ctx, const evtok_options *options, size_t each);

/* After running out of memory: if a category or a lookup has taken it, say so in the message. */
void evt_blame_inputs(evt_context *ctx, const evt_inputs *inputs);

/* Fail because no row is left for `purpose`, saying where they went. */
evtok_status evt_fail_empty(evt_context *ctx, const evt_row_counter *row_counter,
                            const char *purpose, const char *cause);

#endif
