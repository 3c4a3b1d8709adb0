/* How the numbers of one group, or the gaps of one band, become tokens and come back. */
#ifndef EVT_SCHEME_STREAM_CODING_H
#define EVT_SCHEME_STREAM_CODING_H

#include "scheme/stream/options.h"

typedef enum { EVT_LEVELS, EVT_BINS, EVT_SCALING } evt_coding_kind;

typedef struct {
    evt_coding_kind kind;
    evt_sorted points;     /* The levels, or the edges of the bins. */
    const double *typical; /* What each bin decodes as. */
    evtok_scaling scaling; /* Bins have just its bounds. */
} evt_coding;

/* Fit bins or a scaling, as the options say. `distribution` may be the identity, for a choice.
 * *sound is false if a parameter could not be computed. */
evtok_status evt_coding_fit(evt_context *ctx, evt_coding *out, bool *sound, evt_arena *arena,
                            const evt_stream_options *options, evt_sorted values,
                            evtok_distribution distribution);

/* The level or the bin of a number that is not NaN. */
size_t evt_coding_index(const evt_coding *coding, const evt_stream_options *options, double number);

/* How many levels or bins it has. */
static inline size_t evt_coding_size(const evt_coding *coding) {
    return coding->points.count + (coding->kind == EVT_BINS);
}

/* The number that a level or a bin stands for. An index past the last is the last. */
double evt_coding_number(const evt_coding *coding, size_t index);

/* As entries of a map that the caller has opened. */
void evt_coding_write(evt_json *json, const evt_coding *coding);

/* From such a map, or from one of dbtoken's. A fault is EVTOK_INVALID. */
evtok_status evt_coding_read(evt_context *ctx, evt_coding *out, evt_arena *arena,
                             const evt_stream_options *options, const evt_node *map);

#endif
