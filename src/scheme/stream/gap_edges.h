/* The option `gap_edges`. Its bands are the intervals between short edges, and then units: the long
 * edges and their powers of ten, so that even a gap of centuries takes few tokens. */
#ifndef EVT_SCHEME_STREAM_GAP_EDGES_H
#define EVT_SCHEME_STREAM_GAP_EDGES_H

#include "scheme/stream/options.h"
#include "spec/keys.h"

/* Fill in the bands of options that have `gap_edges`. */
evtok_status evt_read_gap_edges(evt_reading *reading, evt_stream_options *options);

/* In seconds, what a band's token stands for where training does not say. */
double evt_default_gap_length(const evt_stream_options *options, size_t band);

#endif
