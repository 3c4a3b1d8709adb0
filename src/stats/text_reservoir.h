/* Samples of texts, chosen like those of numbers.
 *
 * Each worker writes the texts that may be needed to a log of its own, which spills, and the
 * number that is sampled is the text's place in the logs. */
#ifndef EVT_STATS_TEXT_RESERVOIR_H
#define EVT_STATS_TEXT_RESERVOIR_H

#include "base/str.h"
#include "stats/reservoir.h"

typedef struct evt_text_reservoirs evt_text_reservoirs;

evtok_status evt_text_reservoirs_new(evt_context *ctx, evt_text_reservoirs **out,
                                     const evt_reservoir_setting *setting);
void evt_text_reservoirs_free(evt_text_reservoirs *reservoirs);

evtok_status evt_text_reservoirs_add(evt_context *ctx, evt_text_reservoirs *reservoirs,
                                     size_t worker, size_t group, uint64_t hash, evt_str text,
                                     evt_fingerprint entity);
evtok_status evt_text_reservoirs_flush(evt_context *ctx, evt_text_reservoirs *reservoirs,
                                       size_t worker);

/* Replace `places` by those of a group's sample, as doubles. As for
 * evt_reservoirs_finish_part(). */
evtok_status evt_text_reservoirs_finish(evt_context *ctx, evt_text_reservoirs *reservoirs,
                                        size_t group, uint64_t most, evt_buffer *places);
uint64_t evt_text_reservoirs_seen(const evt_text_reservoirs *reservoirs, size_t group);

/* The samples of the texts' places. */
evt_reservoirs *evt_text_reservoirs_places(evt_text_reservoirs *reservoirs);

/* Visit the texts at some of those places. Several threads may do so at once. */
typedef evtok_status (*evt_text_visitor)(evt_context *ctx, void *state, evt_str text,
                                         evt_fingerprint entity);
evtok_status evt_text_reservoirs_visit(evt_context *ctx, const evt_text_reservoirs *reservoirs,
                                       const double *places, size_t count, evt_text_visitor visit,
                                       void *state);

#endif
