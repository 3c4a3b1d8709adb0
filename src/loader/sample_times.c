#include "loader/sample_times.h"

#include <math.h>

void evt_sample_times_declare(evt_sample_times *out, const evt_filling *batch) {
    evt_tensors *tensors = batch->tensors;
    evt_dimensions shape = evt_vector_of(batch->n_slots);
    evt_tensor_declare(tensors, (void *)&out->prediction, "prediction_time", EVTOK_INT64, shape);
    evt_tensor_declare(tensors, (void *)&out->last_event, "last_event_time", EVTOK_INT64, shape);
    evt_tensor_declare(tensors, (void *)&out->since_last_event, "time_since_last_event",
                       EVTOK_FLOAT32, shape);
}

void evt_sample_times_fill(const evt_sample_times *arrays, const evt_filling *batch) {
    for (size_t i = 0; i < batch->n_samples; i++) {
        int64_t last = batch->samples[i].last_event_time, now = batch->samples[i].window.now;
        /* A time in seconds may have been rounded up, past the sample's own. */
        if (now == EVT_NO_TIME || now < last) now = last;
        arrays->prediction[i] = now;
        arrays->last_event[i] = last;
        arrays->since_last_event[i] =
            last == EVT_NO_TIME ? NAN : (float)(((double)now - (double)last) / EVT_SECOND);
    }
    /* A NaN in a spare row would spoil the gradients, even under a mask. */
    for (size_t i = batch->n_samples; i < batch->n_slots; i++) {
        arrays->prediction[i] = arrays->last_event[i] = EVTOK_NO_TIME;
        arrays->since_last_event[i] = 0;
    }
}
