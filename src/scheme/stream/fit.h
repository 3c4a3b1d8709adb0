/* What fitting gathers, shared by observing and finishing. */
#ifndef EVT_SCHEME_STREAM_FIT_H
#define EVT_SCHEME_STREAM_FIT_H

#include "scheme/stream/facts.h"
#include "scheme/stream/groups.h"
#include "scheme/stream/parent.h"
#include "stats/spilling_counts.h"

/* Where numbers are counted and sampled. */
typedef struct {
    uint32_t tally; /* EVT_ABSENT before the first number. */
    uint32_t group; /* EVT_ABSENT: they are loose. */
} evt_number_sink;

/* What the facts of one class and text, from one kind of column, add to. */
typedef struct {
    uint32_t first, count; /* Of their tallies, among the worker's `links`. */
    evt_number_sink own, of_class;
} evt_seen_pair;

typedef struct {
    bool has_texts;   /* From a column that is not one of concepts. */
    int64_t distinct; /* Of those texts, while the mode is open. */
} evt_seen_class;

/* One worker's share. */
typedef struct {
    evt_seen_class *classes;
    evt_table open_texts; /* Those that `distinct` counts, by evt_fact_key(). */
    bool has_ancestors;   /* Some concept has. */

    /* When these outgrow their memory, the tallies go to the fit's counts, and all start again. */
    evt_tallies tallies;
    evt_table keys;                     /* evt_fact_key() */
    EVT_BUFFER_OF(evt_seen_pair) pairs; /* One for each. */
    EVT_BUFFER_OF(uint32_t) links;
    evt_fact_cache cache; /* Of the pairs whose texts are not sampled. */

    evt_buffer room;
    size_t unflushed;
} evt_stream_seen;

/* The groups of numbers start with one for each band and one for all gaps. The samples of texts
 * have one for all that surely goes to BPE, and then one for each class whose mode is open. */
enum { EVT_SURE_TEXTS, EVT_FIRST_OPEN_TEXTS };

typedef struct {
    evt_fit_setting setting;
    const evt_stream_options *options;
    const evt_stream_model *parent; /* May be NULL. */
    evt_hierarchy joined; /* Its public table of codes, with the codes that the spec's adds. */
    evt_fact_reader reader;
    evt_text_mode *old_modes; /* For each of its classes: evt_old_mode(). */
    evt_stream_seen *seen;
    size_t tally_memory; /* For each worker. */
    bool keeps_all;      /* Neither the floor nor the options can leave a group out. */
    /* By evt_subject_key(). Classes are apart, so that they can be chosen first. */
    evt_spilling_counts *class_counts, *counts;
    evt_groups groups;
    evt_text_reservoirs *texts;
} evt_stream_fit;

static inline size_t evt_stream_floor(const evt_stream_fit *fit) {
    return (size_t)fit->setting.floor->min_entities;
}

/* The table that codes back off by, or NULL.  */
static inline const evt_hierarchy *evt_stream_hierarchy(const evt_stream_fit *fit) {
    if (fit->parent && fit->options->back_off.is_public) return &fit->joined;
    return fit->setting.layouts->parents.hierarchy;
}

/* Move a worker's tallies to the counts, and forget its pairs. Not within a history. */
evtok_status evt_stream_pass_tallies_on(evt_context *ctx, evt_stream_fit *fit, size_t worker);

/* Count a text of a class towards its mode. `key` is from evt_fact_key(). */
evtok_status evt_stream_note_open_text(evt_context *ctx, const evt_stream_fit *fit,
                                       evt_stream_seen *seen, evt_str key);

/* Flush the workers, and add what they saw to the first one's. */
evtok_status evt_stream_add_up(evt_context *ctx, evt_stream_fit *fit);

/* A class's mode, given what has been seen. It is EVT_MODE_AUTO while its texts are few, and
 * however many they are if the parent has them as concepts. */
evt_text_mode evt_stream_seen_mode(const evt_stream_fit *fit, const evt_stream_seen *seen,
                                   uint32_t class_index);

#endif
