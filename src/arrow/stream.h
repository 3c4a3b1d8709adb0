/* Taking batches from Arrow C streams. `name` says in messages what is being read. */
#ifndef EVT_ARROW_STREAM_H
#define EVT_ARROW_STREAM_H

#include "base/context.h"

evtok_status evt_stream_schema(evt_context *ctx, struct ArrowArrayStream *stream,
                               struct ArrowSchema *out, const char *name);

/* At the end, and after a failure, out->release is NULL. */
evtok_status evt_stream_next(evt_context *ctx, struct ArrowArrayStream *stream,
                             struct ArrowArray *out, const char *name);

/* Each does nothing to a struct that is zeroed or already released. */
void evt_schema_release(struct ArrowSchema *schema);
void evt_array_release(struct ArrowArray *array);
void evt_stream_release(struct ArrowArrayStream *stream);

#endif
