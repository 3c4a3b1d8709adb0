/* Reading whole columns of a row group that evtok wrote. A backend decodes a level for every entry
 * of a list, where these files have a few runs for each list. */
#ifndef EVT_DATASET_PARQUET_GROUP_READER_H
#define EVT_DATASET_PARQUET_GROUP_READER_H

#include "dataset/parquet/row_reader.h"

/* The most that a group's pages may unpack to. Callers leave giant histories to the backend. */
#define EVT_LARGEST_GROUP (1024 * EVT_MIB)

/* Fill rows that have been begun with the group's `count`, but for the columns that their schema
 * leaves unread. `file` is open, and the context's backend can decompress. */
evtok_status evt_read_whole_group(evt_context *ctx, evt_rows *rows, const evt_row_reader *file,
                                  size_t count);

#endif
