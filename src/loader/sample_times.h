/* The arrays that say when each sample is asked for, and when its entity was last seen. */
#ifndef EVT_LOADER_SAMPLE_TIMES_H
#define EVT_LOADER_SAMPLE_TIMES_H

#include "scheme/samples.h"

typedef struct {
    int64_t *prediction, *last_event;
    float *since_last_event;
} evt_sample_times;

void evt_sample_times_declare(evt_sample_times *out, const evt_filling *batch);

/* Once the scheme has filled the batch. */
void evt_sample_times_fill(const evt_sample_times *arrays, const evt_filling *batch);

#endif
