/* Picking one history out of a row group of a local shard, without decoding or checking the others.
 * The group's checksum still covers all of its bytes. */
#ifndef EVT_DATASET_PICKER_H
#define EVT_DATASET_PICKER_H

#include "dataset/dataset.h"
#include "dataset/parquet/row_reader.h"

/* Zeroed means closed. */
typedef struct {
    evt_shard shard;
    size_t group;
    evt_row_reader parquet;
    evt_rows ids; /* From Parquet: those of some rows, from `first_id` on. */
    size_t first_id;
    evt_rows borrowed; /* From Arrow IPC: all columns. */
} evt_picker;

/* *usable is false if the row group can only be read whole. The picker must be closed either way,
 * and after a failure too. */
evtok_status evt_picker_open(evt_context *ctx, evt_picker *out, bool *usable,
                             const evtok_dataset *dataset, size_t shard, size_t group);

evtok_status evt_picker_find(evt_context *ctx, evt_picker *picker, bool *found, size_t *row,
                             evt_entity entity);

/* Replace `rows` with the row that was found, which is checked against the rules of the schema. */
evtok_status evt_picker_read(evt_context *ctx, evt_rows *rows, evt_picker *picker, size_t row);

void evt_picker_close(const evt_context *ctx, evt_picker *picker);

#endif
