/* Walking over the pieces of a text. */
#ifndef EVT_BPE_SPLIT_H
#define EVT_BPE_SPLIT_H

#include "bpe/bpe.h"

/* NULL if it is the kind's own. */
const char *evt_splitter_pattern(const evt_splitter *splitter);

/* Call `visit` for each piece, in order. None is empty. Text between the matches of a custom
 * pattern is a piece under ByteLevel's rules, and is dropped under tiktoken's. */
typedef evtok_status (*evt_piece_visitor)(evt_context *ctx, void *state, evt_str piece);
evtok_status evt_split(evt_context *ctx, const evt_splitter *splitter, evt_str text,
                       evt_piece_visitor visit, void *state);

/* A long loop calls this with its counter. */
static inline evtok_status evt_check_cancel_at(evt_context *ctx, size_t step) {
    return step % 16384 == 16383 ? evt_check_cancel(ctx) : EVTOK_OK;
}

#endif
