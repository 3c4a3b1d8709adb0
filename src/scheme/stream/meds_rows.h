/* Decoded facts as the rows of a table in the Medical Event Data Standard. */
#ifndef EVT_SCHEME_STREAM_MEDS_ROWS_H
#define EVT_SCHEME_STREAM_MEDS_ROWS_H

#include "arrow/rows.h"
#include "scheme/stream/walk.h"

extern const evt_schema evt_meds_schema;

/* Add the fact that the walk has open. */
evtok_status evt_meds_add_fact(evt_rows *rows, const evt_walk *walk, int64_t subject, int64_t time,
                               double number);

/* Take the times of the rows from `first` on away. */
void evt_meds_make_static(evt_rows *rows, size_t first);

/* Like evt_export_rows(), with the standard's own types. */
evtok_status evt_meds_export(evt_context *ctx, struct ArrowSchema *schema, struct ArrowArray *batch,
                             evt_rows *rows);

#endif
