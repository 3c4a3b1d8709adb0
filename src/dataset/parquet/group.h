/* Packing rows into the compressed pages of a Parquet row group. */
#ifndef EVT_DATASET_PARQUET_GROUP_H
#define EVT_DATASET_PARQUET_GROUP_H

#include "arrow/rows.h"
#include "dataset/parquet/compression.h"
#include "dataset/parquet/dictionary.h"
#include "dataset/parquet/encoding.h"

/* One column's pages. Sizes include the page headers. */
typedef struct {
    evt_parquet_encoding encoding;
    evt_compression compression;
    int64_t n_levels;
    int64_t dictionary_size; /* Of the first page, if that is a dictionary; else 0. */
    int64_t size;
    int64_t uncompressed_size;
    size_t n_pages; /* Of data. */
} evt_parquet_chunk;

/* Where a page of data is, with its header. No row spans two. */
typedef struct {
    size_t start, size; /* In the group's bytes. */
    size_t first_row;
} evt_parquet_page;

/* Zeroed means empty. */
typedef struct {
    size_t n_rows;
    evt_parquet_chunk chunks[EVT_MAX_FIELDS];
    evt_buffer bytes;                      /* The chunks, back to back. */
    EVT_BUFFER_OF(evt_parquet_page) pages; /* Chunk by chunk. */

    /* Working space. */
    evt_page_dictionary dictionary;
    evt_values laid_out; /* A column whose form does not suit its values. */
    evt_buffer page;
    evt_buffer frame;
} evt_parquet_group;

/* Replace the contents. Each column's encoding and compression are chosen from its values. */
evtok_status evt_parquet_group_pack(evt_context *ctx, evt_parquet_group *group,
                                    const evt_rows *rows);
void evt_parquet_group_free(evt_parquet_group *group);

#endif
