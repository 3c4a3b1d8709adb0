/* What a scheme does to turn histories into rows of tokens. */
#ifndef EVT_SCHEME_ENCODING_H
#define EVT_SCHEME_ENCODING_H

#include "base/parallel.h"
#include "chunk/large_partition.h"
#include "device/device.h"
#include "group/history.h"
#include "scheme/tokenizer.h"

/* Where a history's row belongs. */
typedef struct {
    size_t split;
    size_t view; /* These two are zero unless the spec has views. */
    evt_str run;
} evt_destination;

/* Rows on their way to a row group or to the caller. */
typedef struct {
    evt_rows rows;
    /* Only in the long layout, whose rows are tokens: the common columns of their histories. */
    evt_rows heads;
} evt_encoded;

/* Where files are cut by run, a scheme ends a row group at about this many bytes of rows. */
#define EVT_RUN_GROUP_SIZE (4 * EVT_MIB)

/* A task's place in an order. */
typedef struct {
    evt_turns *turns;
    size_t number;
} evt_turn;

/* One worker's way to the sink. */
typedef struct evt_writer {
    /* The rows to append to. */
    evtok_status (*rows_for)(evt_context *ctx, struct evt_writer *writer, evt_encoded **out,
                             evt_destination destination);
    /* Only where files are cut by run: make a row group of those rows. A run's groups come view by
     * view and split by split, with rising entity codes. Workers that share a run give their turn
     * in that order, and others NULL. */
    evtok_status (*end_group)(evt_context *ctx, struct evt_writer *writer,
                              evt_destination destination, const evt_turn *turn);
    /* Only there too: the next piece of the file that says what a run's entity codes stand for. */
    evtok_status (*add_lookup)(evt_context *ctx, struct evt_writer *writer, evt_str run,
                               evt_str text);
    size_t n_views; /* How many of the spec's views, from the first on, the sink wants. */

    struct evt_sink *sink;
    size_t worker;
    size_t lead;     /* The worker whose files it appends to: itself, unless they share a run. */
    bool low_memory; /* The worker should keep no memory between calls. */
    evt_field_counts *field_counts; /* At split * n_fields + field, of the tokenizer's `fields`. */
    evt_row_counter *row_counter;   /* Takes the events that a scheme leaves out. */
    evt_device_worker *device;      /* If set, it holds the rows of the histories. */
    /* For each split, where several histories can hold one event: its events, each counted once. */
    int64_t distinct_events[EVT_MAX_SPLITS];
} evt_writer;

/* A partition that all workers encode together. */
typedef struct {
    evt_large_partition *partition;
    const evt_splits *splits; /* As in the rules for histories. */
    evt_writer *writers;
    size_t n_workers;
    evt_meter *meter; /* The scheme adds the rows that it is done with. */
    const evtok_options *options;
    evt_time_span *span; /* The scheme adds the times of the events that are in a split. */
} evt_shared_work;

/* An encoder joins a tokenizer to the rows of one read, whose dictionaries are complete. */
typedef struct {
    const evtok_tokenizer *tokenizer;
    const evt_layouts *layouts;
    const evt_file_set *file_set;
    const evt_row_counter *row_counter;
    const evt_splits *splits; /* NULL in serving, where all is in one. */
    size_t n_shards;
    size_t n_workers;
} evt_encoder_setting;

typedef struct {
    /* `setting` lasts only for the call, but what it points to outlives the encoder. `*encoder` is
     * destroyed also after a failure, unless it is NULL. */
    evtok_status (*create)(evt_context *ctx, void **encoder, const evt_encoder_setting *setting);
    void (*destroy)(void *encoder);

    /* Write some histories, which are all in one split. Workers share the encoder, so what changes
     * belongs to `writer->worker`. Get the rows from `writer->rows_for`, append to the `values` of
     * the scheme's own columns, and then call evt_add_histories(). */
    evtok_status (*encode)(evt_context *ctx, void *encoder, const evt_history *histories,
                           size_t count, evt_writer *writer);

    /* Optional, for a scheme that routes the events of a unit to many histories, and is fitted on
     * rows in any order. A partition that one worker cannot hold, or would take too long for, is
     * then never grouped, but is given to this. */
    evtok_status (*encode_large)(evt_context *ctx, void *encoder, const evt_shared_work *work);

    /* Optional, for a scheme that can run on a GPU: say what the device does with each source's
     * cells. The program's `sources` are there, with their columns. */
    evtok_status (*program_device)(evt_context *ctx, evt_device_program *program, evt_arena *arena,
                                   const void *encoder);

    /* The most bytes of rows that a byte of input turns into, where input is measured by
     * evt_block_size(). It sets how many workers fit. */
    size_t (*expansion)(const evtok_tokenizer *tokenizer, const evt_layouts *layouts);

    /* Optional. Adjust the spec's rules for which rows make a history. */
    void (*adjust_rules)(evt_history_rules *rules);

    /* Optional. Warn of what left no token at all, given the field counts of all splits together.
     */
    void (*warn)(const void *encoder, const evt_field_counts *field_counts,
                 const evtok_options *options);

    /* Optional. What a worker noted for those warnings, for a cluster to add up. */
    evt_occurrences *(*losses)(const void *encoder, size_t worker, size_t *count);
} evt_scheme_encoding;

/* How large each of some histories is. Each array has an entry for each history. */
typedef struct {
    const int64_t *events, *tokens;
    const int64_t *groups[4]; /* At g - 1: how long the lists of the schema's group g are. */
} evt_history_sizes;

/* Once a scheme has appended the values of these histories to its own columns: fill the common
 * columns, and close the rows. */
evtok_status evt_add_histories(evt_context *ctx, evt_rows *rows, const evt_history *histories,
                               size_t count, const evt_history_sizes *sizes);

#endif
