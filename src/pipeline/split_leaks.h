/* Keeping held-out data out of a saved tokenizer, by comparing the spec's splits with the rule that
 * it was fitted under. The inputs are open. Each refusal is EVTOK_USAGE, and `allow: other_splits`
 * lifts it, since a rule does not show whether two specs have the same entities. */
#ifndef EVT_PIPELINE_SPLIT_LEAKS_H
#define EVT_PIPELINE_SPLIT_LEAKS_H

#include "dataset/dataset.h"
#include "pipeline/inputs.h"

/* An extension must hold out what the inputs' parent did, but its cut-off may move on. */
evtok_status evt_check_splits_to_extend(evt_context *ctx, const evt_inputs *inputs);

/* A build must not hold out what the tokenizer's rule has put in "train". If the two cannot be
 * compared, this only warns. */
evtok_status evt_check_splits_to_build(evt_context *ctx, const evt_inputs *inputs,
                                       const evtok_tokenizer *tokenizer);

/* An append that brings an extended tokenizer must show that it was fitted on nothing that the
 * dataset holds out. This reads the ids of the held-out splits. */
evtok_status evt_check_splits_to_append(evt_context *ctx, const evt_inputs *inputs,
                                        const evtok_tokenizer *tokenizer,
                                        const evtok_dataset *dataset);

#endif
