#include "read/plan/dictionary.h"

/* Of the memory cap. Each worker's statistics take about as much again for these values. */
#define SHARE_OF_CAP 32

/* In a larger dictionary most look-ups miss the processor's caches, and carrying is as fast. */
#define LARGEST_SIZE (64 * EVT_MIB)

/* Returns how many were not found. */
static size_t find_all(const evt_table *values, uint32_t *codes, const evt_str *texts,
                       size_t count) {
    evt_table_find_all(values, codes, texts, count);
    size_t unseen = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t code = codes[i] == EVT_ABSENT ? EVT_CODE_UNSEEN : EVT_FIRST_CODE + codes[i];
        codes[i] = texts[i].size == 0 ? EVT_CODE_MISSING : code;
        unseen += codes[i] == EVT_CODE_UNSEEN;
    }
    return unseen;
}

static evtok_status add_unseen(evt_context *ctx, evt_table *values, uint32_t *codes,
                               const evt_str *texts, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (codes[i] != EVT_CODE_UNSEEN) continue;
        uint32_t index;
        EVT_TRY(evt_table_add(ctx, values, texts[i], &index));
        codes[i] = EVT_FIRST_CODE + index;
    }
    return EVTOK_OK;
}

/* A small dictionary stays open even when the large ones have used the shared memory up. */
static void note_growth(const evt_context *ctx, evt_dictionary *dictionary, size_t before) {
    size_t size = evt_table_footprint(&dictionary->values);
    size_t limit = evt_min(evt_memory_cap(ctx) / SHARE_OF_CAP, LARGEST_SIZE);
    if ((*dictionary->shared_size += size - before) > limit && size > limit / dictionary->n_sharing)
        dictionary->is_full = true;
}

static evtok_status add_unless_full(evt_context *ctx, evt_dictionary *dictionary, uint32_t *codes,
                                    const evt_str *texts, size_t count) {
    if (dictionary->is_full) {
        /* The worker that filled it may have added some of these. */
        find_all(&dictionary->values, codes, texts, count);
        return EVTOK_OK;
    }
    size_t before = evt_table_footprint(&dictionary->values);
    EVT_TRY(add_unseen(ctx, &dictionary->values, codes, texts, count));
    if (dictionary->shared_size) note_growth(ctx, dictionary, before);
    return EVTOK_OK;
}

evtok_status evt_dictionary_encode(evt_context *ctx, evt_dictionary *dictionary, uint32_t *codes,
                                   const evt_str *texts, size_t count) {
    if (dictionary->frozen || dictionary->is_full) {
        find_all(dictionary->frozen ? dictionary->frozen : &dictionary->values, codes, texts,
                 count);
        return EVTOK_OK;
    }
    pthread_rwlock_rdlock(&dictionary->lock);
    size_t unseen = find_all(&dictionary->values, codes, texts, count);
    pthread_rwlock_unlock(&dictionary->lock);
    if (unseen == 0) return EVTOK_OK;

    pthread_rwlock_wrlock(&dictionary->lock);
    evtok_status status = add_unless_full(ctx, dictionary, codes, texts, count);
    pthread_rwlock_unlock(&dictionary->lock);
    return status;
}

uint32_t evt_dictionary_peek(evt_dictionary *dictionary, evt_str value) {
    pthread_rwlock_rdlock(&dictionary->lock);
    uint32_t code = evt_dictionary_code(dictionary, value);
    pthread_rwlock_unlock(&dictionary->lock);
    return code;
}
