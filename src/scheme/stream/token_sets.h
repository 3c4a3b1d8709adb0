/* A vocabulary sorted into the sets that the grammar chooses among. No kind of token need lie in
 * one range of ids. */
#ifndef EVT_SCHEME_STREAM_TOKEN_SETS_H
#define EVT_SCHEME_STREAM_TOKEN_SETS_H

#include "scheme/field_ids.h"
#include "scheme/stream/model.h"

/* Where a run of BPE tokens stands in its UTF-8, since a token may hold part of a character. */
typedef enum {
    EVT_UTF8_WHOLE,
    EVT_UTF8_LACKS_1,
    EVT_UTF8_LACKS_2,
    EVT_UTF8_LACKS_3,
    EVT_UTF8_AFTER_E0, /* After these four bytes, the next has a narrower range. */
    EVT_UTF8_AFTER_ED,
    EVT_UTF8_AFTER_F0,
    EVT_UTF8_AFTER_F4,
    EVT_UTF8_AFTER_UNKNOWN, /* <|unk_text|> may stand for the start of a character. */
    EVT_UTF8_BROKEN
} evt_utf8_state;

evt_utf8_state evt_utf8_after(evt_utf8_state state, evt_str bytes);

/* The large sets, as bits. Below these, `1 << state` is the BPE tokens that can go on from it. */
enum {
    EVT_SET_OPENERS = 1 << EVT_UTF8_BROKEN, /* What begins a fact. */
    EVT_SET_CONCEPTS = EVT_SET_OPENERS << 1,
    EVT_SET_CLASSLESS_CONCEPTS = EVT_SET_OPENERS << 2,
    EVT_SET_UNKNOWN_CONCEPTS = EVT_SET_OPENERS << 3
};

/* Set the first two fields and zero the rest. */
typedef struct {
    evt_context *ctx;
    const evt_stream_model *model;

    bool only_codes; /* Every source has `code`, so every text names its class. */
    bool has_words, has_ages, has_splitters;
    unsigned periods; /* A bit for each that some state has. */
    bool *declared;   /* For each class: a column of concepts has it, whatever its mode. */

    uint16_t *sets; /* For each id. */
    /* The concepts that belong to a class, and the fused tokens that can end a text. */
    evt_field_ids lists;
    EVT_BUFFER_OF(unsigned) unions; /* Those that were asked for, */
    evt_buffer masks;               /* and a mask for each. */
    evt_buffer room;
} evt_token_sets;

evtok_status evt_token_sets_make(evt_token_sets *self, const evtok_spec *spec);
void evt_token_sets_free(evt_token_sets *self);

/* A mask has a byte for each id. This sets it to the union of some large sets. */
evtok_status evt_mask_of_sets(evt_token_sets *self, uint8_t *mask, unsigned sets);

/* Add the concepts whose namespace or code names the class. */
evtok_status evt_mask_add_concepts(evt_token_sets *self, uint8_t *mask, uint32_t class_index);

/* Add the pieces with a level or a bin that make a group's text of `start`, which is the pieces so
 * far, joined. NULL data: none so far. */
evtok_status evt_mask_add_fused(evt_token_sets *self, uint8_t *mask, uint32_t class_index,
                                evt_str start);

#endif
