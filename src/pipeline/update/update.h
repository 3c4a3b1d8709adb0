/* What a plan holds when it changes a dataset that exists.
 *
 * An append reads and encodes its new rows as a build does. Where units have files of their own,
 * those are the new shards. Otherwise they go to files aside, and a rewrite merges them into the
 * stored shards. An erasure is only a rewrite. Either then lists the shards that it has left alone
 * beside the new ones, and commits as a build does. */
#ifndef EVT_PIPELINE_UPDATE_UPDATE_H
#define EVT_PIPELINE_UPDATE_UPDATE_H

#include "pipeline/result.h"
#include "pipeline/update/erased_ids.h"
#include "pipeline/update/stored_ids.h"

/* Set the first three fields and zero the rest. */
typedef struct {
    const char *path;
    const evtok_erasure *erasure; /* NULL for an append. */
    evtok_style style;

    evtok_options options; /* The caller's, with the tokenizer that the dataset has afterwards. */
    evtok_dataset *stored;
    evt_rewrite rewrite;
    evt_lookup_lines lines;
    bool changed;  /* There is something to commit. */
    char *summary; /* It is not counted under the cap, and is the caller's to free. */

    /* An append's. */
    evtok_spec spec; /* The caller's, with what the dataset settles. */
    bool may_divide;
    evt_stored_histories histories;
    evt_stored_ids *ids;
    size_t n_new, n_known; /* Inputs. */
    size_t n_known_profiles;
    bool has_new_profiles;
    size_t *times_listed; /* For each of the dataset's inputs: how often the spec has it. */
    const char *restored; /* A known input of profiles that counts as new, or NULL. */
    bool has_new_events;
} evt_update;

/* Take the inputs' options, and give them the update's. */
void evt_update_take_options(evt_update *update, evt_inputs *inputs);

/* Open the dataset, once its place is claimed. An append's inputs get the spec to be opened with.
 */
evtok_status evt_update_open(evt_context *ctx, evt_update *update, evt_inputs *inputs);

/* Once an append's inputs are open: have their histories meet the stored ones. */
evtok_status evt_update_join(evt_context *ctx, evt_update *update, evt_inputs *inputs);

/* Make the rewrite ready: for an erasure, or for the new rows that `result` has in `folder`. */
evtok_status evt_update_plan_erasure(evt_context *ctx, evt_update *update);
evtok_status evt_update_plan_append(evt_context *ctx, evt_update *update,
                                    const evt_encode_result *result, const char *folder);

/* All but the summary. */
void evt_update_free(const evt_context *ctx, evt_update *update);

#endif
