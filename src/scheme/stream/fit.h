/* What fitting gathers, shared by observing and finishing. */
#ifndef EVT_SCHEME_STREAM_FIT_H
#define EVT_SCHEME_STREAM_FIT_H

#include "scheme/stream/facts.h"
#include "scheme/stream/stream.h"
#include "stats/partial.h"

/* A class and a text. Only those that may be concepts, or have numbers, are kept. */
typedef struct {
    bool declared, undeclared;    /* The kinds of column that it came from. */
    uint32_t group;               /* Of its numbers among the samples. EVT_ABSENT: it has none. */
    EVT_BUFFER_OF(double) levels; /* Its distinct numbers, rising, up to one past the threshold. */
} evt_seen_pair;

typedef struct {
    bool seen;
    bool has_texts;   /* From a column that is not one of concepts. */
    int64_t distinct; /* Of those texts, up to one past the threshold. */
} evt_seen_class;

/* One worker's share. */
typedef struct {
    evt_seen_class *classes;
    evt_table keys;                     /* evt_fact_key() */
    EVT_BUFFER_OF(evt_seen_pair) pairs; /* One for each. */
    evt_fact_cache cache; /* Of the pairs whose further facts add nothing but numbers. */
    evt_buffer room;
    size_t unflushed;
} evt_stream_seen;

/* The samples of numbers start with one for each band and one for all gaps. Those of texts have one
 * for all that surely goes to BPE, and then one for each class whose mode is open. */
enum { EVT_SURE_TEXTS, EVT_FIRST_OPEN_TEXTS };

typedef struct {
    evt_fit_setting setting;
    const evt_stream_options *options;
    evt_fact_reader reader;
    evt_stream_seen *seen;
    evt_reservoirs *samples;
    evt_text_reservoirs *texts;
    pthread_mutex_t lock; /* Guards `groups`. */
    evt_table groups;     /* The keys of the pairs that have numbers. */
} evt_stream_fit;

/* The pair with this key, which is added if it is new. */
evtok_status evt_stream_note_pair(evt_context *ctx, evt_stream_seen *seen, evt_seen_pair **out,
                                  evt_str key, bool declared, bool undeclared);
evtok_status evt_stream_note_level(evt_context *ctx, const evt_stream_options *options,
                                   evt_buffer *levels, double number);

/* Give a pair its group of samples, unless it has one. */
evtok_status evt_stream_give_group(evt_context *ctx, evt_stream_fit *fit, evt_seen_pair *pair,
                                   evt_str key);

/* Flush the workers, and add what they saw to the first one's. */
evtok_status evt_stream_add_up(evt_context *ctx, evt_stream_fit *fit);

/* A class's mode, given what has been seen. It is EVT_MODE_AUTO while its texts are few. */
evt_text_mode evt_stream_seen_mode(const evt_stream_fit *fit, const evt_stream_seen *seen,
                                   uint32_t class_index);

#endif
