/* A Parquet file around its row groups: the magic bytes and the footer. */
#ifndef EVT_DATASET_PARQUET_CONTAINER_H
#define EVT_DATASET_PARQUET_CONTAINER_H

#include "dataset/parquet/group.h"
#include "store/file.h"

/* What the footer will say. Zeroed means that there are no row groups. */
typedef struct {
    size_t n_groups;
    int64_t n_rows;
    evt_buffer groups; /* Each one's metadata, already in Thrift. */
} evt_parquet_footer;

evtok_status evt_parquet_write_start(evt_context *ctx, evt_output *output);
evtok_status evt_parquet_write_group(evt_context *ctx, evt_output *output,
                                     evt_parquet_footer *footer, const evt_schema *schema,
                                     const evt_parquet_group *group);
evtok_status evt_parquet_write_end(evt_context *ctx, evt_output *output,
                                   const evt_parquet_footer *footer, const evt_schema *schema);

#endif
