/* Leaving events out of a sample at random. The scheme is given a copy of the history without them,
 * so all of its arrays agree. */
#ifndef EVT_LOADER_DROPOUT_H
#define EVT_LOADER_DROPOUT_H

#include "dataset/dataset.h"

/* Zeroed at first. It keeps its memory from one sample to the next. */
typedef struct {
    evt_rows rows;
    evt_buffer index;
    EVT_BUFFER_OF(uint32_t) events; /* Those of the history that the copy has. */
} evt_thinned;

/* Drop each event with that chance, and point the sample at `copy`. A window keeps its first and
 * last event, and so its span and its time. It never grows. */
evtok_status evt_drop_events(evt_context *ctx, evt_sample *sample, evt_thinned *copy,
                             const evtok_tokenizer *tokenizer, double chance);
void evt_thinned_free(evt_thinned *copy);

#endif
