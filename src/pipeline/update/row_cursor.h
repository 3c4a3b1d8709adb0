/* Going through the histories of consecutive shards, with one row group held at a time. */
#ifndef EVT_PIPELINE_UPDATE_ROW_CURSOR_H
#define EVT_PIPELINE_UPDATE_ROW_CURSOR_H

#include "arrow/splice.h"
#include "dataset/dataset.h"

/* Set the first five fields, zero the rest, and rewind. */
typedef struct {
    const evtok_dataset *dataset;
    size_t first_shard, end_shard;
    uint64_t lowest, highest; /* Rows whose keys are outside these are passed over. */

    evt_row_at at; /* None past the last row. */
    evt_entity key;
    size_t flat_row; /* In the long layout: where the history starts in `flat`. */
    evt_rows rows, flat;

    size_t shard, group;
    evt_shard file;
    const evt_group_entry *held;
} evt_row_cursor;

evtok_status evt_row_cursor_rewind(evt_context *ctx, evt_row_cursor *cursor);
evtok_status evt_row_cursor_next(evt_context *ctx, evt_row_cursor *cursor);
void evt_row_cursor_close(const evt_context *ctx, evt_row_cursor *cursor);

#endif
