/* Rewriting a window's tokens for when some of its events are left out. The next event that stays
 * states the whole gap, and the last milestone and age that those before it would have stated. */
#ifndef EVT_SCHEME_STREAM_BRIDGE_H
#define EVT_SCHEME_STREAM_BRIDGE_H

#include "scheme/samples.h"

typedef struct {
    const evtok_tokenizer *tokenizer;
    const evt_sample *sample;
    const evt_outline *outline;
    int32_t age; /* The last that was stated before the window, or EVT_NO_ID. */
    const uint32_t *events;
    size_t count;
} evt_bridging;

/* As the `bridge` of evt_sampling. */
evtok_status evt_stream_bridge(evt_context *ctx, bool *fits, evt_rows *copy,
                               const evt_bridging *given);

#endif
