/* The inside of a corpus: its pieces as sequences of tokens, in blocks that may be spilled. A piece
 * may be listed several times, since no table of them all need fit in memory. */
#ifndef EVT_BPE_CORPUS_H
#define EVT_BPE_CORPUS_H

#include <pthread.h>

#include "bpe/train.h"

typedef struct {
    uint32_t *tokens;
    size_t n_tokens;
    int64_t count;
    evt_str entities; /* A packed set. */
} evt_piece;

typedef struct {
    evt_entity_counter texts; /* Short ones, so that one that repeats is split once. */
    evt_entity_counter pieces;
    evt_buffer block, entities;
} evt_corpus_worker;

typedef struct {
    void *data;      /* NULL if it is spilled, */
    uint64_t offset; /* to here. */
    size_t size;
} evt_corpus_block;

struct evt_corpus {
    evt_corpus_setting setting;
    evtok_bpe *bpe; /* Has the alphabet, and gains the merges. */
    evt_corpus_worker *workers;
    pthread_mutex_t lock; /* Guards the rest while texts are added. */
    EVT_BUFFER_OF(evt_corpus_block) blocks;
    size_t held; /* Bytes of the blocks that are in memory. */
    uint64_t n_pieces, n_tokens;
};

/* After the last text: move what the workers have counted into blocks. */
evtok_status evt_corpus_seal(evt_context *ctx, evt_corpus *corpus);

/* Visit the pieces, a block at a time. If `rewrite` is set, the visitor may change their tokens and
 * lower their number. */
typedef evtok_status (*evt_block_visitor)(evt_context *ctx, void *state, evt_piece *pieces,
                                          size_t count);
evtok_status evt_corpus_scan(evt_context *ctx, evt_corpus *corpus, bool rewrite,
                             evt_block_visitor visit, void *state);

/* Append, as rising int32, the ids that fewer entities than the floor are encoded with, less the
 * special ones. The corpus has had all merges applied. */
evtok_status evt_corpus_list_unused(evt_context *ctx, evt_buffer *ids, evt_corpus *corpus);

#endif
