/* What fitting gathers, shared by observing and finishing. */
#ifndef EVT_SCHEME_KVT_FIT_H
#define EVT_SCHEME_KVT_FIT_H

#include "bpe/bpe.h"
#include "scheme/kvt/model.h"
#include "stats/partial.h"
#include "stats/spilling_counts.h"

/* Of one dictionary, for each code that has been met. */
typedef struct {
    EVT_BUFFER_OF(int64_t) cells;
    evt_entity_sets entities;
} evt_kvt_code_counts;

/* One worker's share. */
typedef struct {
    evt_kvt_code_counts *counts; /* For each dictionary. */
    /* For each key: its distinct texts, up to one more than the threshold. */
    evt_entity_counter *texts;
    size_t unflushed; /* Cells since its samples were last flushed. */
} evt_kvt_seen;

typedef struct {
    uint32_t key;
    uint64_t key_hash;
} evt_kvt_slot_key;

/* How a key's texts are encoded. It is open unless a parent has settled it. */
typedef enum { EVT_KVT_TEXT_OPEN, EVT_KVT_TEXT_LOOKED_UP, EVT_KVT_TEXT_BY_BPE } evt_kvt_text_rule;

typedef struct {
    evt_fit_setting setting;
    const evt_kvt_model *parent; /* May be NULL. */
    const evt_kvt_options *options;
    evt_arena arena;
    evt_table keys;                /* The parent's come first. */
    evt_kvt_text_rule *text_rules; /* For each. */
    evt_kvt_slot_key **slot_keys;  /* For each source, for each slot. */
    evt_kvt_seen *seen;            /* For each worker. */
    /* The values that have no code. A field is a dictionary, or else evt_kvt_text_field(). */
    evt_spilling_counts *carried;

    /* Samples of numbers. Entry i is for dictionary i, if a number goes `by` that, and has a group
     * for each code. The last entry is for all numbers, and has a group for each key. */
    evt_reservoirs **samples;
    size_t n_samples;
    evt_text_reservoirs *texts; /* A group for each key. */
    bool second_pass;
} evt_kvt_fit;

static inline size_t evt_kvt_floor(const evt_kvt_fit *fit) {
    return (size_t)fit->setting.floor->min_entities;
}

/* A key that the parent looks up goes on so, however many texts it gains. They are counted under
 * this field, like the values of a category. */
static inline uint32_t evt_kvt_text_field(const evt_kvt_fit *fit, uint32_t key) {
    return (uint32_t)fit->setting.layouts->n_dictionaries + key;
}

/* Whether a key has too many distinct texts, among all that were seen, to look them up. */
static inline bool evt_kvt_needs_bpe(const evt_kvt_fit *fit, const evt_kvt_seen *total,
                                     uint32_t key) {
    if (fit->text_rules[key] == EVT_KVT_TEXT_BY_BPE) return true;
    return total->texts[key].cells.strings.count > fit->options->cardinality_threshold;
}

/* *out is NULL if no key needs it, or if the parent has one. */
evtok_status evt_kvt_train(evt_context *ctx, evtok_bpe **out, evt_buffer *unseen,
                           evt_held_back *held, const evt_kvt_fit *fit, const evt_kvt_seen *total);

/* Once the dictionaries are complete: flush the workers, and add their shares to the first one's,
 * which then has a count for every code. */
evtok_status evt_kvt_add_up(evt_context *ctx, evt_kvt_fit *fit);

#endif
