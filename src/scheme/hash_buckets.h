/* The option `hash_buckets`: so many tokens that the values outside the vocabulary share. */
#ifndef EVT_SCHEME_HASH_BUCKETS_H
#define EVT_SCHEME_HASH_BUCKETS_H

#include "base/hash.h"
#include "spec/rules.h"

#define EVT_HASH_BUCKETS_OPTION(offset) \
    {"hash_buckets", EVT_OPTION_ADDED_INT, offset, 0, 0, 1000000, NULL}

/* Saved tokenizers rely on this rule. */
static inline size_t evt_hash_bucket_of(evt_str value, size_t n_buckets) {
    return evt_hash(value.data, value.size, 0) % n_buckets;
}

#endif
