/* PRAGMA's masking: values are hidden by token, by event and by key. */
#ifndef EVT_SCHEME_KVT_MASK_H
#define EVT_SCHEME_KVT_MASK_H

#include "scheme/samples.h"

/* A batch's event tokens. */
typedef struct {
    int64_t (*tokens)[3];   /* A key, a value and a position. */
    const int64_t *offsets; /* Of the events. */
    int64_t *labels;
    bool *mask;
    bool *keys; /* Working space, with an entry for each of `n_keys`. */
    size_t n_keys;
} evt_kvt_masker;

/* Mask one sample's events, and return how many targets they have. */
int64_t evt_kvt_mask(const evt_kvt_masker *masker, const evtok_masking *rates, uint64_t key,
                     size_t first_event, size_t end_event);

/* Hide the value of one token, and make it the target. */
void evt_kvt_mask_token(const evt_kvt_masker *masker, size_t token);

#endif
