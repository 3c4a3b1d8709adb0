/* Following a sequence token by token, to know what each one refers to. Any ids are safe. */
#ifndef EVT_SCHEME_STREAM_WALK_H
#define EVT_SCHEME_STREAM_WALK_H

#include "scheme/stream/model.h"

typedef struct {
    evt_context *ctx;
    const evt_stream_model *model;

    /* The fact that is open. */
    bool in_fact;
    evt_str class_name;   /* NULL data: unknown. */
    uint32_t class_index; /* EVT_ABSENT if so. */
    evt_str delimiter;
    evt_buffer text, word;
    bool has_text, in_word; /* From a concept or a marker on, BPE spells a word. */
    bool text_is_free;      /* BPE spelled it. */

    bool gap_is_open; /* The next bin or number is that of a gap in `band`. */
    size_t band;
    evt_buffer room;
} evt_walk;

typedef struct {
    evt_stream_token token;
    const evt_coding *coding; /* What its level, bin or value means. May be NULL. */
    int64_t record;           /* That one's number, as for evtok_stream_contexts(). */
    bool of_gap;
    size_t fixed_band; /* With `gap_edges`, a gap token's band plus 1. Otherwise 0. */
} evt_step;

evtok_status evt_walk_step(evt_walk *walk, evt_step *step, int64_t id);
void evt_walk_free(evt_walk *walk);

/* A quicker step, for a caller that follows only gaps. */
void evt_walk_time_step(evt_walk *walk, evt_step *step, int64_t id);

/* Of the open fact, so far. NULL data: none. */
static inline evt_str evt_walk_text(const evt_walk *walk) {
    return walk->has_text ? (evt_str){walk->text.data, walk->text.size} : (evt_str){0};
}

/* What a token and its value stand for. NaN if nothing, or if it does not fit its group. */
double evt_number_of_step(const evt_stream_model *model, const evt_step *step, double value);

/* Bytes that spell no character, as BPE tokens in a row can, become U+FFFD. */
evtok_status evt_append_mended(evt_context *ctx, evt_buffer *out, evt_str text);

static inline bool evt_token_ends_fact(evt_token_kind kind) {
    return kind <= EVT_TOKEN_PAD || evt_token_opens_fact(kind);
}

/* Begin a public call on a sequence. */
evtok_status evt_walk_begin(evt_walk *walk, evt_context *ctx, const evtok_tokenizer *tokenizer,
                            const evtok_sequence *sequence);
evtok_status evt_check_sequence(evt_context *ctx, const evtok_sequence *sequence);

#endif
