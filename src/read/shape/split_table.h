/* The user's table of splits, which may have any number of rows. */
#ifndef EVT_READ_SHAPE_SPLIT_TABLE_H
#define EVT_READ_SHAPE_SPLIT_TABLE_H

#include "read/plan/file.h"
#include "read/shape/split_index.h"

/* Some rows of a table of splits, in any order. It shows whether a later table has them. */
typedef struct {
    int64_t rows;
    uint64_t ids;      /* A sum of hashes: of all the ids, */
    uint64_t training; /* and of those in "train". */
} evt_split_digest;

typedef struct evt_split_table {
    const evt_lookup *lookup;
    evt_split_index *index;
    /* The index has each split's position here, in the order of first appearance. */
    evt_str names[EVT_MAX_SPLITS];
    size_t n_names;
    evt_split sorted[EVT_MAX_SPLITS];  /* As many, in the order of a spec's splits. */
    uint8_t positions[EVT_MAX_SPLITS]; /* Once it is sealed: where each name is among those. */
    EVT_BUFFER_OF(evt_file) files;     /* With just enough to name a row's place. */
    evt_arena arena;

    int64_t earlier_rows;          /* How many the table had that a tokenizer was fitted under. */
    evt_split_digest all, earlier; /* Of all rows, and of that many of the first. */
} evt_split_table;

/* *out is freed also after a failure. */
evtok_status evt_split_table_new(evt_context *ctx, evt_split_table **out, const evt_lookup *lookup,
                                 evt_scratch *scratch);
void evt_split_table_free(evt_split_table *table);

/* Add the rows of one of its files, which has been examined. */
evtok_status evt_split_table_load(evt_context *ctx, evt_split_table *table, const evt_file *file);

/* After the last file. This refuses an entity in two splits, and a table with no split. */
evtok_status evt_split_table_seal(evt_context *ctx, evt_split_table *table);

#endif
