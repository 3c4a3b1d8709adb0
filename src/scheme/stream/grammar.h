/* Which tokens can come next: those that encoding could write there, as far as the tokens so far
 * tell. It follows any ids, also those that break it, since a prompt may have been cut. */
#ifndef EVT_SCHEME_STREAM_GRAMMAR_H
#define EVT_SCHEME_STREAM_GRAMMAR_H

#include "scheme/stream/token_sets.h"
#include "scheme/stream/walk.h"

/* By the last token. */
typedef enum {
    EVT_AT_NOTHING,
    EVT_AT_END,
    EVT_AT_BAND, /* Its bin or value must follow. */
    EVT_AT_UNIT, /* Of `gap_edges`. More of the gap may follow. */
    EVT_AT_GAP,
    EVT_AT_MILESTONE,
    EVT_AT_AGE,
    EVT_AT_BOUNDARY, /* <|sos|>, or a number: nothing more can belong to the fact before. */
    EVT_AT_CLASS,
    EVT_AT_PIECE,
    EVT_AT_TEXT,
    EVT_AT_WORD_MARKER,
    EVT_AT_WORD,
    EVT_AT_ROW /* With `compat`, it is an unknown class, an unknown piece or a word's marker. */
} evt_grammar_place;

/* Set up the walk, and zero the rest. */
typedef struct {
    evt_walk walk;
    evt_grammar_place place;
    evt_token_kind last_kind;
    evt_utf8_state utf8;
    const evt_stream_rule *rule; /* Of the open fact's class. NULL if that is unknown. */
    size_t n_pieces;
    int64_t rest_below; /* After a unit: the rest of the gap is shorter than this. */
    bool had_gap;
    uint32_t next_age; /* The least that can be stated. */
    /* A window does not restate its state, so the period is known only once a fact has set it. */
    bool knows_period;
    evt_period period;
} evt_grammar;

evtok_status evt_grammar_step(evt_grammar *self, evt_step *step, int64_t id);

/* A `silence` for a sequence that may go on at once. */
#define EVT_NO_SILENCE (-1)

/* Fill a mask. `silence` is for how many more microseconds no fact may come. */
evtok_status evt_grammar_allow(const evt_grammar *self, evt_token_sets *sets, int64_t silence,
                               uint8_t *mask);

#endif
