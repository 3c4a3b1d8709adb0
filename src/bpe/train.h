/* Learning merges from sequences of tokens that fit in memory. */
#ifndef EVT_BPE_TRAIN_H
#define EVT_BPE_TRAIN_H

#include "bpe/model.h"
#include "stats/entity_counter.h"

/* There are at most three pairs, and three places, for each token; their numbers must fit. */
#define EVT_MAX_TRAINED_TOKENS ((size_t)1 << 30)

/* A flag on a token's id: the floor forbids any merge with the next token. */
#define EVT_BARRIER (UINT32_C(1) << 31)

/* In place of a token that was merged into the one before it. */
#define EVT_MERGED_AWAY EVT_ABSENT

/* A model with just its special tokens and the bytes. *out is set also after a failure. */
evtok_status evt_bpe_begin(evt_context *ctx, evtok_bpe **out, const evtok_bpe_options *rules);

typedef struct {
    evtok_bpe *bpe;
    int64_t vocab_size;
    int64_t min_count;
    int64_t n_refused; /* Pairs that were next in line, but that too few entities have. */
    int64_t n_held;    /* Those of them that came while the vocabulary had room for them too. */
    bool paused;       /* It stopped early, for want of memory. */
} evt_learning;

/* Add merges to the model until it is full, or no pair occurs `min_count` times. The strings of
 * `sequences` are arrays of uint32 tokens. `tokens` has a copy of them all, end to end, and is kept
 * up to date with the merges and with barriers. */
evtok_status evt_bpe_learn(evt_context *ctx, evt_learning *learning,
                           const evt_entity_counter *sequences, uint32_t *tokens);

#endif
