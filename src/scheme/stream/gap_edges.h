/* The option `gap_edges`. Its bands are the intervals between short edges, and then units: the long
 * edges and their powers of ten, so that even a gap of centuries takes few tokens. */
#ifndef EVT_SCHEME_STREAM_GAP_EDGES_H
#define EVT_SCHEME_STREAM_GAP_EDGES_H

#include "scheme/stream/options.h"

/* In seconds, what a band's token stands for where training does not say. */
double evt_default_gap_length(const evt_stream_options *options, size_t band);

#endif
