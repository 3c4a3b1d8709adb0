/* Applying a model's merges to one piece. */
#ifndef EVT_BPE_MERGE_H
#define EVT_BPE_MERGE_H

#include "bpe/bpe.h"

/* Working space. Zeroed means empty. */
typedef struct {
    evt_buffer parts;
    evt_buffer heap;
} evt_merger;

/* Append the ids of a piece that is not empty, as int32. */
evtok_status evt_merge_piece(evt_context *ctx, evt_merger *merger, const evtok_bpe *bpe,
                             evt_str piece, evt_buffer *ids);
void evt_merger_free(evt_merger *merger);

#endif
