/* Training the one BPE model that a scheme's texts share, on their samples, and storing it. */
#ifndef EVT_SCHEME_TEXT_TRAINING_H
#define EVT_SCHEME_TEXT_TRAINING_H

#include "bpe/bpe.h"
#include "scheme/scheme.h"
#include "scheme/unseen_text.h"
#include "stats/text_reservoir.h"

typedef struct {
    evt_text_reservoirs *texts;
    const uint64_t *quotas; /* For each group: the most texts to take from it. */
    size_t n_groups;
    evtok_bpe_options rules;
    const evt_fit_setting *setting;
    /* If set, it gets the ids for evt_store_unseen(). Only a sample of all the training texts can
     * tell which those are. */
    evt_buffer *unseen;
    evt_held_back *held; /* If set, it gains the merges that the floor held back. */
} evt_text_training;

/* *out is the caller's to free, also after a failure. */
evtok_status evt_train_on_texts(evt_context *ctx, evtok_bpe **out,
                                const evt_text_training *training);

/* For an extension, whose model stays as it is. Append to `out` the ids that `unseen` flags, less
 * the bytes that enough entities of these texts would lose. `unseen` may be NULL. */
evtok_status evt_extend_unseen(evt_context *ctx, evt_buffer *out, const evtok_bpe *bpe,
                               const bool *unseen, const evt_text_training *training);

/* Write the stored tokenizer's entry "bpe": the model's file as a string, or null for NULL. */
evtok_status evt_store_bpe(evt_json *json, const evtok_bpe *bpe);

#endif
