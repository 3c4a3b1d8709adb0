/* How many facts and how many entities have each thing that may enter the tokenizer.
 *
 * One worker sees all of an entity's facts, one after another. So it counts entities exactly by
 * remembering the last, whatever the floor is, and the counts of workers simply add up. */
#ifndef EVT_SCHEME_STREAM_TALLIES_H
#define EVT_SCHEME_STREAM_TALLIES_H

#include "scheme/stream/token.h"

typedef enum {
    EVT_OF_CLASS,
    EVT_OF_CONCEPT,      /* A whole text, in the facts where the options make it a concept. */
    EVT_OF_OPEN_TEXT,    /* The same, and in those where the class's number of texts decides. */
    EVT_OF_PIECE,        /* Only in a class with a splitter, like the next. */
    EVT_OF_FUSED_PIECE,  /* A first piece that is fused with its class. */
    EVT_OF_GROUP,        /* The numbers of a class and a text, which may be none. */
    EVT_OF_CLASS_NUMBERS /* All numbers of a class, for its groups to fall back to. */
} evt_subject_kind;

typedef struct {
    evt_subject_kind kind;
    evt_str class_name;
    evt_str text; /* NULL data: none. */
} evt_subject;

static inline evt_subject_kind evt_kind_of_piece(evt_stream_token piece) {
    return piece.kind == EVT_TOKEN_CLASS_CONCEPT ? EVT_OF_FUSED_PIECE : EVT_OF_PIECE;
}

/* The subject as the key of a table, which lives in `room`, and back. The keys of one class and
 * kind sort like their texts. */
evtok_status evt_subject_key(evt_context *ctx, evt_str *key, evt_buffer *room, evt_subject subject);
evt_subject evt_subject_of_key(evt_str key);

typedef struct {
    int64_t facts, entities;
    uint64_t last; /* The hash of an entity. */
} evt_tally;

static inline void evt_tally_add(evt_tally *tally, uint64_t entity) {
    tally->entities += (tally->facts == 0) | (tally->last != entity);
    tally->facts++;
    tally->last = entity;
}

/* Zeroed means empty. */
typedef struct {
    evt_table keys;
    EVT_BUFFER_OF(evt_tally) counts; /* For each. */
} evt_tallies;

/* The index of a key's tally, which starts at zero if it is new. */
evtok_status evt_tallies_find(evt_context *ctx, uint32_t *index, evt_tallies *tallies, evt_str key);

/* Forget all, and keep the memory. */
void evt_tallies_clear(evt_tallies *tallies);
void evt_tallies_free(evt_tallies *tallies);

#endif
