/* The entries of a stored tokenizer beside its tokens, as fitting and importing write them. */
#ifndef EVT_SCHEME_STREAM_STORED_H
#define EVT_SCHEME_STREAM_STORED_H

#include "scheme/stream/vocabulary.h"

/* The entry that is true in a tokenizer which gives no <|eos|> under an `until`. Those of format 1
 * and dbtoken's lack it. */
#define EVT_STREAM_OPEN_AT_UNTIL "open_at_until"

/* The same for one that dates static events in 1900. */
#define EVT_STREAM_STATIC_IN_1900 "static_in_1900"
/* The same for one that leaves out a row with an empty time, unless `static` keeps it. */
#define EVT_STREAM_STATIC_BY_KEY "static_by_key"

/* Only with `gap_edges`. */
#define EVT_STREAM_GAP_LENGTHS "gap_lengths"

/* Only where an extension brought the BPE model: the id of its first token. */
#define EVT_STREAM_BPE_OFFSET "bpe_offset"

/* Only where a class has one. */
#define EVT_STREAM_FALLBACKS "fallbacks"

typedef struct {
    evt_str name;
    evt_text_mode mode;
} evt_stored_class;

typedef struct {
    evt_str class_name;
    evt_str text; /* NULL data: none. */
    evt_coding coding;
} evt_stored_group;

typedef struct {
    evt_stored_class *classes;
    size_t n_classes;
    evt_stored_group *groups;
    size_t n_groups;
    evt_stored_group *fallbacks; /* For the classes that lost a group. They have no text. */
    size_t n_fallbacks;
    evt_coding *gaps; /* For each band, unless training saw no gap. */
    size_t n_gaps;
    const double *gap_lengths; /* With `gap_edges`, in place of those: one for each band. */
    size_t n_gap_lengths;
    evtok_bpe *bpe; /* May be NULL. */
    int64_t bpe_offset;
    evt_buffer unseen; /* Among its ids. */
} evt_stream_stored;

/* Add the tokens that come before the concepts. */
evtok_status evt_stream_list_fixed(evt_vocabulary *tokens, const evt_stream_stored *stored);

evtok_status evt_stream_write_stored(evt_json *json, const evt_stream_stored *stored);

/* Read a map from classes to their modes. The names point into it. */
evtok_status evt_stream_read_classes(evt_context *ctx, evt_stream_stored *stored, evt_arena *arena,
                                     const evt_node *root, const char *key);

#endif
