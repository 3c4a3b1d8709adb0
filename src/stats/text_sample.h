/* Samples of texts, chosen like those of numbers.
 *
 * Each worker writes the texts that may be needed to a log of its own, which spills, and the
 * number that is sampled is the text's place in the logs. */
#ifndef EVT_STATS_TEXT_SAMPLE_H
#define EVT_STATS_TEXT_SAMPLE_H

#include "base/str.h"
#include "stats/sample.h"

typedef struct evt_text_samples evt_text_samples;

evtok_status evt_text_samples_new(evt_context *ctx, evt_text_samples **out,
                                  const evt_sample_setting *setting);
void evt_text_samples_free(evt_text_samples *samples);

evtok_status evt_text_samples_add(evt_context *ctx, evt_text_samples *samples, size_t worker,
                                  size_t group, uint64_t hash, evt_str text);
evtok_status evt_text_samples_flush(evt_context *ctx, evt_text_samples *samples, size_t worker);

/* Replace `places` by those of a group's sample, as doubles. As for
 * evt_samples_finish_part(). */
evtok_status evt_text_samples_finish(evt_context *ctx, evt_text_samples *samples, size_t group,
                                     uint64_t most, evt_buffer *places);
uint64_t evt_text_samples_seen(const evt_text_samples *samples, size_t group);

/* The samples of the texts' places. */
evt_samples *evt_text_samples_places(evt_text_samples *samples);

/* Visit the texts at a stretch of those places. Several threads may do so at once. */
typedef evtok_status (*evt_text_visitor)(evt_context *ctx, void *state, evt_str text);
evtok_status evt_text_samples_visit(evt_context *ctx, const evt_text_samples *samples,
                                    const double *places, size_t count, evt_text_visitor visit,
                                    void *state);

#endif
