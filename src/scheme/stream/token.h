/* A token is known by what it means. Its spelling is for people, so data cannot pass for syntax. */
#ifndef EVT_SCHEME_STREAM_TOKEN_H
#define EVT_SCHEME_STREAM_TOKEN_H

#include "base/table.h"
#include "scheme/stream/coding.h"

typedef enum {
    EVT_TOKEN_SOS,
    EVT_TOKEN_EOS,
    EVT_TOKEN_PAD,
    EVT_TOKEN_NUM,
    EVT_TOKEN_ROW,
    EVT_TOKEN_UNKNOWN_CLASS,
    EVT_TOKEN_UNKNOWN_CONCEPT,
    EVT_TOKEN_WORD,         /* The marker before a word that follows no concept. */
    EVT_TOKEN_UNKNOWN_TEXT, /* In place of BPE tokens that training never saw. */
    EVT_TOKEN_BIN,          /* From here on, a kind has several tokens. */
    EVT_TOKEN_LEVEL,
    EVT_TOKEN_AGE,
    EVT_TOKEN_MILESTONE,
    EVT_TOKEN_GAP,
    EVT_TOKEN_GAP_BIN,
    EVT_TOKEN_CLASS, /* From here on, tokens come from the data. */
    EVT_TOKEN_CONCEPT,
    EVT_TOKEN_CONCEPT_BIN,
    EVT_TOKEN_CONCEPT_LEVEL,
    EVT_TOKEN_CLASS_CONCEPT,
    EVT_TOKEN_CLASS_CONCEPT_BIN,
    EVT_TOKEN_CLASS_CONCEPT_LEVEL,
    EVT_TOKEN_BPE, /* These two are never stored. */
    EVT_TOKEN_NONE
} evt_token_kind;

typedef struct {
    evt_token_kind kind;
    uint32_t index; /* A bin, a level, an age, or a milestone's. */
    evt_str name;   /* A class, a band, or a milestone's period. NULL data: none. */
    evt_str piece;  /* Of a concept. NULL data: none. */
} evt_stream_token;

/* A hash bucket stands wherever <|unk|> may, and so it is of that kind, with a name and an index.
 */
static inline evt_stream_token evt_hash_token(uint32_t bucket) {
    return (evt_stream_token){EVT_TOKEN_UNKNOWN_CONCEPT, bucket, .name = evt_str_of("hash")};
}

static inline bool evt_is_hash_token(evt_stream_token token) {
    return token.kind == EVT_TOKEN_UNKNOWN_CONCEPT && token.name.data;
}

static inline bool evt_token_opens_fact(evt_token_kind kind) {
    return kind == EVT_TOKEN_CLASS || kind == EVT_TOKEN_UNKNOWN_CLASS ||
           (kind >= EVT_TOKEN_CLASS_CONCEPT && kind <= EVT_TOKEN_CLASS_CONCEPT_LEVEL);
}

static inline bool evt_token_spells_text(evt_token_kind kind) {
    return kind == EVT_TOKEN_BPE || kind == EVT_TOKEN_UNKNOWN_TEXT;
}

static inline bool evt_token_has_piece(evt_token_kind kind) {
    return kind >= EVT_TOKEN_CONCEPT && kind <= EVT_TOKEN_CLASS_CONCEPT_LEVEL;
}

static inline bool evt_token_has_bin(evt_token_kind kind) {
    return kind == EVT_TOKEN_BIN || kind == EVT_TOKEN_GAP_BIN || kind == EVT_TOKEN_CONCEPT_BIN ||
           kind == EVT_TOKEN_CLASS_CONCEPT_BIN;
}

static inline bool evt_token_has_level(evt_token_kind kind) {
    return kind == EVT_TOKEN_LEVEL || kind == EVT_TOKEN_CONCEPT_LEVEL ||
           kind == EVT_TOKEN_CLASS_CONCEPT_LEVEL;
}

/* In a milestone's token. */
const char *evt_period_name(evt_period period);

/* The token as the key of a table, which lives in `room`, and back. */
evtok_status evt_token_key(evt_context *ctx, evt_str *key, evt_buffer *room,
                           evt_stream_token token);
evt_stream_token evt_token_of_key(evt_str key);

void evt_token_spell(evt_text *text, evt_stream_token token);

void evt_token_write(evt_json *json, evt_stream_token token, evt_str spelling);
/* The results point into `map`. */
evtok_status evt_token_read(evt_context *ctx, evt_stream_token *token, evt_str *spelling,
                            const evt_node *map);

/* The token of a concept's piece, which may be fused with its class. */
evt_stream_token evt_piece_token(const evt_stream_options *options, evt_str class_name,
                                 evt_str piece, bool with_class);

/* Going through the tokens of a concept. Set the first four fields. */
typedef struct {
    const evt_stream_options *options;
    const evt_stream_rule *rule;
    evt_str class_name;
    evt_str rest;
    size_t taken, used; /* Pieces, and bytes. */
    const evt_code_splitter *splitter;
    bool done;
} evt_piece_cursor;

/* False after the last. There is at least one. */
bool evt_next_piece(evt_piece_cursor *pieces, evt_stream_token *token);

/* The last piece of a concept with a level or a bin fused in. */
evt_stream_token evt_fused_token(const evt_stream_options *options, evt_str class_name,
                                 evt_str text, evt_coding_kind kind, uint32_t index);

#endif
