/* The pages of a Parquet file that evtok wrote: finding them, and taking values out of them. */
#ifndef EVT_DATASET_PARQUET_PAGE_H
#define EVT_DATASET_PARQUET_PAGE_H

#include "arrow/rows.h"
#include "dataset/parquet/decoding.h"
#include "dataset/parquet/thrift_reader.h"

/* Callers leave giant histories to the backend, so a page or a list that claims more is damaged. */
#define EVT_LARGEST_PAGE (256 * EVT_MIB)

/* It has failed if `start` is outside the file. */
evt_thrift_reader evt_thrift_reader_at(evt_str file, int64_t start);

typedef struct {
    evt_str body;  /* As it is stored, until the caller has unpacked it. */
    size_t size;   /* Once it is unpacked. */
    int64_t count; /* Of its levels, or of its values if it has none. */
    int64_t encoding;
} evt_page;

/* Read the header of a data page or a dictionary page. False if there is no such page. */
bool evt_page_find(evt_page *out, evt_str file, int64_t start, bool of_data);

/* Zeroed at first. */
typedef struct {
    evt_buffer indices;
    EVT_BUFFER_OF(evt_str) words;
} evt_page_space;

void evt_page_space_free(evt_page_space *space);

typedef struct {
    evt_context *ctx;
    const evt_field *field;
    evt_values *out;
    evt_page_space *space;
    evt_str dictionary; /* The body of that page, if the column has one. */
} evt_column_reader;

/* Unless `sound`, refuse the column as damaged. */
evtok_status evt_page_check(const evt_column_reader *reader, bool sound);

/* Append some values of a page that is unpacked, and whose levels have been taken off. */
evtok_status evt_page_read(const evt_column_reader *reader, const evt_page *page,
                           evt_page_slice slice);

#endif
