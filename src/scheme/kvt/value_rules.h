/* The rules that give a value its id. The CPU's loops and the GPU's kernels both follow these, so
 * the header is C and CUDA C++ at once. Saved tokenizers rely on every one of them. */
#ifndef EVT_SCHEME_KVT_VALUE_RULES_H
#define EVT_SCHEME_KVT_VALUE_RULES_H

#include <math.h>
#include <stdbool.h>

#include "base/word.h"

/* Both vocabularies start with control tokens: keys with all of these, values with three. */
enum { EVT_KVT_PAD, EVT_KVT_MASK, EVT_KVT_UNK, EVT_KVT_USR, EVT_KVT_EVT, EVT_KVT_FIRST_KEY };
#define EVT_KVT_FIRST_VALUE (EVT_KVT_UNK + 1)

/* ---- Categories ---- */

EVT_SHARED bool evt_kvt_is_among(int32_t id, int32_t first, int32_t count) {
    return (uint32_t)(id - first) < (uint32_t)count;
}

/* Whether a value with this id is outside the vocabulary, given the ids of `hash_buckets`. */
EVT_SHARED bool evt_kvt_is_outside(int32_t id, int32_t hash_offset, int32_t n_hashes) {
    return (id == EVT_KVT_UNK) | evt_kvt_is_among(id, hash_offset, n_hashes);
}

/* ---- Numbers. One that is missing is NaN. ---- */

typedef enum { EVT_NEGATIVE, EVT_ZERO, EVT_POSITIVE, EVT_NO_SIGN, EVT_SIGNS } evt_sign;

EVT_SHARED evt_sign evt_sign_of(double value) {
    return isnan(value) ? EVT_NO_SIGN : (evt_sign)(EVT_ZERO + (value > 0) - (value < 0));
}

/* Whether its id follows from its rank: how many cuts are below it. With no cuts it is unknown. */
EVT_SHARED bool evt_kvt_is_ranked(double value) {
    return value < 0 || value > 0;
}

/* Zero has the first bucket to itself. */
EVT_SHARED int32_t evt_kvt_unranked_id(int32_t first_bucket, double value) {
    return value == 0 ? first_bucket : (int32_t)EVT_KVT_UNK;
}

EVT_SHARED int32_t evt_kvt_id_by_rank(int32_t first_bucket, size_t rank) {
    return first_bucket + 1 + (int32_t)rank;
}

/* A group with few cuts spreads its bins evenly over the buckets, so that a bucket says about as
 * much in every group. */
EVT_SHARED int32_t evt_kvt_id_in_group(int32_t first_bucket, size_t num_buckets, size_t rank,
                                       size_t n_cuts) {
    return evt_kvt_id_by_rank(first_bucket, (2 * rank + 1) * num_buckets / (2 * (n_cuts + 1)));
}

#endif
