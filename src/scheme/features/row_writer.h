/* Writing histories of coded events as rows. */
#ifndef EVT_SCHEME_FEATURES_ROW_WRITER_H
#define EVT_SCHEME_FEATURES_ROW_WRITER_H

#include "scheme/features/segment.h"

/* Histories are written a column at a time, once they have this many events: enough to wait for
 * many events' memory at once, and few enough to stay in the cache. */
#define EVT_WRITTEN_AT_ONCE 256

/* This many entries are copied at once, whether or not an event has so many. So this many spare
 * bytes follow a buffer of events. */
#define EVT_COPIED_ENTRIES 4
#define EVT_EVENTS_PADDING (EVT_COPIED_ENTRIES * sizeof(uint64_t))

/* Set the first two fields, and zero `count` and `members`. */
typedef struct {
    evt_writer *writer;
    evt_destination to; /* It may change after a flush. */

    size_t count; /* Of histories that are yet to be written. */
    EVT_BUFFER_OF(evt_coded_event *) members;
    evt_history histories[EVT_WRITTEN_AT_ONCE];
    int64_t codes[EVT_WRITTEN_AT_ONCE], lengths[EVT_WRITTEN_AT_ONCE];
    int64_t sizes[EVT_FEATURE_GROUPS][EVT_WRITTEN_AT_ONCE];
    evt_short_text chunk_id;
} evt_row_writer;

/* Add an entity's history, and give the room for its events. `id` lives until the next flush. */
evtok_status evt_write_history(evt_context *ctx, evt_row_writer *self, evt_coded_event ***events,
                               size_t length, evt_str id, int64_t code);

/* The same for a view of chunks. */
evtok_status evt_write_chunk(evt_context *ctx, evt_row_writer *self, evt_coded_event ***events,
                             size_t length, size_t number);

/* Hand the histories to the sink, and place their events. */
evtok_status evt_row_writer_flush(evt_context *ctx, evt_row_writer *self);

#endif
