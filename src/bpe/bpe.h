/* Byte-pair encoding: one engine for the rules of Hugging Face's ByteLevel model and of tiktoken.
 * A model is read-only once made, and is freed by evtok_bpe_free(). Texts are valid UTF-8. */
#ifndef EVT_BPE_BPE_H
#define EVT_BPE_BPE_H

#include "stats/entity_sets.h"
#include "store/scratch.h"
#include "text/builder.h"

/* Cuts texts into the pieces within which tokens are merged. Threads may share one. */
typedef struct evt_splitter evt_splitter;

/* A NULL `pattern` is the kind's own. */
evtok_status evt_splitter_new(evt_context *ctx, evt_splitter **out, evtok_bpe_kind kind,
                              const char *pattern);
void evt_splitter_free(evt_splitter *splitter);

/* The texts that a model is trained on. */
typedef struct evt_corpus evt_corpus;

typedef struct {
    evtok_bpe_options rules;
    size_t n_workers;
    size_t min_entities;  /* No merge is made that fewer entities have. At least 1. */
    size_t memory;        /* What training should keep within. It never changes the model. */
    evt_scratch *scratch; /* NULL: nothing is spilled. */
} evt_corpus_setting;

/* *out is set also after a failure. */
evtok_status evt_corpus_new(evt_context *ctx, evt_corpus **out, const evt_corpus_setting *setting);
void evt_corpus_free(evt_corpus *corpus);

/* Workers may add texts at the same time. Their order does not matter. */
evtok_status evt_corpus_add(evt_context *ctx, evt_corpus *corpus, size_t worker, evt_str text,
                            evt_fingerprint entity);

/* Once for a corpus. A ByteLevel model starts with [UNK], [PAD] and [MASK]. Both kinds have all 256
 * bytes, even where `vocab_size` is smaller.
 *
 * `unused`, unless NULL, gets the ids for evt_bpe_replace_unused() to do without, as rising int32:
 * those that too few entities are encoded with. `n_held`, unless NULL, gets the number of merges
 * that the floor held back. */
evtok_status evt_bpe_train(evt_context *ctx, evtok_bpe **out, evt_corpus *corpus,
                           evt_buffer *unused, int64_t *n_held);

/* Among the int32 ids from byte `start` of the buffer on, spell each one that `unused` flags in the
 * tokens of its bytes. A run of bytes whose own tokens are flagged becomes one `unknown`, and *lost
 * says whether there was any. `unused` may be NULL. */
evtok_status evt_bpe_replace_unused(evt_context *ctx, bool *lost, evt_buffer *ids, size_t start,
                                    const evtok_bpe *bpe, const bool *unused, int32_t unknown);

/* Add the entity to the set of each byte's token that the call above would lose from these ids. */
evtok_status evt_bpe_note_lost(evt_context *ctx, evt_entity_sets *sets, const evt_buffer *ids,
                               const evtok_bpe *bpe, const bool *unused, evt_fingerprint entity);

/* A fault is EVTOK_INVALID. */
evtok_status evt_bpe_parse(evt_context *ctx, evtok_bpe **out, evt_str text, const char *pattern);

/* The ranks in Python's pickle of a tiktoken Encoding, which is not run. A fault is EVTOK_INVALID.
 */
evtok_status evt_bpe_unpickle(evt_context *ctx, evtok_bpe **out, evt_str file);

/* A Hugging Face file is written on one line. */
void evt_bpe_write(evt_text *text, const evtok_bpe *bpe);

/* One thread's working space, with a cache of what it has encoded. It starts small, so that making
 * one for a few texts is cheap, and takes about EVT_BPE_ENCODER_SIZE at most. */
typedef struct evt_bpe_encoder evt_bpe_encoder;
#define EVT_BPE_ENCODER_SIZE (6 * EVT_MIB)

evtok_status evt_bpe_encoder_new(evt_context *ctx, evt_bpe_encoder **out, const evtok_bpe *bpe);

/* Append the text's ids to `ids`, as int32. There is at most one for each byte. */
evtok_status evt_bpe_encode(evt_context *ctx, evt_bpe_encoder *encoder, evt_str text,
                            evt_buffer *ids);
void evt_bpe_encoder_free(evt_bpe_encoder *encoder);

#endif
