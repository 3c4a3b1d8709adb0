/* A loaded tokenizer. Ids start with those of the BPE model, which the listed tokens follow.
 * If an extension brought the model, its ids lie among theirs, and `tokens` has a key for each. */
#ifndef EVT_SCHEME_STREAM_MODEL_H
#define EVT_SCHEME_STREAM_MODEL_H

#include "bpe/bpe.h"
#include "read/plan/hierarchy.h"
#include "scheme/stream/clock.h"
#include "scheme/stream/stream.h"
#include "scheme/stream/token.h"

#define EVT_NO_ID (-1)

/* About the bytes of a text that a worker's encoder remembers, with its ids. */
#define EVT_PHRASE_SIZE 64

typedef struct {
    evt_coding coding;
    const int32_t *fused_ids; /* For each level or bin, in place of the last piece. May be NULL. */
    bool is_fallback; /* For the numbers of a class that have no group. It is never fused. */
} evt_stream_group;

typedef struct {
    const evt_stream_options *options;
    evt_arena arena;
    evtok_bpe *bpe;     /* May be NULL. */
    const bool *unseen; /* For each of its ids. May be NULL. */
    bool open_at_until, static_in_1900, static_by_key;
    bool no_age_before_birth; /* It came with the rules for dates. */
    int32_t first_listed, n_ids;
    int32_t bpe_offset; /* The id of the model's first token. */
    evt_table tokens;   /* Their keys. */
    evt_str *spellings;

    evt_table classes;
    evt_text_mode *modes; /* For each class. */
    evt_table group_keys; /* evt_fact_key() */
    size_t longest_text;  /* Among those. */
    evt_stream_group *groups;
    evt_stream_group *fallbacks;
    uint32_t *fallback_places; /* For each class: the index of its own plus 1, or 0. May be NULL. */
    evt_hierarchy parents;     /* Empty unless the table is public. */
    evt_coding *gaps;          /* For each band. NULL if training saw none. */
    const double *gap_lengths; /* With `gap_edges`, in place of those: each band's seconds. */

    /* With `compat`, <|ROW|> stands in for the unknown class and concept and for the word marker.
     * <|unk_text|> is EVT_NO_ID then, and in format 1. */
    int32_t single_ids[EVT_TOKEN_BIN];
    int32_t *bin_ids, *level_ids, *gap_ids;
    int32_t *gap_bin_ids; /* For each band, for each bin. NULL unless they are fused. */
    int32_t *hash_ids;
    int32_t age_ids[EVT_MAX_AGE + 1]; /* Any above the top age have its id. */
    int32_t milestone_ids[EVT_PERIODS][EVT_MAX_MILESTONE + 1];
} evt_stream_model;

static inline bool evt_stream_has_unknown_text(const evt_stream_model *model) {
    return model->single_ids[EVT_TOKEN_UNKNOWN_TEXT] != EVT_NO_ID;
}

static inline bool evt_stream_is_bpe(const evt_stream_model *model, int64_t id) {
    return model->bpe && id >= model->bpe_offset &&
           id - model->bpe_offset < evtok_bpe_size(model->bpe);
}

/* For a BPE token: whether encoding does without it. */
static inline bool evt_stream_is_unseen(const evt_stream_model *model, int32_t id) {
    return model->unseen && model->unseen[id - model->bpe_offset];
}

/* *id is EVT_NO_ID if there is no such token. `room` is working space. */
evtok_status evt_stream_find_id(evt_context *ctx, int32_t *id, const evt_stream_model *model,
                                evt_buffer *room, evt_stream_token token);

/* *group is NULL if the class and the text have none of their own. */
evtok_status evt_stream_find_group(evt_context *ctx, const evt_stream_group **group,
                                   const evt_stream_model *model, evt_buffer *room,
                                   uint32_t class_index, evt_str text);

/* NULL if the class has none. */
static inline const evt_stream_group *evt_stream_fallback_of(const evt_stream_model *model,
                                                             uint32_t class_index) {
    if (!model->fallback_places || class_index == EVT_ABSENT) return NULL;
    uint32_t place = model->fallback_places[class_index];
    return place > 0 ? &model->fallbacks[place - 1] : NULL;
}

/* For any id. A BPE token has its bytes as its piece. */
evt_stream_token evt_stream_token_of(const evt_stream_model *model, int64_t id);

/* The model of a public call's tokenizer, which may be of another scheme. */
evtok_status evt_stream_model_of(evt_context *ctx, const evt_stream_model **model,
                                 const evtok_tokenizer *tokenizer);

#endif
