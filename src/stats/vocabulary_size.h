/* How large a vocabulary is going to be, to refuse one that outgrows the memory cap. */
#ifndef EVT_STATS_VOCABULARY_SIZE_H
#define EVT_STATS_VOCABULARY_SIZE_H

#include "stats/commonest.h"

/* Zeroed at first. */
typedef struct {
    size_t memory; /* What choosing, writing and loading it take. */
    size_t values;
    struct {
        char name[88]; /* As much of it as a message shows. */
        size_t memory, values;
    } largest;
    const char *advice; /* How to have fewer values of the largest field. */
} evt_vocabulary_size;

/* Add a field with `count` values, of `bytes` in all. `advice` outlives the size. */
void evt_vocabulary_size_add(evt_vocabulary_size *size, evt_str name, size_t count, size_t bytes,
                             const char *advice);

/* Add a field that keeps its commonest values, once all have been offered. */
void evt_vocabulary_size_add_commonest(evt_vocabulary_size *size, evt_str name,
                                       const evt_commonest *values);

/* After the cap was reached: if the vocabulary is why, say so, and which cap would do. */
bool evt_blame_vocabulary(evt_context *ctx, const evt_vocabulary_size *size);

#endif
