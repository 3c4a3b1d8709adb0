/* What encoding has written and counted. On a cluster each task has one, and they add up. */
#ifndef EVT_PIPELINE_RESULT_H
#define EVT_PIPELINE_RESULT_H

#include "dataset/shard_list.h"
#include "dataset/unseen_tokens.h"
#include "pipeline/inputs.h"
#include "stats/reach.h"

typedef struct {
    evt_inputs *inputs; /* Their row counter takes what encoding leaves out. */
    const evtok_tokenizer *tokenizer;
    evt_schema schema;  /* Of the rows, in the spec's layout. */
    evt_schema *heads;  /* For the long layout: the common columns of histories. Otherwise NULL. */
    void *encoder;      /* It remembers what left no token. */
    evt_device *device; /* NULL on the CPU. The build owns it. */
    size_t n_workers;
    size_t n_splits;
    evt_field_counts *field_counts; /* For each split, for each field. */
    size_t n_counted_fields;

    pthread_mutex_t lock; /* Guards the rest, while workers write. */
    evt_split_entry *splits;
    evt_view_entry *views;                   /* Those that the spec names, or NULL. */
    evt_split_entry *counted[EVT_MAX_VIEWS]; /* For each view: its splits, in one of those two. */
    evt_unseen_tokens unseen;
    evt_patterns patterns;
    evt_time_span span;
    /* Under a privacy floor of k: the k entities that start first, with their times negated, and
     * then the k that end last. */
    evt_draw *leaders;
    EVT_BUFFER_OF(evt_shard_entry) shards; /* In any order. */
    EVT_BUFFER_OF(evt_file_entry) files;
    evt_str *runs; /* Those that are in a split, by name. */
    size_t n_runs;
    size_t first_run; /* The number of the first of those. */
    evt_arena arena;
} evt_encode_result;

/* After the read. `result` starts zeroed, and is freed also after a failure. */
evtok_status evt_result_make(evt_context *ctx, evt_encode_result *result, evt_inputs *inputs,
                             const evtok_tokenizer *tokenizer, size_t n_shards);
void evt_result_free(evt_encode_result *result);

/* Workers may call these five at the same time. The last three copy what they need. */
void evt_result_add_histories(evt_encode_result *result, evt_destination destination,
                              const evt_rows *histories);
void evt_result_add_times(evt_encode_result *result, const evt_history *histories, size_t count);
evtok_status evt_result_add_patterns(evt_context *ctx, evt_encode_result *result,
                                     const evt_rows *rows);
evtok_status evt_result_add_shard(evt_context *ctx, evt_encode_result *result,
                                  evt_shard_entry shard);
evtok_status evt_result_add_file(evt_context *ctx, evt_encode_result *result, evt_file_entry file);

/* An append's new rows have two more columns, for merging them: the evt_added_profile of each
 * history, and the date of birth in it. */
static inline bool evt_rows_await_merging(const evt_inputs *inputs) {
    return inputs->stored && !evt_units_have_files(inputs);
}
void evt_add_profile_columns(evt_schema *schema);

/* A run's position among all runs, by name. Those of an append come after the stored ones. */
size_t evt_result_run_number(const evt_encode_result *result, evt_str run);

/* Warn of what left no trace in the rows. */
evtok_status evt_result_warn(evt_context *ctx, const evt_encode_result *result);

static inline size_t evt_result_floor(const evt_encode_result *result) {
    return evt_max((size_t)result->tokenizer->spec->floor.min_entities, 1);
}

/* The times that the manifest may tell of. One person's birth is often the very first. */
evt_time_span evt_result_shared_span(const evt_encode_result *result);

#endif
