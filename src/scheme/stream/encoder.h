/* A tokenizer joined to the rows of one read, and each worker's memory of the texts it met. */
#ifndef EVT_SCHEME_STREAM_ENCODER_H
#define EVT_SCHEME_STREAM_ENCODER_H

#include "scheme/stream/facts.h"
#include "scheme/stream/model.h"

/* What a class and a text come to. */
typedef struct {
    uint32_t start, count; /* Of its ids among the worker's: the class's, then the text's. */
    const evt_stream_group *group; /* Its own, or else its class's fallback. May be NULL. */
    const evt_stream_rule *rule;   /* Of its class. */
    bool has_text, concept_mode;
    bool has_concept; /* Its last id is a piece of a concept. */
    bool missing_class, unknown_class, unknown_text;
    bool backed_off; /* Its ids are those of an ancestor. */
    bool cut_short;  /* They are the first pieces of a code, with which no number is fused. */
} evt_phrase;

typedef struct {
    evt_table keys; /* evt_fact_key() */
    EVT_BUFFER_OF(evt_phrase) phrases;
    EVT_BUFFER_OF(int32_t) ids;
    evt_fact_cache cache; /* Of the phrases. */
    evt_buffer key_room, room;
    evt_bpe_encoder *bpe; /* Made when it is first needed. */
} evt_stream_worker;

typedef struct {
    const evt_stream_model *model;
    const evt_hierarchy *parents; /* May be NULL. */
    evt_fact_reader reader;
    size_t cache_size; /* Of the phrases that a worker remembers. */
    size_t sources_column;
    int32_t *sources; /* What that column has for each source of the read. */
    evt_stream_worker *workers;
    size_t n_workers;
} evt_stream_encoder;

/* The index of a fact's phrase, by its class and text. It is valid until the worker's next call. */
evtok_status evt_stream_find_phrase(evt_context *ctx, uint32_t *index,
                                    const evt_stream_encoder *encoder, evt_stream_worker *own,
                                    const evt_row *row, const evt_fact *fact);

/* Append the BPE ids of a text, and say whether any of it is unknown. The model has BPE, or else
 * <|unk_text|>. */
evtok_status evt_stream_add_bpe(evt_context *ctx, const evt_stream_model *model,
                                evt_stream_worker *own, evt_str text, evt_buffer *ids,
                                bool *unknown);

/* An event that has been encoded, less the tokens that depend on those before it. */
typedef struct {
    int64_t time; /* EVT_NO_TIME for a static one. */
    const int32_t *ids;
    const double *values; /* May be NULL. */
    uint32_t count;
    int32_t source;
} evt_stream_event;

/* Append to the open row what encoding gives for a history of these events, of which there is at
 * least one. The cells of the gaps and ages are counted. */
evtok_status evt_stream_put_events(evt_context *ctx, evt_rows *rows, const evt_row_merge *merge,
                                   evt_birth birth, const evt_stream_event *events, size_t count);

#endif
