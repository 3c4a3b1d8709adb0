/* Reading a few rows of a row group that evtok wrote. It unpacks only the pages that hold them, and
 * decodes only their values, where a backend would decode the whole group. */
#ifndef EVT_DATASET_PARQUET_ROW_READER_H
#define EVT_DATASET_PARQUET_ROW_READER_H

#include "dataset/parquet/page.h"

typedef struct {
    bool compressed;
    int64_t dictionary; /* Where that page starts; negative if there is none. */
    int64_t index;      /* Where its OffsetIndex starts. */
} evt_chunk_place;

/* Zeroed at first. */
typedef struct {
    evt_str file;
    evt_chunk_place chunks[EVT_MAX_FIELDS];
    size_t n_chunks;

    /* Working space. */
    evt_buffer page, dictionary;
    evt_page_space space;
} evt_row_reader;

/* Find a row group's chunks in a whole file. False unless it has `n_columns` of them, each with an
 * OffsetIndex, which files of format 1 lack. */
bool evt_row_reader_open(evt_row_reader *reader, evt_str file, size_t group, size_t n_columns);

/* Append `count` rows from `first` on to a column of rows that have been begun, with their offsets.
 * For a column of lists `count` is 1. The context's backend can decompress. */
evtok_status evt_row_reader_read(evt_context *ctx, evt_row_reader *reader, evt_rows *rows,
                                 size_t column, size_t first, size_t count);

void evt_row_reader_free(evt_row_reader *reader);

#endif
