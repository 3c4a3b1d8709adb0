/* The tokens of a BPE model that fewer training entities than the floor are encoded with. A model
 * always has all 256 bytes, and merges that only lead to longer ones, but a network learns nothing
 * about those that it is never shown, and to leave a rare one off this list would give away that
 * somebody has it. So encoding does without them, by evt_bpe_replace_unused(). */
#ifndef EVT_SCHEME_UNSEEN_TEXT_H
#define EVT_SCHEME_UNSEEN_TEXT_H

#include "bpe/bpe.h"
#include "text/json.h"

/* Write the stored tokenizer's entry "bpe_unseen" from int32 ids, unless there are none. */
void evt_store_unseen(evt_json *json, const evt_buffer *ids);

/* Read that entry as a flag for each id of `bpe`, which may be NULL. *unseen is NULL if there is no
 * such entry, as in every tokenizer of format 1. A fault is EVTOK_INVALID. */
evtok_status evt_load_unseen(evt_context *ctx, const bool **unseen, evt_arena *arena,
                             const evt_node *root, const evtok_bpe *bpe);

#endif
