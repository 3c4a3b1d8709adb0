/* What the column `times` holds for events that have no time.
 *
 * That is the start of 1900, the earliest time that Spark 3 reads. It is the start of the year 1 in
 * a history that begins before 1900, and under a tokenizer that lacks this rule. */
#ifndef EVT_SCHEME_STREAM_STATIC_TIMES_H
#define EVT_SCHEME_STREAM_STATIC_TIMES_H

#include "scheme/stream/model.h"

/* Replace the EVT_NO_TIME that a history's times start with. */
void evt_date_static_events(const evt_stream_model *model, int64_t *times, size_t count);

/* How many of a stored history's first events are static. */
size_t evt_count_static_events(const evt_stream_model *model, const int64_t *times, size_t count);

/* Undo evt_date_static_events(). */
void evt_undate_static_events(const evt_stream_model *model, int64_t *times, size_t count);

#endif
