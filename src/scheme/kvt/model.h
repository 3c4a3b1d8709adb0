/* A fitted kvt tokenizer, ready to encode and decode. */
#ifndef EVT_SCHEME_KVT_MODEL_H
#define EVT_SCHEME_KVT_MODEL_H

#include "bpe/bpe.h"
#include "scheme/kvt/kvt.h"
#include "scheme/kvt/names.h"
#include "stats/quantile.h"

typedef struct {
    const double *cuts;     /* num_buckets - 1 of them. NULL if training saw no number to cut. */
    evt_table groups;       /* For a number with a `by`: the values that have cuts, */
    evt_sorted *group_cuts; /* and those cuts, which may be fewer. */
    bool low_cardinality;
    bool has_several; /* Some source has several values in its cells. */
} evt_kvt_key;

/* Ids that the stored vocabulary passes over. */
typedef struct {
    int64_t first, size;
} evt_kvt_gap;

/* Those of BPE and of the hash buckets. After a first fit they are the last. */
#define EVT_KVT_GAPS 2

typedef struct {
    evt_arena arena;
    size_t num_buckets;
    bool groups_fall_back; /* A group without cuts takes those of its key. Not so in format 1. */

    /* Key i has the id EVT_KVT_FIRST_KEY + i, and the counts i. */
    evt_table keys;
    const char **key_names;
    evt_kvt_key *key_facts;

    /* The values that are data, as it is written in the input and in the order of their ids. */
    evt_table strings;
    int32_t *ids_by_code; /* For a dictionary that is frozen to `strings`. */
    int32_t first_bucket;

    evtok_bpe *bpe;     /* May be NULL. Its ids follow all but those of later extensions. */
    const bool *unseen; /* For each of its own ids. May be NULL. */
    int32_t bpe_offset, bpe_end, n_values;
    int32_t hash_offset, n_hashes;  /* The ids of `hash_buckets`. */
    evt_kvt_gap gaps[EVT_KVT_GAPS]; /* Rising. */
} evt_kvt_model;

static inline bool evt_kvt_is_bpe(const evt_kvt_model *model, int32_t id) {
    return id >= model->bpe_offset && id < model->bpe_end;
}

/* NULL if there is no such key, or no model. */
static inline const evt_kvt_key *evt_kvt_find_key(const evt_kvt_model *model, evt_str name) {
    uint32_t index = model ? evt_table_find(&model->keys, name) : EVT_ABSENT;
    return index == EVT_ABSENT ? NULL : &model->key_facts[index];
}

/* EVT_KVT_UNK for a string that has no id. */
int32_t evt_kvt_value_id(const evt_kvt_model *model, evt_str value);

/* The same for a cell, which takes a hash bucket instead if there are any and it is not empty. */
int32_t evt_kvt_cell_id(const evt_kvt_model *model, evt_str value);

static inline bool evt_kvt_is_hash(const evt_kvt_model *model, int32_t id) {
    return evt_kvt_is_among(id, model->hash_offset, model->n_hashes);
}

/* Whether a value with this id is outside the vocabulary. */
static inline bool evt_kvt_is_unknown(const evt_kvt_model *model, int32_t id) {
    return evt_kvt_is_outside(id, model->hash_offset, model->n_hashes);
}

/* The data that an id stands for; false for a control token or a bucket. For BPE it is bytes. */
bool evt_kvt_value_text(const evt_kvt_model *model, int32_t id, evt_str *text);

#endif
