/* Looking for what two datasets have in common. */
#ifndef EVT_DATASET_OVERLAP_H
#define EVT_DATASET_OVERLAP_H

#include "dataset/dataset.h"

typedef struct {
    const evtok_dataset *dataset;
    size_t split;
} evt_dataset_split;

/* The id of an entity that is in both splits, or with views the name of such a run. It is NULL if
 * none is found. The datasets have one scheme. Of large ones, only a sample of the ids is read. */
evtok_status evt_find_shared(evt_context *ctx, const char **out, evt_arena *arena,
                             evt_dataset_split a, evt_dataset_split b);

#endif
