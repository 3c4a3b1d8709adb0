/* A Parquet file around its row groups: the magic bytes and the footer. */
#ifndef EVT_DATASET_PARQUET_CONTAINER_H
#define EVT_DATASET_PARQUET_CONTAINER_H

#include "dataset/parquet/group.h"
#include "store/file.h"

/* A chunk that has been written. */
typedef struct {
    evt_parquet_chunk chunk;
    int64_t start, n_rows;
    size_t index_start, index_size; /* In the footer's `indexes`. */
} evt_written_chunk;

/* What the footer will say. Zeroed means that there are no row groups. */
typedef struct {
    size_t n_groups;
    int64_t n_rows;
    EVT_BUFFER_OF(evt_written_chunk) chunks; /* Group by group. */
    /* Each one's OffsetIndex, in Thrift. They let a reader of one row find its pages. */
    evt_buffer indexes;
} evt_parquet_footer;

void evt_parquet_footer_free(evt_parquet_footer *footer);

evtok_status evt_parquet_write_start(evt_context *ctx, evt_output *output);
evtok_status evt_parquet_write_group(evt_context *ctx, evt_output *output,
                                     evt_parquet_footer *footer, const evt_schema *schema,
                                     const evt_parquet_group *group);
evtok_status evt_parquet_write_end(evt_context *ctx, evt_output *output,
                                   const evt_parquet_footer *footer, const evt_schema *schema);

#endif
